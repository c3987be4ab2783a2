/* A step's files: what is staged for it, and what is read back. */
#include "model/step.h"

#include "control/pipeline/argo/parts.h"
#include "control/pipeline/words.h"
#include "model/pod.h"

#define METRICS "mlpipeline-metrics"

static bool is_optional_output(const json_t *declared) {
    return json_true_at(declared, "optional") || json_is_at(declared, "name", METRICS) ||
           json_is_at(declared, "name", "mlpipeline-ui-metadata");
}

static char *output_uri(const View *view, const char *name) {
    return g_strconcat(view->occasion->folder, "/", name, NULL);
}

static json_t *artifact_place(View *view, const json_t *declared, GError **error) {
    const char *written = json_string_or(declared, "path", "");
    if (*written)
        return expand_value(view, json_at(declared, "path"), error);
    refuse(error, "has no path for its artifact %s; add one", json_string_at(declared, "name"));
    return NULL;
}

static bool stage_input(View *view, const json_t *declared, json_t *staging, GError **error) {
    const char *name = json_string_at(declared, "name");
    json_auto_t *path = artifact_place(view, declared, error);
    g_autofree char *key = raw_key(name);
    json_t *text = json_object_get(json_at(view->scope.inputs, "parameters"), key);
    const json_t *given = json_object_get(json_at(view->scope.inputs, "artifacts"), name);
    json_t *uri = json_at(json_array_get(given, 0), "uri");
    if (path && (uri || text))
        json_array_append_new(
            json_edit_array(staging, "inputs"),
            json_pack("{s:O, s:O}", "path", path, uri ? "uri" : "text", uri ? uri : text));
    return path != NULL;
}

static bool stage_output(View *view, const json_t *declared, json_t *staging, GError **error) {
    const char *name = json_string_at(declared, "name");
    json_auto_t *path = artifact_place(view, declared, error);
    if (!path)
        return false;
    g_autofree char *uri = output_uri(view, name);
    json_put(staging, "folder", json_text(view->occasion->folder));
    json_array_append_new(json_edit_array(staging, "outputs"),
                          json_pack("{s:s, s:O, s:o, s:o*}", "name", name, "path", path, "uri",
                                    json_text(uri), "optional",
                                    is_optional_output(declared) ? json_true() : NULL));
    if (text_is(name, METRICS))
        json_object_set(json_edit_object(staging, "results"), METRICS, path);
    return true;
}

/* NULL without an error for a parameter that has a `value` instead. */
static char *result_path(View *view, const json_t *declared, GError **error) {
    const char *name = json_string_at(declared, "name");
    bool is_resource = json_at(view->template, "resource") != NULL;
    const char *from = is_resource ? "valueFrom.jsonPath" : "valueFrom.path";
    if (json_at(declared, from))
        return is_resource ? resource_output_path(name)
                           : expand_text(view, json_string_at(declared, from), error);
    if (!json_at(declared, "value"))
        refuse(error, "does not say where its output %s comes from; give it a %s", name, from);
    return NULL;
}

static bool stage_result(View *view, const json_t *declared, json_t *staging, GError **error) {
    g_autofree char *path = result_path(view, declared, error);
    if (path)
        json_object_set_new(json_edit_object(staging, "results"), json_string_at(declared, "name"),
                            json_text(path));
    return path || json_at(declared, "value");
}

static bool stage(View *view, json_t *staging, GError **error) {
    static const struct {
        const char *list;
        bool (*add)(View *view, const json_t *declared, json_t *staging, GError **error);
    } PARTS[] = {{"inputs.artifacts", stage_input},
                 {"outputs.artifacts", stage_output},
                 {"outputs.parameters", stage_result}};
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
        EACH_ITEM(declared, json_at(view->template, PARTS[i].list)) {
            if (!PARTS[i].add(view, declared, staging, error))
                return false;
        }
    }
    return true;
}

bool step_build(View *view, Step *step, GError **error) {
    bool makes_objects = template_makes_objects(view->template);
    g_auto(Step) built = {.staging = json_object()};
    built.pod = makes_objects ? pod_of_resource(view, error) : pod_of_container(view, error);
    if (!built.pod || !pod_complete(view, &built.pod, error) ||
        !stage(view, built.staging, error) || !policy_read_cache(view->template, &built, error))
        return false;
    built.is_cacheable &= !makes_objects;
    words_take_install(pod_first_container(built.pod), built.staging);
    for (const char *const *list = NAMES("spec.containers", "spec.initContainers"); *list; list++) {
        EACH_ITEM(container, json_at(built.pod, *list)) {
            if (!words_check_size(container, json_at(view->scope.inputs, "parameters"), error))
                return false;
        }
    }
    *step = built;
    built = (Step){0};
    return true;
}

static json_t *read_parameter(View *view, const json_t *declared, const json_t *files,
                              GError **error) {
    const char *name = json_string_at(declared, "name");
    const char *text = json_string_value(json_object_get(files, name));
    if (text)
        return json_stringn(text, strlen(text) - g_str_has_suffix(text, "\n"));
    const json_t *fallback =
        json_at(declared, json_at(declared, "value") ? "value" : "valueFrom.default");
    if (fallback)
        return expand_value(view, fallback, error);
    g_autofree char *path = result_path(view, declared, NULL);
    refuse(error, "did not write its output %s at %s; write that file, or remove the output", name,
           path);
    return NULL;
}

static json_t *artifact_new(const char *name, const char *uri, const json_t *files) {
    const char *text = text_is(name, METRICS) ? json_string_at(files, METRICS) : NULL;
    json_auto_t *file = text ? json_loads(text, 0, NULL) : NULL;
    json_t *metrics = json_at(file, "metrics");
    return json_pack("[{s:s, s:o, s:{s:s}, s:{s:O*}}]", "name", name, "uri", json_text(uri), "type",
                     "schemaTitle", "system.Artifact", "metadata", "metrics",
                     json_is_array(metrics) ? metrics : NULL);
}

json_t *step_read_outputs(View *view, const json_t *results, GError **error) {
    const json_t *files = json_at(results, "files");
    json_auto_t *outputs = json_object();
    EACH_ITEM(declared, json_at(view->template, "outputs.parameters")) {
        json_t *value = read_parameter(view, declared, files, error);
        if (!value)
            return NULL;
        json_object_set_new(json_edit_object(outputs, "parameters"),
                            json_string_at(declared, "name"), value);
    }
    EACH_ITEM(declared, json_at(view->template, "outputs.artifacts")) {
        const char *name = json_string_at(declared, "name");
        g_autofree char *uri = output_uri(view, name);
        if (!is_optional_output(declared) || json_object_get(json_at(results, "kept"), uri))
            json_object_set_new(json_edit_object(outputs, "artifacts"), name,
                                artifact_new(name, uri, files));
    }
    return json_incref(outputs);
}
