#include "base/text.h"
#include "control/pipeline/package_store.h"
#include "server/kfp/fields.h"
#include "server/kfp/versions.h"

json_t *spec_of(const json_t *holder) {
    json_auto_t *package = package_load(holder, NULL);
    bool is_bare = json_at(package, "pipeline_spec") && !json_at(package, "platform_spec");
    return json_incref(is_bare ? json_at(package, "pipeline_spec") : package);
}

json_t *tasks_shown(const json_t *tasks) {
    json_t *shown = json_object();
    /* For each task, itself or the nearest above it that is shown. A parent comes first. */
    json_auto_t *nearest = json_object();
    EACH_ITEM(task, tasks) {
        const char *id = json_string_or(task, "id", "");
        json_t *parent = json_object_get(nearest, json_string_or(task, "parent", ""));
        if (json_true_at(task, "hidden")) {
            json_object_set(nearest, id, parent);
            continue;
        }
        json_t *copy = json_copy(task);
        json_put(copy, "parent", json_incref(json_at(parent, "id")));
        if (parent)
            json_array_append_new(json_edit_array(parent, "children"), json_string(id));
        json_object_set(nearest, id, copy);
        json_object_set_new(shown, id, copy);
    }
    return shown;
}

static json_t *task_detail(const json_t *run, const json_t *task, const json_t *shown) {
    json_t *detail =
        json_pack("{s:s, s:O, s:s*, s:s, s:O*, s:O*, s:O*, s:O*, s:O*}", "run_id", object_uid(run),
                  "task_id", json_at(task, "id"), "display_name",
                  json_string_or(task, "displayName", json_string_at(task, "name")), "state",
                  kfp_state(json_string_at(task, "state"), KFP_V2), "create_time",
                  json_at(run, "metadata.creationTimestamp"), "start_time",
                  json_at(task, "startedAt"), "end_time", json_at(task, "finishedAt"), "pod_name",
                  json_at(task, "pod"), "parent_task_id", json_at(task, "parent"));
    if (json_is_at(task, "state", "Failed"))
        json_put(detail, "error", kfp_failure(json_string_at(task, "message")));
    EACH_ITEM(id, json_at(task, "children")) {
        const json_t *child = json_object_get(shown, json_string_value(id));
        json_array_append_new(
            json_edit_array(detail, "child_tasks"),
            json_pack("{s:O, s:O*}", "task_id", id, "pod_name", json_at(child, "pod")));
    }
    return detail;
}

static json_t *task_details(Errand *errand, json_t *run) {
    json_auto_t *tasks = errand_tasks(errand, run);
    json_auto_t *shown = tasks_shown(tasks);
    json_t *details = json_array();
    EACH_FIELD(id, task, shown) {
        json_array_append_new(details, task_detail(run, task, shown));
    }
    return details;
}

static json_t *last_run_time(Errand *errand, const json_t *experiment) {
    json_auto_t *runs =
        errand_list(errand, KIND_RUN, object_namespace(experiment), LABEL_EXPERIMENT, experiment);
    errand_forgive(errand, WHERRY_ERROR_FORBIDDEN);
    Micros last = 0;
    EACH_ITEM(run, runs) {
        last = MAX(last, time_at(run, "metadata.creationTimestamp"));
    }
    return last ? time_json(last) : NULL;
}

json_t *v2_complete(Errand *errand, json_t *object, json_t *message, bool is_listed) {
    json_t *pipeline = json_at(object, "spec.pipeline");
    json_t *version = json_at(object, "spec.pipelineVersion");
    json_put(message, "runtime_config.parameters", json_incref(json_at(object, "spec.parameters")));
    if (errand->kind == KIND_PIPELINE_VERSION)
        json_put(message, "pipeline_id", json_incref(pipeline));
    if (version)
        json_put(message, "pipeline_version_reference",
                 json_pack("{s:O*, s:O}", "pipeline_id", pipeline, "pipeline_version_id", version));
    if (is_listed)
        return json_incref(message);
    if (!version && json_at(object, "spec.package"))
        json_put(message, "pipeline_spec", spec_of(object));
    if (errand->kind == KIND_RUN)
        json_put(message, "run_details.task_details", task_details(errand, object));
    if (errand->kind == KIND_EXPERIMENT)
        json_put(message, "last_run_created_at", last_run_time(errand, object));
    return errand->error ? NULL : json_incref(message);
}
