/* kfp-kubernetes: a step's variables, volumes and other settings. One whose parameter has no value
 * is left out. */
#include "control/pipeline/kfp/parts.h"
#include "model/pod.h"
#include "model/rules.h"

/* Before kfp-kubernetes 1.5, a mount named its claim in fields of its own. */
static void update_claim_mount(json_t *mount) {
    if (!json_at(mount, "pvcNameParameter") && !json_at(mount, "constant"))
        json_put(mount, "pvcNameParameter",
                 json_pack("{s:O*, s:O*}", "componentInputParameter",
                           json_at(mount, "componentInputParameter"), "taskOutputParameter",
                           json_at(mount, "taskOutputParameter")));
    json_object_set(mount, "pvcName", json_at(mount, "constant"));
}

static void take_inputs(json_t *entry, json_t *inputs) {
    static const char *const KEYS[] = {
        "secretNameParameter", "configMapNameParameter", "pvcNameParameter", "nodeSelectorJson",
        "tolerationJson",      "nodeAffinityJson",       "resourceClaimJson"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        json_t *source = json_at(entry, KEYS[i]);
        if (!source || json_at(source, "runtimeValue"))
            continue;
        g_autofree char *name = g_strdup_printf("%s #%zu", KEYS[i], json_object_size(inputs) + 1);
        json_object_set(inputs, name, source);
        json_put(entry, KEYS[i], json_pack("{s:s}", "input", name));
    }
}

json_t *kfp_platform_take_inputs(json_t *platform) {
    json_t *inputs = json_object();
    EACH_ITEM(mount, json_at(platform, "pvcMount")) {
        update_claim_mount(mount);
    }
    EACH_FIELD(key, setting, platform) {
        take_inputs(setting, inputs);
        EACH_ITEM(entry, setting) {
            take_inputs(entry, inputs);
        }
    }
    return inputs;
}

bool kfp_platform_check(const json_t *sources, const json_t *inputs, GError **error) {
    EACH_FIELD(name, source, sources) {
        const json_t *value = entry_at(inputs, "parameters", name);
        bool is_name = strstr(name, "NameParameter") != NULL;
        bool takes_list = !is_name && !g_str_has_prefix(name, "node");
        if (!value || (is_name ? json_is_string(value) : json_is_object(value)) ||
            (takes_list && json_is_array(value)))
            continue;
        g_autofree char *given = kfp_value_describe(value);
        return kfp_refuse(error, "is given %s for its %s; give it %s", given, name,
                          is_name ? "a name" : "a dict");
    }
    return true;
}

json_t *kfp_platform_value(const json_t *setting, const json_t *inputs) {
    const char *name = json_string_at(setting, "input");
    return name ? entry_at(inputs, "parameters", name) : json_at(setting, "runtimeValue.constant");
}

const char *kfp_platform_name(const json_t *entry, const char *key, const json_t *inputs) {
    g_autofree char *parameter_key = g_strconcat(key, "Parameter", NULL);
    const json_t *setting = json_at(entry, parameter_key);
    const json_t *name = setting ? kfp_platform_value(setting, inputs) : json_at(entry, key);
    return json_string_length(name) ? json_string_value(name) : NULL;
}

json_t *kfp_long_at(const json_t *root, const char *path) {
    json_t *value = json_at(root, path);
    json_t *number = json_is_string(value) ? kfp_value_from_json(json_string_value(value)) : NULL;
    return number ? number : json_incref(value);
}

static void add_variable(json_t *pod, const json_t *name, const char *kind, json_t *reference) {
    json_array_append_new(json_edit_array(pod_first_container(pod), "env"),
                          json_pack("{s:O, s:{s:o}}", "name", name, "valueFrom", kind, reference));
}

void kfp_mount(json_t *pod, const char *name, json_t *volume, const char *path,
               const char *sub_path) {
    json_t *volumes = json_edit_array(pod, "spec.volumes");
    json_put(volume, "name", json_string(name));
    if (json_find(volumes, "name", name))
        json_decref(volume);
    else
        json_array_append_new(volumes, volume);
    json_array_append_new(json_edit_array(pod_first_container(pod), "volumeMounts"),
                          json_pack("{s:s, s:s, s:s*}", "name", name, "mountPath", path, "subPath",
                                    sub_path && *sub_path ? sub_path : NULL));
}

/* A volume is named for its object, since that is how init containers refer to it. */
static void mount_object(json_t *pod, const char *object, json_t *volume, const json_t *entry) {
    g_autofree char *name = g_strdup(object);
    const json_t *namesake = json_find(json_at(pod, "spec.volumes"), "name", name);
    json_put(volume, "name", json_string(name));
    if (!is_label_name(name) || (namesake && !json_equal(namesake, volume))) {
        g_free(name);
        name = g_strdup_printf("volume-%zu", json_array_size(json_at(pod, "spec.volumes")));
    }
    kfp_mount(pod, name, volume, json_string_at(entry, "mountPath"),
              json_string_at(entry, "subPath"));
}

