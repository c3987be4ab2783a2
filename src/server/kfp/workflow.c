/* A run as kfp 1 expects it: an Argo Workflow with nodes, their metrics and their artifacts. */
#include "history/tasks.h"
#include "server/kfp/fields.h"
#include "server/kfp/versions.h"

static const char *node_type(const json_t *task) {
    if (json_is_at(task, "state", "Skipped") || json_is_at(task, "state", "Omitted"))
        return "Skipped";
    return json_is_at(task, "kind", "group")  ? "DAG"
           : json_is_at(task, "kind", "loop") ? "TaskGroup"
                                              : "Pod";
}

static json_t *node_of(const json_t *run, const json_t *task) {
    json_t *node = json_pack(
        "{s:O, s:o, s:O*, s:O*, s:s, s:s, s:O*, s:O*, s:O*, s:O*, s:O*}", "id", json_at(task, "id"),
        "name", json_textf("%s.%s", object_name(run), json_string_or(task, "label", "")),
        "displayName", json_at(task, "label"), "templateName", json_at(task, "name"), "type",
        node_type(task), "phase", kfp_state(json_string_at(task, "state"), KFP_V1), "startedAt",
        json_at(task, "startedAt"), "finishedAt", json_at(task, "finishedAt"), "message",
        json_at(task, "message"), "boundaryID", json_at(task, "parent"), "children",
        json_at(task, "children"));
    if (json_at(task, "outputs.parameters"))
        json_put(node, "outputs.parameters", v1_parameters(json_at(task, "outputs.parameters")));
    EACH_FIELD(name, artifacts, json_at(task, "outputs.artifacts")) {
        json_array_append_new(json_edit_array(node, "outputs.artifacts"),
                              json_pack("{s:s, s:O*}", "name", name, "path",
                                        json_at(json_array_get(artifacts, 0), "uri")));
    }
    return node;
}

static json_t *arguments_of(const json_t *run, const json_t *workflow) {
    json_auto_t *values = json_object();
    EACH_ITEM(declared, json_at(workflow, "spec.arguments.parameters")) {
        json_object_set(values, json_string_or(declared, "name", ""), json_at(declared, "value"));
    }
    json_object_update(values, json_at(run, "spec.parameters"));
    return v1_parameters(values);
}

json_t *workflow_of(const json_t *run, json_t *spec, const json_t *tasks) {
    json_t *workflow =
        json_at(spec, "kind")
            ? json_copy(spec)
            : json_pack("{s:s, s:s}", "apiVersion", "argoproj.io/v1alpha1", "kind", "Workflow");
    static const char *const SHARED[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                         "metadata.creationTimestamp"};
    for (size_t i = 0; i < G_N_ELEMENTS(SHARED); i++)
        json_put(workflow, SHARED[i], json_incref(json_at(run, SHARED[i])));
    json_put(workflow, "spec.arguments.parameters", arguments_of(run, workflow));

    json_auto_t *shown = tasks_shown(tasks);
    json_t *nodes = json_object();
    EACH_FIELD(id, task, shown) {
        json_object_set_new(nodes, id, node_of(run, task));
    }
    const json_t *progress = json_at(run, "status.progress");
    json_put(workflow, "status",
             json_pack("{s:s, s:O*, s:O*, s:O*, s:o}", "phase", kfp_run_state(run, KFP_V1),
                       "startedAt", json_at(progress, "startTime"), "finishedAt",
                       json_at(progress, "completionTime"), "message", json_at(progress, "message"),
                       "nodes", nodes));
    return workflow;
}

json_t *workflow_metrics(const json_t *tasks) {
    json_t *metrics = NULL;
    EACH_ITEM(task, tasks) {
        EACH_ITEM(metric, json_at(task_artifact(task, "mlpipeline-metrics"), "metadata.metrics")) {
            json_t *value = message_at(metric, "number_value");
            if (!json_string_at(metric, "name") || !json_is_number(value))
                continue;
            metrics = metrics ? metrics : json_array();
            json_array_append_new(metrics, json_pack("{s:O, s:O, s:O, s:s*}", "name",
                                                     json_at(metric, "name"), "node_id",
                                                     json_at(task, "id"), "number_value", value,
                                                     "format", json_string_at(metric, "format")));
        }
    }
    return metrics;
}
