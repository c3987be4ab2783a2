#include "control/pipeline/controller.h"

#include "base/text.h"
#include "cluster/mirror.h"
#include "control/pipeline/execution.h"

enum { REWATCH_MS = 500 };

struct RunController {
    Cluster *cluster;
    Database *database;
    Mirror *runs;
    Watch *pods;
    GHashTable *executions; /* by the run's uid */
    guint rewatch_source;
};

static void on_ended(Execution *execution, void *data);

static Execution *begin(RunController *controller, json_t *run) {
    Execution *execution =
        execution_new(controller->cluster, controller->database, run, on_ended, controller);
    g_hash_table_insert(controller->executions, g_strdup(object_uid(run)), execution);
    return execution;
}

static void on_ended(Execution *execution, void *data) {
    RunController *controller = data;
    json_auto_t *run = json_incref(execution->run);
    bool is_removed = execution->is_removed;
    bool is_let_go = is_removed || !object_has_finalizer(run, FINALIZER_ARTIFACTS);
    bool is_over =
        execution->is_freed ? is_let_go : !is_removed && object_is_settled(KIND_RUN, run);
    int failures = execution->failures;
    g_hash_table_remove(controller->executions, object_uid(run));
    if (is_over)
        return;
    Execution *next = begin(controller, run);
    next->is_removed = is_removed;
    next->failures = failures;
    /* The store failed, as on a full disk. */
    next->retry_time = failures ? g_get_real_time() + SECOND : 0;
}

static void on_run(WatchEvent event, json_t *run, void *data) {
    RunController *controller = data;
    Execution *execution = g_hash_table_lookup(controller->executions, object_uid(run));
    if (!execution && event != WATCH_DELETED && object_is_settled(KIND_RUN, run))
        return;
    execution_hear_run(execution ? execution : begin(controller, run), event, run);
}

static void watch_pods(RunController *controller);

static void abandon(void *uid, void *execution, void *unused) {
    execution_abandon(execution);
}

static gboolean on_rewatch(void *data) {
    RunController *controller = data;
    controller->rewatch_source = 0;
    watch_pods(controller);
    g_hash_table_foreach(controller->executions, abandon, NULL);
    return G_SOURCE_REMOVE;
}

static void on_pod(WatchEvent event, json_t *pod, void *data) {
    RunController *controller = data;
    if (event == WATCH_FAILED) {
        controller->cluster->stop_watch(controller->cluster, g_steal_pointer(&controller->pods));
        controller->rewatch_source = g_timeout_add(REWATCH_MS, on_rewatch, controller);
        return;
    }
    const char *owner = object_owner_uid(pod);
    Execution *execution = owner ? g_hash_table_lookup(controller->executions, owner) : NULL;
    /* Anyone may write any uid into an owner reference, which counts only in its own namespace. */
    if (execution && text_is(object_namespace(pod), object_namespace(execution->run)))
        execution_hear_pod(execution, event, pod);
}

static void watch_pods(RunController *controller) {
    controller->pods = controller->cluster->watch(
        controller->cluster, &(Query){.kind = KIND_POD, .cached = true}, NULL, on_pod, controller);
}

RunController *run_controller_new(Cluster *cluster, Database *database) {
    RunController *controller = g_new(RunController, 1);
    *controller = (RunController){cluster, database};
    controller->executions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)execution_free);
    watch_pods(controller);
    controller->runs = mirror_new(cluster, KIND_RUN, on_run, controller);
    return controller;
}
