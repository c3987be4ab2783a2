/* The flags with which a site adapts ElasticDL's pods to its cluster. */
#include <string.h>

#include "cli/output.h"
#include "cli/own_python.h"
#include "cli/train_grammar.h"
#include "cli/train_job.h"
#include "model/object.h"
#include "model/pod.h"

static bool run_hooks(const char *file, Client *client, json_t *job, GError **error) {
    const char *own_image = json_string_or(client_server(client), "cluster.image", OWN_IMAGE);
    json_auto_t *question =
        json_pack("{s:s, s:O, s:s}", "file", file, "job", job, "ownImage", own_image);
    json_auto_t *answer = own_python_ask("wherry.cluster_spec", question, error);
    if (answer)
        json_put(job, "spec", json_incref(json_at(answer, "spec")));
    return answer != NULL;
}

static bool check_keys(const json_t *object, const char *place, const char *const *keys,
                       GError **error) {
    if (!json_is_object(object))
        return usage_error(error, "%s must be a JSON object, such as {\"%s\": {}}", place, keys[0]);
    EACH_FIELD(key, value, object) {
        g_autofree char *hint = hint_for_choice(key, keys);
        bool is_list = text_is(key, "tolerations") || text_is(key, "env");
        if (!g_strv_contains(keys, key))
            return usage_error(error, "%s has the unknown key \"%s\"%s", place, key, hint);
        if (is_list ? !json_is_array(value) : !json_is_object(value))
            return usage_error(error, "%s has the wrong type for %s; give %s", place, key,
                               is_list ? "a list" : "an object");
    }
    return true;
}

static bool patch_template(json_t *template, const json_t *specs, const char *key, GError **error) {
    json_auto_t *spec = json_deep_copy(json_at(specs, key));
    g_autofree char *place = g_strconcat(key, " in --cluster_spec_json", NULL);
    if (spec &&
        !check_keys(spec, place, CHOICES("labels", "annotations", "affinity", "tolerations", "env"),
                    error))
        return false;
    if (json_at(spec, "labels"))
        json_object_update(json_edit_object(template, "metadata.labels"), json_at(spec, "labels"));
    if (json_at(spec, "annotations"))
        json_object_update(json_edit_object(template, "metadata.annotations"),
                           json_at(spec, "annotations"));
    if (json_at(spec, "affinity"))
        json_put(template, "spec.affinity", json_incref(json_at(spec, "affinity")));
    if (json_at(spec, "tolerations"))
        json_array_extend(json_edit_array(template, "spec.tolerations"),
                          json_at(spec, "tolerations"));
    EACH_ITEM(variable, json_at(spec, "env")) {
        container_set_variable(pod_first_container(template), json_incref(variable));
    }
    return true;
}

static bool apply_json(const char *text, bool with_pods, json_t *job, GError **error) {
    g_autoptr(GError) failure = NULL;
    json_auto_t *specs = json_parse(text, strlen(text), &failure);
    if (!specs)
        return usage_error(error, "--cluster_spec_json: %s", failure->message);
    if (!check_keys(specs, "--cluster_spec_json",
                    CHOICES("pod_spec", "master_pod_spec", "ps_pod_spec", "worker_pod_spec",
                            "service_spec"),
                    error))
        return false;
    const json_t *service = json_at(specs, "service_spec");
    if (service)
        json_object_update(json_edit_object(job, "spec.service.spec"), (json_t *)service);
    if (!with_pods && json_object_size(specs) > (service != NULL))
        say("the pod specs of --cluster_spec_json have no effect: --cluster_spec decides");
    for (const ElasticRole *role = ELASTIC_ROLES; with_pods && role->name; role++) {
        g_autofree char *own = role_flag_name(role, "pod_spec");
        json_t *template = role_template(job, role->name);
        if (!patch_template(template, specs, "pod_spec", error) ||
            !patch_template(template, specs, own, error))
            return false;
    }
    return true;
}

static bool populate(const char *pattern, json_t *job, GError **error) {
    g_autofree char *whole = g_strdup_printf("^(?:%s)$", pattern);
    g_autoptr(GRegex) names = g_regex_new(whole, 0, 0, NULL);
    if (!names)
        return usage_error(error,
                           "--populate_env_names is \"%s\"; use a regular expression, such as "
                           "'AWS_.*'",
                           pattern);
    EACH_ITEM(variable, json_at(role_container(job, "Master"), "env")) {
        if (!g_regex_match(names, json_string_or(variable, "name", ""), 0, NULL))
            continue;
        container_set_variable(role_container(job, "PS"), json_deep_copy(variable));
        container_set_variable(role_container(job, "Worker"), json_deep_copy(variable));
    }
    return true;
}

bool train_job_customise(const Invocation *invocation, Client *client, json_t *job,
                         GError **error) {
    const char *file = flag_filled(invocation, "cluster_spec");
    const char *text = flag_filled(invocation, "cluster_spec_json");
    const char *pattern = flag_filled(invocation, "populate_env_names");
    return (!file || run_hooks(file, client, job, error)) &&
           (!text || apply_json(text, !file, job, error)) &&
           (!pattern || populate(pattern, job, error));
}
