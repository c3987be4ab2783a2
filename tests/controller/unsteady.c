/* A Cluster whose watches lag, each by its own amount, and whose updates often conflict.
 * The run controller's watch of pods also fails: amid steps, and amid a run's deletion. */
#include "control/pipeline/controller.h"
#include "control/training/controller.h"
#include "history/history.h"

enum { SEED = 20, LONGEST_LAG_MS = 60, CONFLICT_PERCENT = 30, STEPS_PER_WATCH = 25 };

static Cluster *steady;
static GRand *dice;

typedef struct {
    WatchEvent event;
    json_t *object;
} Delayed;

typedef struct {
    Watch *inner;
    WatchHeard heard;
    void *data;
    GQueue delayed;
    guint timer;
} SlowWatch;

static RunController *run_controller;
static SlowWatch *step_watch; /* NULL from its failure until it is opened again */
static SlowWatch *last_pod_watch;

static void delayed_free(void *data) {
    json_decref(((Delayed *)data)->object);
    g_free(data);
}

static void arm(SlowWatch *slow);

static gboolean deliver_one(void *data) {
    SlowWatch *slow = data;
    Delayed *next = g_queue_pop_head(&slow->delayed);
    slow->timer = 0;
    arm(slow);
    slow->heard(next->event, next->object, slow->data);
    delayed_free(next);
    return G_SOURCE_REMOVE;
}

static void arm(SlowWatch *slow) {
    if (!slow->timer && slow->delayed.length)
        slow->timer =
            g_timeout_add((guint)g_rand_int_range(dice, 0, LONGEST_LAG_MS) / slow->delayed.length,
                          deliver_one, slow);
}

static void delay(WatchEvent event, json_t *object, void *data) {
    SlowWatch *slow = data;
    g_queue_push_tail(&slow->delayed,
                      g_memdup2(&(Delayed){event, json_incref(object)}, sizeof(Delayed)));
    arm(slow);
}

static Watch *watch(Cluster *cluster, const Query *query, const char *version, WatchHeard heard,
                    void *data) {
    SlowWatch *slow = g_new(SlowWatch, 1);
    *slow = (SlowWatch){steady->watch(steady, query, version, delay, slow), heard, data};
    last_pod_watch = query->kind == KIND_POD ? slow : last_pod_watch;
    step_watch = data == run_controller ? slow : step_watch;
    return (Watch *)slow;
}

static void fail_step_watch(void) {
    json_auto_t *status = json_object();
    SlowWatch *slow = g_steal_pointer(&step_watch);
    if (slow)
        slow->heard(WATCH_FAILED, status, slow->data);
}

static void stop_watch(Cluster *cluster, Watch *stopped) {
    SlowWatch *slow = (SlowWatch *)stopped;
    steady->stop_watch(steady, slow->inner);
    g_queue_clear_full(&slow->delayed, delayed_free);
    g_clear_handle_id(&slow->timer, g_source_remove);
    g_free(slow);
}

static json_t *perhaps_stale(json_t *object) {
    json_t *sent = json_copy(object);
    if (g_rand_int_range(dice, 0, 100) < CONFLICT_PERCENT)
        json_put(sent, "metadata.resourceVersion", json_string("stale"));
    return sent;
}

static void update(Cluster *cluster, KindId kind, json_t *object, WriteFlags flags,
                   ClusterDone done, void *data) {
    json_auto_t *sent = perhaps_stale(object);
    steady->update(steady, kind, sent, flags, done, data);
}

static void patch(Cluster *cluster, Ref ref, json_t *changes, ClusterDone done, void *data) {
    json_auto_t *sent = perhaps_stale(changes);
    if (ref.kind == KIND_RUN && !step_watch)
        json_put(sent, "metadata.resourceVersion", json_string("stale"));
    steady->patch(steady, ref, sent, done, data);
}

static void get(Cluster *cluster, Ref ref, ClusterDone done, void *data) {
    steady->get(steady, ref, done, data);
}

static void list(Cluster *cluster, const Query *query, ClusterDone done, void *data) {
    steady->list(steady, query, done, data);
}

static void create(Cluster *cluster, KindId kind, json_t *object, WriteFlags flags,
                   ClusterDone done, void *data) {
    steady->create(steady, kind, object, flags, done, data);
}

static void remove_object(Cluster *cluster, Ref ref, const Deletion *deletion, ClusterDone done,
                          void *data) {
    steady->remove(steady, ref, deletion, done, data);
}

static void save_log(Cluster *cluster, AttemptRef attempt, const char *path, ClusterDone done,
                     void *data) {
    steady->save_log(steady, attempt, path, done, data);
}

static void read_usage(Cluster *cluster, AttemptRef attempt, ClusterDone done, void *data) {
    steady->read_usage(steady, attempt, done, data);
}

static void reserve(Cluster *cluster, const json_t *owner, const json_t *wanted, ClusterDone done,
                    void *data) {
    steady->reserve(steady, owner, wanted, done, data);
}

static void release(Cluster *cluster, const json_t *owner) {
    steady->release(steady, owner);
}

static char *artifact_root(Cluster *cluster, const json_t *run, const char *wanted) {
    return steady->artifact_root(steady, run, wanted);
}

static void read_results(Cluster *cluster, const json_t *pod, ClusterDone done, void *data) {
    static int steps;
    if (++steps % STEPS_PER_WATCH == 0)
        fail_step_watch();
    steady->read_results(steady, pod, done, data);
}

static void find_artifacts(Cluster *cluster, const json_t *run, const json_t *uris,
                           ClusterDone done, void *data) {
    steady->find_artifacts(steady, run, uris, done, data);
}

static void remove_artifacts(Cluster *cluster, const json_t *run, const json_t *uris,
                             ClusterDone done, void *data) {
    fail_step_watch();
    steady->remove_artifacts(steady, run, uris, done, data);
}

static Cluster *unsteady(Cluster *cluster) {
    static Cluster wrapper = {
        .get = get,
        .list = list,
        .watch = watch,
        .stop_watch = stop_watch,
        .create = create,
        .update = update,
        .patch = patch,
        .remove = remove_object,
        .save_log = save_log,
        .read_usage = read_usage,
        .reserve = reserve,
        .release = release,
        .artifact_root = artifact_root,
        .read_results = read_results,
        .find_artifacts = find_artifacts,
        .remove_artifacts = remove_artifacts,
    };
    steady = cluster;
    dice = dice ? dice : g_rand_new_with_seed(SEED);
    return &wrapper;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
__typeof__(training_controller_new) __real_training_controller_new, __wrap_training_controller_new;
__typeof__(run_controller_new) __real_run_controller_new, __wrap_run_controller_new;
__typeof__(history_new) __real_history_new, __wrap_history_new;

TrainingController *__wrap_training_controller_new(Cluster *cluster) {
    return __real_training_controller_new(unsteady(cluster));
}

RunController *__wrap_run_controller_new(Cluster *cluster, Database *database) {
    run_controller = __real_run_controller_new(unsteady(cluster), database);
    step_watch = last_pod_watch;
    return run_controller;
}

History *__wrap_history_new(Database *database, Cluster *cluster, GError **error) {
    return __real_history_new(database, unsteady(cluster), error);
}
// NOLINTEND(bugprone-reserved-identifier)
