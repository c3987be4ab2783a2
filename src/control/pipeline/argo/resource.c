/* Steps that make Kubernetes objects. */
#include "control/pipeline/argo/parts.h"
#include "control/pipeline/words.h"
#include "model/field_query.h"

char *resource_output_path(const char *name) {
    return g_strconcat("/tmp/outputs/", name, NULL);
}

static const char *word_of(const json_t *template, size_t index) {
    return json_string_value(json_array_get(json_at(template, "container.command"), index));
}

/* Flags of kubectl that ask for nothing else than `wherry resource` does. */
static bool is_needless(const char *flag) {
    return flag && g_strv_contains(NAMES("--wait=false", "--ignore-not-found",
                                         "--ignore-not-found=true", "--output", "name"),
                                   flag);
}

/* kfp runs `kubectl delete KIND NAME`, which here would act on the user's own current cluster. */
static const Kind *kind_deleted(const json_t *template) {
    enum { PROGRAM, VERB, KIND, NAME, FLAGS };
    if (!json_is_at(template, "container.image", "gcr.io/cloud-builders/kubectl") ||
        !text_is(word_of(template, PROGRAM), "kubectl") ||
        !text_is(word_of(template, VERB), "delete") || !word_of(template, KIND) ||
        !word_of(template, NAME) || json_at(template, "container.args"))
        return NULL;
    for (size_t i = FLAGS; i < json_array_size(json_at(template, "container.command")); i++) {
        if (!is_needless(word_of(template, i)))
            return NULL;
    }
    return kind_for_word(word_of(template, KIND));
}

bool template_makes_objects(const json_t *template) {
    return json_at(template, "resource") || kind_deleted(template);
}

static json_t *deletion_pod(View *view, const Kind *kind, GError **error) {
    g_autofree char *name = expand_text(view, word_of(view->template, 3), error);
    if (!name)
        return NULL;
    json_auto_t *object = json_pack("{s:s, s:s, s:{s:o}}", "apiVersion", kind->api_version, "kind",
                                    kind->name, "metadata", "name", json_text(name));
    g_autofree char *manifest = json_compact(object);
    return resource_pod_new(&(ResourceOrder){"delete", manifest}, view->scope.run);
}

static bool check_action(const json_t *resource, GError **error) {
    const char *action = json_string_or(resource, "action", "");
    const char *strategy = json_string_or(resource, "mergeStrategy", "merge");
    if (!g_strv_contains(NAMES("create", "apply", "get", "patch", "replace", "delete"), action))
        return refuse(error,
                      "has the action \"%s\"; use create, apply, get, patch, replace or delete",
                      action);
    EACH_ITEM(flag, json_at(resource, "flags")) {
        if (!is_needless(json_string_value(flag)))
            return refuse(error, "passes %s to kubectl, which is not used here; remove that flag",
                          json_string_value(flag));
    }
    return g_strv_contains(NAMES("merge", "strategic"), strategy) ||
           refuse(error,
                  "has the mergeStrategy \"%s\", which is not supported; use merge or strategic",
                  strategy);
}

static bool check_object(const View *view, const json_t *object, GError **error) {
    const Kind *kind = kind_of(object, NULL);
    if (!json_string_at(object, "apiVersion") || !json_string_at(object, "kind"))
        return refuse(error, "has a manifest without an apiVersion or a kind; add them");
    bool is_whole = g_strv_contains(NAMES("create", "apply", "replace"),
                                    json_string_at(view->template, "resource.action"));
    if (view->used && kind && is_whole && !rehearse_admission(kind, object, error))
        return false;
    return !kind || kind->namespaced ||
           refuse(error,
                  "acts on a %s, which belongs to no namespace, and a step acts only within its "
                  "own; make it beforehand",
                  kind->name);
}

static bool refuse_query(GError **error) {
    g_prefix_error(error, "has a fault: ");
    return false;
}

static char *condition_new(View *view, const char *field, GError **error) {
    g_autofree char *text = expand_text(view, json_string_or(view->template, field, ""), error);
    Tally unused;
    return text && (condition_tally(text, NULL, &unused, error) || refuse_query(error))
               ? g_steal_pointer(&text)
               : NULL;
}

static json_t *outputs_new(View *view, GError **error) {
    json_auto_t *outputs = json_object();
    EACH_ITEM(declared, json_at(view->template, "outputs.parameters")) {
        const char *written = json_string_at(declared, "valueFrom.jsonPath");
        if (!written)
            continue;
        g_autofree char *query = expand_text(view, written, error);
        g_autofree char *printed = query ? jsonpath_print(query, NULL, error) : NULL;
        if (!query || (!printed && !refuse_query(error)))
            return NULL;
        g_autofree char *path = resource_output_path(json_string_at(declared, "name"));
        json_object_set_new(outputs, path, json_text(query));
    }
    return json_incref(outputs);
}

json_t *pod_of_resource(View *view, GError **error) {
    const json_t *resource = json_at(view->template, "resource");
    if (!resource)
        return deletion_pod(view, kind_deleted(view->template), error);
    json_auto_t *object =
        check_action(resource, error)
            ? expand_document(view, json_string_or(resource, "manifest", ""), "manifest", error)
            : NULL;
    json_auto_t *outputs =
        object && check_object(view, object, error) ? outputs_new(view, error) : NULL;
    g_autofree char *success =
        outputs ? condition_new(view, "resource.successCondition", error) : NULL;
    g_autofree char *failure =
        success ? condition_new(view, "resource.failureCondition", error) : NULL;
    if (!failure)
        return NULL;
    g_autofree char *manifest = json_compact(object);
    ResourceOrder order = {.action = json_string_at(resource, "action"),
                           .manifest = manifest,
                           .success = success,
                           .failure = failure,
                           .outputs = outputs,
                           .is_owned = json_true_at(resource, "setOwnerReference"),
                           .patch_type = json_string_at(resource, "mergeStrategy")};
    return resource_pod_new(&order, view->scope.run);
}
