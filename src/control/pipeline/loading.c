/* Brings an execution to where its run has got, from the package and the tasks' records. */
#include "base/limits.h"
#include "control/pipeline/execution.h"
#include "control/pipeline/package_store.h"
#include "control/pipeline/records.h"
#include "history/tasks.h"
#include "model/run.h"

/* A step that asks for nothing counts as nothing, so only this keeps a loop from flooding a laptop.
 */
enum { LEAST_WIDTH = 16, CLUSTER_WIDTH = 500 };

static json_t *prepare_retry(Execution *execution, const json_t *records) {
    json_t *kept = json_array();
    EACH_ITEM(record, records) {
        json_auto_t *next = record_for_retry(record);
        if (!next)
            tasks_forget(execution->database, execution->run, json_string_at(record, "id"));
        else if (next != record)
            tasks_put(execution->database, execution->run, next, ++execution->change);
        json_array_append(kept, next);
    }
    execution->round = json_integer_or(execution->run, "spec.retries", 0);
    execution->start = g_get_real_time();
    return kept;
}

/* An earlier server may have recorded what a pod gave, and then not have deleted it. */
static void doom_spent_pods(Execution *execution, const json_t *records) {
    json_auto_t *of_tasks = json_object();
    EACH_FIELD(name, pod, execution->pods) {
        const char *task = object_annotation(pod, ANNOTATION_TASK);
        json_array_append_new(json_edit_array(of_tasks, task ? task : "none"), json_string(name));
    }
    EACH_ITEM(record, records) {
        EACH_ITEM(name, json_object_get(of_tasks, json_string_or(record, "id", ""))) {
            if (record_state(record) >= TASK_SUCCEEDED ||
                (json_at(record, "pod") && !json_same(json_at(record, "pod"), name)))
                execution_doom_pod(execution, json_string_value(name));
        }
    }
}

static gint64 choose_width(const Execution *execution) {
    gint64 width = limits.parallel_steps ? limits.parallel_steps
                   : execution->cluster->has_fixed_size
                       ? MAX(LEAST_WIDTH, 2 * (gint64)g_get_num_processors())
                       : CLUSTER_WIDTH;
    gint64 own = execution->pipeline->parallelism;
    return own ? MIN(own, width) : width;
}

static void gather_facts(Execution *execution) {
    const json_t *run = execution->started_from = json_incref(execution->run);
    const char *wanted = json_string_or(run, "spec.pipelineRoot", "");
    wanted = *wanted ? wanted : execution->pipeline->root;
    const char *root = json_string_at(run, "status.artifactRoot");
    execution->root =
        root ? g_strdup(root) : execution->cluster->artifact_root(execution->cluster, run, wanted);
    Micros created = time_at(run, "metadata.creationTimestamp");
    Micros scheduled = time_at(run, "spec.scheduledAt");
    execution->facts = (RunFacts){
        .pipeline = execution->pipeline,
        .name = object_name(run),
        .display_name = json_string_or(run, "spec.displayName", object_name(run)),
        .uid = object_uid(run),
        .namespace = object_namespace(run),
        .root = execution->root,
        .created = created,
        .scheduled = scheduled ? scheduled : created,
        .parameters = execution->parameters,
    };
}

void execution_load(Execution *execution) {
    const json_t *run = execution->run;
    execution->is_loaded = true;
    execution->round = json_integer_or(run, "status.progress.retries", 0);
    execution->start = time_at(run, "status.progress.startTime");
    execution->start = execution->start ? execution->start : g_get_real_time();
    execution->change = MAX(tasks_last_change(execution->database, run),
                            json_integer_or(run, "status.progress.change", 0));
    json_auto_t *stored = tasks_list(execution->database, run, 0);
    doom_spent_pods(execution, stored);
    json_auto_t *records =
        run_awaits_retry(run) ? prepare_retry(execution, stored) : json_incref(stored);

    g_autoptr(GError) error = NULL;
    execution->pipeline = pipeline_load(run, &error);
    if (execution->pipeline)
        execution->parameters =
            pipeline_bind(execution->pipeline, json_at(run, "spec.parameters"), false, &error);
    if (error) {
        execution->fault = g_strdup(error->message);
        return;
    }
    gather_facts(execution);
    execution->width = choose_width(execution);
    execution->graph = graph_new(&execution->facts, records, execution->width);
}
