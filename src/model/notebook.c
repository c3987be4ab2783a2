#include "model/notebook.h"

enum { JUPYTER_PORT = 8888, TENSORBOARD_PORT = 6006 };

bool is_notebook(const json_t *object) {
    return json_is_at(object, "kind", "Notebook");
}

bool is_interactive(const json_t *object) {
    return is_notebook(object) || json_is_at(object, "kind", "Tensorboard");
}

KindId notebook_kind(const json_t *notebook) {
    return is_notebook(notebook) ? KIND_NOTEBOOK : KIND_TENSORBOARD;
}

const char *notebook_pod_suffix(KindId kind) {
    return kind == KIND_NOTEBOOK ? "-0" : "-server";
}

char *notebook_prefix(const json_t *notebook) {
    return g_strjoin("/", "", kind_get(notebook_kind(notebook))->singular,
                     object_namespace(notebook), object_name(notebook), NULL);
}

int notebook_port(const json_t *notebook) {
    const json_t *container = json_array_get(json_at(notebook, "spec.template.spec.containers"), 0);
    return (int)json_integer_or(json_array_get(json_at(container, "ports"), 0), "containerPort",
                                is_notebook(notebook) ? JUPYTER_PORT : TENSORBOARD_PORT);
}

json_t *notebook_external_progress(const json_t *notebook) {
    bool is_ready = json_integer_or(notebook, "status.readyReplicas", 0) > 0;
    bool is_stopped = !is_ready && object_annotation(notebook, ANNOTATION_STOP);
    const char *state = is_ready ? "Running" : "Starting";
    return json_pack("{s:b, s:s, s:b, s:O*}", "external", true, "state",
                     is_stopped ? "Suspended" : state, "stopped", is_stopped, "generation",
                     json_at(notebook, "metadata.generation"));
}

json_t *notebook_map(const json_t *notebook, const char *annotation) {
    const char *text = object_annotation(notebook, annotation);
    json_auto_t *map = text ? json_loads(text, 0, NULL) : NULL;
    EACH_FIELD(key, value, map) {
        if (!json_is_string(value))
            return NULL;
    }
    return json_is_object(map) ? json_incref(map) : NULL;
}

bool notebook_may_set_header(const char *name, const char *value) {
    return g_regex_match_simple(
               "^(?!(connection|content-length|transfer-encoding|upgrade)\\z)[\\w-]+\\z", name,
               G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
           g_regex_match_simple("^[ -~]*\\z", value, G_REGEX_RAW, 0);
}

bool notebook_may_rewrite_to(const char *path) {
    return g_regex_match_simple("^/[!-~]*\\z", path, G_REGEX_RAW, 0);
}