/* How secrets and config maps are spelled. */
typedef struct {
    const char *as_env, *as_volume, *name, *key, *reference, *volume, *name_in_volume;
} Holder;

static const Holder HOLDERS[] = {
    {"secretAsEnv", "secretAsVolume", "secretName", "secretKey", "secretKeyRef", "secret",
     "secretName"},
    {"configMapAsEnv", "configMapAsVolume", "configMapName", "configMapKey", "configMapKeyRef",
     "configMap", "name"},
};

static void use_holder(const Holder *holder, const json_t *platform, const json_t *inputs,
                       json_t *pod) {
    EACH_ITEM(entry, json_at(platform, holder->as_env)) {
        const char *name = kfp_platform_name(entry, holder->name, inputs);
        EACH_ITEM(pair, name ? json_at(entry, "keyToEnv") : NULL) {
            add_variable(pod, json_at(pair, "envVar"), holder->reference,
                         json_pack("{s:s, s:O, s:O*}", "name", name, "key",
                                   json_at(pair, holder->key), "optional",
                                   json_at(entry, "optional")));
        }
    }
    EACH_ITEM(entry, json_at(platform, holder->as_volume)) {
        const char *name = kfp_platform_name(entry, holder->name, inputs);
        if (name)
            mount_object(pod, name,
                         json_pack("{s:{s:s, s:O*}}", holder->volume, holder->name_in_volume, name,
                                   "optional", json_at(entry, "optional")),
                         entry);
    }
}

static json_t *ephemeral_volume(const json_t *entry) {
    const char *storage_class = json_true_at(entry, "defaultStorageClass")
                                    ? NULL
                                    : json_string_or(entry, "storageClassName", "");
    return json_pack("{s:{s:{s:O*, s:{s:O*, s:s*, s:{s:{s:O}}}}}}", "ephemeral",
                     "volumeClaimTemplate", "metadata", json_at(entry, "metadata"), "spec",
                     "accessModes", json_at(entry, "accessModes"), "storageClassName",
                     storage_class, "resources", "requests", "storage", json_at(entry, "size"));
}

static json_t *empty_volume(const char *medium, json_t *size) {
    return json_pack("{s:{s:s*, s:O*}}", "emptyDir", "medium", medium, "sizeLimit", size);
}

static void add_volumes(const json_t *platform, const json_t *inputs, json_t *pod) {
    EACH_ITEM(entry, json_at(platform, "emptyDirMounts")) {
        kfp_mount(pod, json_string_at(entry, "volumeName"),
                  empty_volume(json_string_at(entry, "medium"), json_at(entry, "sizeLimit")),
                  json_string_at(entry, "mountPath"), NULL);
    }
    EACH_ITEM(entry, json_at(platform, "genericEphemeralVolume")) {
        kfp_mount(pod, json_string_at(entry, "volumeName"), ephemeral_volume(entry),
                  json_string_at(entry, "mountPath"), NULL);
    }
    const json_t *memory = json_at(platform, "enabledSharedMemory");
    if (memory)
        kfp_mount(pod, json_string_or(memory, "volumeName", "shm"),
                  empty_volume("Memory", json_at(memory, "size")), "/dev/shm", NULL);
    EACH_ITEM(entry, json_at(platform, "pvcMount")) {
        const char *name = kfp_platform_name(entry, "pvcName", inputs);
        if (name)
            mount_object(pod, name,
                         json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", name), entry);
    }
}

static void add_init_container(const json_t *given, json_t *pod) {
    json_t *container = json_deep_copy(given);
    EACH_ITEM(mount, json_at(container, "volumeMounts")) {
        json_object_set(mount, "name", json_at(mount, "volumeName"));
        json_object_del(mount, "volumeName");
    }
    json_array_append_new(json_edit_array(pod, "spec.initContainers"), container);
}

void kfp_platform_apply(const json_t *platform, const json_t *inputs, json_t *pod) {
    add_volumes(platform, inputs, pod);
    for (size_t i = 0; i < G_N_ELEMENTS(HOLDERS); i++)
        use_holder(&HOLDERS[i], platform, inputs, pod);
    EACH_ITEM(entry, json_at(platform, "fieldPathAsEnv")) {
        add_variable(pod, json_at(entry, "name"), "fieldRef",
                     json_pack("{s:O}", "fieldPath", json_at(entry, "fieldPath")));
    }
    EACH_ITEM(container, json_at(platform, "initContainers")) {
        add_init_container(container, pod);
    }
    if (json_at(platform, "podMetadata"))
        json_put(pod, "metadata", json_deep_copy(json_at(platform, "podMetadata")));
    json_put(pod, "spec.activeDeadlineSeconds", kfp_long_at(platform, "activeDeadlineSeconds"));
    const json_t *security = json_at(platform, "securityContext");
    if (security)
        json_put(pod_first_container(pod), "securityContext",
                 json_pack("{s:o*, s:o*, s:O*}", "runAsUser", kfp_long_at(security, "runAsUser"),
                           "runAsGroup", kfp_long_at(security, "runAsGroup"), "runAsNonRoot",
                           json_at(security, "runAsNonRoot")));
}
