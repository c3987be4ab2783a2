#include "cli/pipeline_catalog.h"

#include "base/error.h"
#include "base/text.h"

#define KFP_ROUTE "/apis/v2beta1"

const char *catalog_name(const json_t *object) {
    return json_string_or(object, "spec.name",
                          json_string_or(object, "spec.displayName", object_name(object)));
}

static json_t *find_named(const json_t *objects, const char *name) {
    EACH_ITEM(object, objects) {
        if (text_is(catalog_name(object), name))
            return object;
    }
    return json_find(objects, "spec.displayName", name)
               ?: json_find(objects, "metadata.name", name)
               ?: json_find(objects, "metadata.uid", name);
}

static char *versions_route(const json_t *pipeline) {
    return g_strdup_printf(KFP_ROUTE "/pipelines/%s/versions", object_uid(pipeline));
}

bool catalog_upload(Client *client, const char *namespace, const char *name, json_t *package,
                    bool *is_new, GError **error) {
    json_auto_t *pipelines =
        api_collect(client, &(Selection){kind_get(KIND_PIPELINE), namespace}, error);
    if (!pipelines)
        return false;
    const json_t *pipeline = find_named(pipelines, name);
    g_autofree char *route =
        pipeline ? versions_route(pipeline) : g_strdup(KFP_ROUTE "/pipelines/create");
    json_auto_t *wanted =
        pipeline ? json_pack("{s:o, s:O}", "display_name", time_json_precise(g_get_real_time()),
                             "pipeline_spec", package)
                 : json_pack("{s:{s:o, s:o}, s:{s:O}}", "pipeline", "display_name", json_text(name),
                             "namespace", json_text(namespace), "pipeline_version", "pipeline_spec",
                             package);
    json_auto_t *made = client_call(client, "POST", route, wanted, error);
    *is_new = !pipeline;
    return made != NULL;
}

static void report_missing(const json_t *pipelines, const char *name, GError **error) {
    g_autofree const char **names = g_new0(const char *, json_array_size(pipelines) + 1);
    EACH_ITEM(pipeline, pipelines) {
        names[pipeline_index] = catalog_name(pipeline);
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
    g_autofree char *route = versions_route(pipeline);
    route_add(&route, "sort_by", "created_at desc");
    route_add(&route, "page_size", "1");
    json_auto_t *page = client_get(client, route, error);
    const json_t *newest = json_array_get(json_at(page, "pipeline_versions"), 0);
    g_autofree char *labels = g_strconcat(LABEL_PIPELINE "=", object_uid(pipeline), NULL);
    const Selection selection = {kind_get(KIND_PIPELINE_VERSION), namespace, labels};
    json_auto_t *versions = page ? api_collect(client, &selection, error) : NULL;
    json_t *latest =
        json_find(versions, "metadata.uid", json_string_or(newest, "pipeline_version_id", ""));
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
    json_auto_t *made = client_call(client, "POST", KFP_ROUTE "/experiments", wanted, error);
    return g_strdup(json_string_at(made, "experiment_id"));
}
