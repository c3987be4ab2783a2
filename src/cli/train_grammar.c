#include "cli/train_grammar.h"

#include <string.h>

#include "base/quantity.h"
#include "cli/output.h"
#include "model/names.h"
#include "model/pod.h"

/* "k=v,k=v" as an object. */
static json_t *pairs_parse(const char *flag, const char *text, const char *example,
                           GError **error) {
    json_auto_t *pairs = json_object();
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        g_auto(GStrv) sides = g_strsplit(*item, "=", 2);
        if (!sides[1] || !*g_strstrip(sides[0]) || !*g_strstrip(sides[1])) {
            usage_error(error, "--%s has \"%s\", which is not NAME=VALUE; write it as in %s", flag,
                        *item, example);
            return NULL;
        }
        if (json_object_get(pairs, sides[0])) {
            usage_error(error, "--%s has %s twice; write it as in %s", flag, sides[0], example);
            return NULL;
        }
        json_object_set_new(pairs, sides[0], json_string(sides[1]));
    }
    return json_incref(pairs);
}

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_ANCHORED | G_REGEX_DOLLAR_ENDONLY, 0);
}

#define NUMBER "([0-9]+\\.?[0-9]*|\\.[0-9]+)"
#define SIZE NUMBER "[EPTGMK]i?$", "a size with its unit, such as 512Mi or 4Gi"
#define DEVICES "[0-9]+$", "a whole number"

static const struct {
    const char *key;  /* a pattern */
    const char *name; /* Kubernetes', if that differs */
    const char *amount;
    const char *advice;
} RESOURCES[] = {
    {"cpu$", NULL, "(" NUMBER "|[0-9]+m)$", "a number of cores, such as 2, 0.5 or 500m"},
    {"memory$", NULL, SIZE},
    {"(disk|ephemeral-storage)$", "ephemeral-storage", SIZE},
    {"gpu$", GPU_RESOURCE, DEVICES},
    {"[a-z0-9.-]+/gpu$", NULL, DEVICES},
};

static bool add_resource(json_t *list, const char *flag, const char *key, const char *given,
                         GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(RESOURCES); i++) {
        if (!matches(RESOURCES[i].key, key))
            continue;
        const char *name = RESOURCES[i].name ? RESOURCES[i].name : key;
        g_autofree char *amount = g_strdup(given);
        /* Kubernetes writes this one unit in lower case. */
        if (g_str_has_suffix(amount, "K"))
            amount[strlen(amount) - 1] = 'k';
        gint64 milli;
        if (!matches(RESOURCES[i].amount, given) || !quantity_parse(amount, &milli))
            return usage_error(error, "--%s has %s=%s; use %s", flag, key, given,
                               RESOURCES[i].advice);
        if (json_object_get(list, name))
            return usage_error(error, "--%s has %s twice; leave out one", flag, name);
        json_object_set_new(list, name, json_string(amount));
        return true;
    }
    g_autofree char *hint =
        hint_for_choice(key, CHOICES("cpu", "memory", "gpu", "disk", "ephemeral-storage"));
    return usage_error(error, "--%s has \"%s\", which is no resource%s", flag, key, hint);
}

json_t *resources_parse(const Invocation *invocation, const char *flag, GError **error) {
    json_auto_t *pairs =
        pairs_parse(flag, flag_text(invocation, flag) ?: "", "cpu=1,memory=1024Mi", error);
    json_auto_t *list = pairs ? json_object() : NULL;
    EACH_FIELD(key, amount, pairs) {
        if (!add_resource(list, flag, key, json_string_value(amount), error))
            return NULL;
    }
    return json_incref(list);
}

static const char *volume_for(json_t *template, const json_t *source) {
    json_t *volumes = json_edit_array(template, "spec.volumes");
    EACH_ITEM(volume, volumes) {
        json_auto_t *nameless = json_copy(volume);
        json_object_del(nameless, "name");
        if (json_same(nameless, source))
            return json_string_at(volume, "name");
    }
    /* A pod may have a claim only once, and on a cluster it gets this one under its own name. */
    bool is_outputs = json_is_at(source, "persistentVolumeClaim.claimName", OUTPUTS_CLAIM);
    json_t *volume = json_deep_copy(source);
    json_put(volume, "name",
             is_outputs ? json_string(OUTPUTS_CLAIM)
                        : json_textf("volume-%zu", json_array_size(volumes)));
    json_array_append_new(volumes, volume);
    return json_string_at(volume, "name");
}

