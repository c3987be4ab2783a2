/* Notebook and Tensorboard. */
#include "model/notebook.h"
#include "model/rules.h"

static void refuse_annotation(Walk *walk, const char *key, const char *fix) {
    g_autoptr(GString) path = g_string_new("metadata.annotations");
    path_push(path, key);
    findings_refuse(walk->findings, path->str, "cannot be used; %s", fix);
}

static void rule_interactive(Walk *walk, json_t *object) {
    check_pod_name(walk, "", notebook_pod_suffix(walk->kind->id));
    json_auto_t *headers = notebook_map(object, ANNOTATION_HEADERS);
    bool are_good = headers || !object_annotation(object, ANNOTATION_HEADERS);
    EACH_FIELD(name, value, headers) {
        are_good &= notebook_may_set_header(name, json_string_value(value));
    }
    if (!are_good)
        refuse_annotation(
            walk, ANNOTATION_HEADERS,
            "write JSON such as {\"X-Root\": \"/\"}, in ASCII, and without Connection, "
            "Content-Length, Transfer-Encoding or Upgrade");
    const char *rewrite = object_annotation(object, ANNOTATION_REWRITE);
    if (rewrite && !notebook_may_rewrite_to(rewrite))
        refuse_annotation(walk, ANNOTATION_REWRITE, "write a path that starts with /");
    json_auto_t *logs = notebook_map(object, ANNOTATION_LOGS);
    if (!logs && object_annotation(object, ANNOTATION_LOGS))
        refuse_annotation(walk, ANNOTATION_LOGS,
                          "write JSON such as {\"first\": \"pvc://logs/1\"}");
}

static void rule_logs_path(Walk *walk, json_t *value) {
    if (!g_regex_match_simple("^(/|[a-z0-9]+://[^/])", json_string_value(value), 0, 0))
        walk_refuse(walk, NULL, "is \"%.80s\"; write pvc://CLAIM/FOLDER, a whole path or a URL",
                    json_string_value(value));
}

// clang-format off
static const Schema NOTEBOOK = {SHAPE_OBJECT, .base = &API_OBJECT, .rule = rule_interactive, .members = MEMBERS(
    {"spec", OBJECT(
        {"template", &RUNNABLE_POD_TEMPLATE, REQUIRED, .about = "Its first container runs JupyterLab."}),
     REQUIRED},
    {"status", &STATUS})};

static const Schema TENSORBOARD = {SHAPE_OBJECT, .base = &API_OBJECT, .rule = rule_interactive, .members = MEMBERS(
    {"spec", OBJECT(
        {"logspath", STRING_WITH(rule_logs_path), REQUIRED, .about = "pvc://CLAIM/FOLDER, a path or a URL."}),
     REQUIRED},
    {"status", &STATUS})};
// clang-format on

const Schema *schema_of_interactive_kind(KindId id) {
    return id == KIND_NOTEBOOK ? &NOTEBOOK : &TENSORBOARD;
}
