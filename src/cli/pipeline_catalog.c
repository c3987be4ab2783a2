#include "cli/pipeline_catalog.h"

#include "base/error.h"
#include "base/text.h"

static const char *shown_name(const json_t *object) {
    return json_string_or(object, "spec.displayName", object_name(object));
}

static json_t *find_named(const json_t *objects, const char *name) {
    return json_find(objects, "spec.displayName", name)
               ?: json_find(objects, "metadata.name", name)
               ?: json_find(objects, "metadata.uid", name);
}

static void report_missing(const json_t *pipelines, const char *name, GError **error) {
    g_autofree const char **names = g_new0(const char *, json_array_size(pipelines) + 1);
    EACH_ITEM(pipeline, pipelines) {
        names[pipeline_index] = shown_name(pipeline);
    }
    const char *nearest = text_nearest(name, names);
    g_autofree char *hint = nearest ? g_strdup_printf("did you mean %s?", nearest)
                                    : g_strdup("`wherry pipeline list` shows those that are");
    error_set(error, WHERRY_ERROR_NOT_FOUND, "%s is neither a file nor an uploaded pipeline; %s",
              name, hint);
}

json_t *catalog_latest_version(Client *client, const char *namespace, const char *name,
                               GError **error) {
    json_auto_t *pipelines =
        api_collect(client, &(Selection){kind_get(KIND_PIPELINE), namespace}, error);
    const json_t *pipeline = find_named(pipelines, name);
    if (pipelines && !pipeline)
        report_missing(pipelines, name, error);
    if (!pipeline)
        return NULL;
    g_autofree char *labels = g_strconcat(LABEL_PIPELINE "=", object_uid(pipeline), NULL);
    json_auto_t *versions = api_collect(
        client, &(Selection){kind_get(KIND_PIPELINE_VERSION), namespace, labels}, error);
    json_t *latest = NULL;
    EACH_ITEM(version, versions) {
        if (time_at(version, "metadata.creationTimestamp") >=
            time_at(latest, "metadata.creationTimestamp"))
            latest = version;
    }
    if (versions && !latest)
        error_set(error, WHERRY_ERROR_NOT_FOUND,
                  "the pipeline %s has no version; add one with `wherry pipeline upload`", name);
    return json_incref(latest);
}

char *catalog_experiment_uid(Client *client, const char *namespace, const char *name,
                             GError **error) {
    const Kind *kind = kind_get(KIND_EXPERIMENT);
    json_auto_t *experiments = api_collect(client, &(Selection){kind, namespace}, error);
    if (!experiments || find_named(experiments, name))
        return g_strdup(object_uid(find_named(experiments, name)));
    json_auto_t *wanted =
        json_pack("{s:o, s:o}", "display_name", json_text(name), "namespace", json_text(namespace));
    json_auto_t *made = client_call(client, "POST", "/apis/v2beta1/experiments", wanted, error);
    return g_strdup(json_string_at(made, "experiment_id"));
}