json_t *template_mount(json_t *template, const json_t *source, const char *path) {
    json_t *mount =
        json_pack("{s:s, s:s}", "name", volume_for(template, source), "mountPath", path);
    json_t *container = pod_first_container(template);
    json_array_append_new(json_edit_array(container, "volumeMounts"), mount);
    return mount;
}

#define VOLUME_EXAMPLE "claim_name=data,mount_path=/data;host_path=/mnt/a,mount_path=/a"

static bool add_volume(json_t *template, const char *entry, GError **error) {
    const char *const *keys = CHOICES("claim_name", "host_path", "type", "mount_path", "sub_path");
    json_auto_t *pairs = pairs_parse("volume", entry, VOLUME_EXAMPLE, error);
    EACH_FIELD(key, value, pairs) {
        g_autofree char *hint = hint_for_choice(key, keys);
        if (!g_strv_contains(keys, key))
            return usage_error(error, "--volume has the unknown key \"%s\"%s", key, hint);
    }
    const char *claim = json_string_at(pairs, "claim_name");
    const char *host_path = json_string_at(pairs, "host_path");
    const char *mount_path = json_string_or(pairs, "mount_path", "");
    if (!claim && !host_path) {
        if (json_object_size(pairs))
            say_warning("--volume skips \"%s\", which has no claim_name or host_path", entry);
        return pairs != NULL;
    }
    if (*mount_path != '/')
        return usage_error(error,
                           "--volume has no absolute mount_path in \"%s\"; write it as in "
                           "" VOLUME_EXAMPLE,
                           entry);
    g_autofree char *whole = host_path ? g_canonicalize_filename(host_path, NULL) : NULL;
    json_auto_t *source = claim
                              ? json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", claim)
                              : json_pack("{s:{s:o, s:O*}}", "hostPath", "path", json_text(whole),
                                          "type", json_at(pairs, "type"));
    json_put(template_mount(template, source, mount_path), "subPath",
             json_incref(json_at(pairs, "sub_path")));
    return true;
}

bool volumes_parse(const Invocation *invocation, json_t *template, GError **error) {
    const char *text;
    for (guint i = 0; (text = flag_nth(invocation, "volume", i)); i++) {
        g_auto(GStrv) entries = g_strsplit(text, ";", -1);
        for (char **entry = entries; *entry; entry++) {
            if (!add_volume(template, *entry, error))
                return false;
        }
    }
    return true;
}

void container_set_variable(json_t *container, json_t *variable) {
    json_t *variables = json_edit_array(container, "env");
    EACH_ITEM(earlier, variables) {
        if (json_is_at(earlier, "name", json_string_or(variable, "name", ""))) {
            json_array_set_new(variables, earlier_index, variable);
            return;
        }
    }
    json_array_append_new(variables, variable);
}

bool envs_parse(const Invocation *invocation, json_t *container, GError **error) {
    const char *text;
    for (guint i = 0; (text = flag_nth(invocation, "envs", i)); i++) {
        /* Only the last comma before a "=" ends a value. */
        g_auto(GStrv) settings = g_regex_split_simple(",(?=[^,=]*=)", text, 0, 0);
        for (char **setting = settings; *setting && *text; setting++) {
            g_auto(GStrv) sides = g_strsplit(*setting, "=", 2);
            if (g_strv_length(sides) < 2)
                say_warning("--envs skips \"%s\", which is not NAME=VALUE", *setting);
            else if (!matches("[[:alpha:]_.-][[:alnum:]_.-]*$", g_strstrip(sides[0])))
                return usage_error(error, "--envs cannot set \"%s\"; write it as in a=1,b=2",
                                   sides[0]);
            else
                container_set_variable(container, json_pack("{s:s, s:o}", "name", sides[0], "value",
                                                            literal_new(sides[1])));
        }
    }
    return true;
}
