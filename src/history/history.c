#include "history/history.h"

#include <unistd.h>

#include "base/disk.h"
#include "base/files.h"
#include "base/home.h"
#include "base/text.h"
#include "cluster/mirror.h"
#include "history/samples.h"
#include "model/job.h"
#include "model/pod.h"
#include "model/storage.h"

enum { RETRY_MS = 200, LONG_RETRY_MS = 2000 };

struct History {
    Database *database;
    Cluster *cluster;
    Mirror *mirrors[KIND_COUNT];
    GHookList listeners;
    GHashTable *unsaved; /* a set of Entry */
};

struct Listener {
    GHook hook;
    json_t *subject;
    const char *keeper; /* the subject's. Following a sweep takes a listener for each trial. */
};

static bool is_pod(const json_t *subject) {
    return json_is_at(subject, "kind", "Pod");
}

/* NULL for a pod that no job or run owns. */
static const Kind *kind_of_job(const json_t *pod) {
    const json_t *owner = object_owner(pod);
    const Kind *kind =
        kind_for_name(json_string_at(owner, "apiVersion"), json_string_at(owner, "kind"));
    return kind && kind_owns_pods(kind) && object_owner_uid(pod) ? kind : NULL;
}

/* The uid that a subject's records are filed under. */
static const char *keeper_of(const json_t *subject) {
    return is_pod(subject) && kind_of_job(subject) ? object_owner_uid(subject)
                                                   : object_uid(subject);
}

/* Anyone may write any uid into a pod's owner reference, so a keeper's records are only those of
 * its own namespace. The oldest records name none. */
#define OF_KEEPER "owner = ?1 AND coalesce(json_extract(record, '$.namespace'), ?2) = ?2"

static char *log_path(const char *id) {
    g_autofree char *name = g_strconcat(id, ".log", NULL);
    return home_path("logs", name, NULL);
}

char *history_log_path(const json_t *record) {
    return log_path(json_string_at(record, "id"));
}

static char *usage_path(const char *id) {
    return home_path("usage", id, NULL);
}

char *history_usage_path(const json_t *record) {
    return usage_path(json_string_at(record, "id"));
}

typedef struct {
    const json_t *subject;
    const char *keeper;
    json_t *record;
} News;

static void tell_one(GHook *hook, void *data) {
    const News *news = data;
    const json_t *subject = ((HistoryListener *)hook)->subject;
    if (text_is(((HistoryListener *)hook)->keeper, news->keeper) &&
        text_is(object_namespace(subject), object_namespace(news->subject)) &&
        (!news->record || !is_pod(subject) || attempt_is_of_pod(news->record, subject)))
        ((AttemptHeard)hook->func)(news->record, hook->data);
}

static void tell(History *history, const json_t *subject, json_t *record) {
    g_hook_list_marshal(&history->listeners, TRUE, tell_one,
                        &(News){subject, keeper_of(subject), record});
}

static void listener_finalize(GHookList *list, GHook *hook) {
    json_decref(((HistoryListener *)hook)->subject);
}

HistoryListener *history_listen(History *history, const json_t *subject, AttemptHeard heard,
                                void *data) {
    HistoryListener *listener = (HistoryListener *)g_hook_alloc(&history->listeners);
    listener->hook.func = (void *)heard;
    listener->hook.data = data;
    listener->subject = json_incref((json_t *)subject);
    listener->keeper = keeper_of(subject);
    g_hook_prepend(&history->listeners, &listener->hook);
    return listener;
}

void history_unlisten(History *history, HistoryListener *listener) {
    g_hook_destroy_link(&history->listeners, &listener->hook);
}

static json_t *read_records(History *history, const json_t *subject, const char *pod) {
    json_t *records = json_array();
    if (pod && !*pod)
        return records;
    g_autoptr(Rows) rows = database_read(
        history->database,
        "SELECT record FROM attempts WHERE instr(record, ?3) AND " OF_KEEPER " ORDER BY rowid",
        "sss", keeper_of(subject), object_namespace(subject), pod ? pod : "{");
    while (database_next(history->database, rows)) {
        json_auto_t *record = json_loads(rows_text(rows, 0), 0, NULL);
        if ((!is_pod(subject) || attempt_is_of_pod(record, subject)) &&
            (!pod || json_is_at(record, "pod", pod)))
            json_array_append(records, record);
    }
    return records;
}

static bool is_recorded(History *history, const char *keeper, const json_t *record) {
    g_autoptr(Rows) rows = database_read(
        history->database,
        "SELECT instr(record, '\"exitCode\":') FROM attempts WHERE owner = ? AND id = ?", "ss",
        keeper, json_string_at(record, "id"));
    return database_next(history->database, rows) &&
           (!attempt_has_ended(record) || sqlite3_column_int(rows, 0));
}

/* An attempt's end, from its writing until it is on disk. Its pod tells of it only until the next
 * attempt ends, so after a failed commit there may be no other copy. */
typedef struct {
    History *history;
    json_t *subject;
    json_t *record;
    int failures;
    bool is_forgotten;
} Entry;

static void on_entry_committed(const GError *error, void *data);

static void write_record(History *history, json_t *subject, json_t *record, int failures,
                         GError **error) {
    g_autofree char *text = json_compact(record);
    /* The pod stays until this is on disk, so a crash loses nothing. */
    database_set_unhurried(history->database, true);
    bool is_written =
        database_write(history->database, error,
                       "INSERT INTO attempts VALUES (?, ?, ?) "
                       "ON CONFLICT (owner, id) DO UPDATE SET record = excluded.record",
                       "sss", keeper_of(subject), json_string_at(record, "id"), text);
    if (attempt_has_ended(record)) {
        Entry *entry = g_new(Entry, 1);
        *entry = (Entry){history, json_incref(subject), json_incref(record), failures};
        g_hash_table_add(history->unsaved, entry);
        database_after_commit(history->database, on_entry_committed, entry);
    }
    database_set_unhurried(history->database, false);
    if (is_written)
        tell(history, subject, record);
}

static void entry_free(Entry *entry) {
    g_hash_table_remove(entry->history->unsaved, entry);
    json_decref(entry->subject);
    json_decref(entry->record);
    g_free(entry);
}

static gboolean write_again(void *data) {
    Entry *entry = data;
    History *history = entry->history;
    if (!entry->is_forgotten && !is_recorded(history, keeper_of(entry->subject), entry->record))
        write_record(history, entry->subject, entry->record, entry->failures + 1, NULL);
    entry_free(entry);
    return G_SOURCE_REMOVE;
}

static void on_entry_committed(const GError *error, void *data) {
    Entry *entry = data;
    if (error)
        timer_after(backoff(SECOND / 100, 2 * SECOND, entry->failures), write_again, entry);
    else
        entry_free(entry);
}

static void forget_unsaved(void *key, void *value, void *subject) {
    Entry *entry = key;
    entry->is_forgotten |= text_is(keeper_of(entry->subject), keeper_of(subject)) &&
                           text_is(object_namespace(entry->subject), object_namespace(subject));
}

static void forget(History *history, const json_t *subject) {
    g_hash_table_foreach(history->unsaved, forget_unsaved, (json_t *)subject);
    g_autoptr(Rows) rows = database_read(
        history->database, "SELECT id, instr(record, '\"gpus\":') FROM attempts WHERE " OF_KEEPER,
        "ss", keeper_of(subject), object_namespace(subject));
    bool any = false;
    for (; database_next(history->database, rows); any = true) {
        tree_remove_later(log_path(rows_text(rows, 0)));
        char *usage = usage_path(rows_text(rows, 0));
        if (sqlite3_column_int(rows, 1))
            tree_remove_later(g_strconcat(usage, GPU_SAMPLES_SUFFIX, NULL));
        tree_remove_later(usage);
    }
    if (any)
        database_write(history->database, NULL, "DELETE FROM attempts WHERE " OF_KEEPER, "ss",
                       keeper_of(subject), object_namespace(subject));
    tell(history, subject, NULL);
}

/* The copying of some pods' attempts, and what is to follow it. */
typedef struct Batch Batch;
struct Batch {
    History *history;
    json_t *subject;
    json_t *pods;
    void (*then)(Batch *batch);
    ClusterDone done;
    void *data;
    GError *error;
    char *only_pod;
};

static void batch_finish(void *data) {
    Batch *batch = data;
    batch->then(batch);
    json_decref(batch->subject);
    json_decref(batch->pods);
    g_free(batch->only_pod);
    g_clear_error(&batch->error);
}

static Batch *batch_new(History *history, const json_t *subject, void (*then)(Batch *)) {
    Batch *batch = g_rc_box_new0(Batch);
    *batch = (Batch){history, json_incref((json_t *)subject), json_array(), then};
    return batch;
}

static void batch_release(Batch *batch, const GError *error) {
    if (error && !batch->error)
        batch->error = g_error_copy(error);
    g_rc_box_release_full(batch, batch_finish);
}

typedef struct {
    Batch *batch;
    json_t *record;
    AttemptRef attempt;
} Copy;

static bool may_have_samples(const json_t *record) {
    Micros end = attempt_has_ended(record) ? time_at(record, "finishedAt") : g_get_real_time();
    return end - time_at(record, "startedAt") >= SECOND;
}

static void sum_up_samples(json_t *record) {
    g_autoptr(GArray) samples = samples_read(record, &(long){0});
    g_autoptr(GArray) of_gpus = gpu_samples_read(record, &(long){0});
    samples_sum_up(record, samples, of_gpus);
}

static void on_usage_read(json_t *usage, const GError *error, void *data) {
    g_autofree Copy *copy = data;
    json_auto_t *record = copy->record;
    History *history = copy->batch->history;
    const char *keeper = keeper_of(copy->batch->subject);
    g_autoptr(GError) failure = error ? g_error_copy(error) : NULL;
    json_object_update(record, usage);
    if (usage && may_have_samples(record))
        sum_up_samples(record);
    json_put(record, "namespace", json_text(object_namespace(copy->batch->subject)));
    if (!error && !is_recorded(history, keeper, record))
        write_record(history, copy->batch->subject, record, 0, &failure);
    batch_release(copy->batch, failure);
}

static void on_files_saved(json_t *unused, const GError *error, void *data) {
    Copy *copy = data;
    Cluster *cluster = copy->batch->history->cluster;
    if (!error && attempt_has_ended(copy->record))
        cluster->read_usage(cluster, copy->attempt, on_usage_read, copy);
    else
        on_usage_read(NULL, error, copy);
}

/* A record is worth writing even without its samples. */
static void on_samples_saved(json_t *unused, const GError *error, void *data) {
    on_files_saved(NULL, NULL, data);
}

static void on_log_saved(json_t *unused, const GError *error, void *data) {
    Copy *copy = data;
    Cluster *cluster = copy->batch->history->cluster;
    /* Its pod goes even so, and a record without its log is better than none. */
    if (error && disk_is_blamed_as_full(error->message) && object_is_deleting(copy->attempt.pod)) {
        g_message("%s", error->message);
        error = NULL;
    }
    if (error || !cluster->save_samples || !may_have_samples(copy->record)) {
        on_files_saved(NULL, error, copy);
        return;
    }
    g_autofree char *path = history_usage_path(copy->record);
    cluster->save_samples(cluster, copy->attempt, path, on_samples_saved, copy);
}

/* A record is written last, so that one that is there needs nothing more from its pod. */
static void batch_add(Batch *batch, json_t *pod) {
    History *history = batch->history;
    json_array_append(batch->pods, pod);
    json_auto_t *records = attempts_of_pod(pod);
    EACH_ITEM(record, records) {
        /* The copy of a running attempt's log may have been cut by a restart of the server. */
        if (attempt_has_ended(record) && is_recorded(history, keeper_of(batch->subject), record))
            continue;
        Copy *copy = g_new(Copy, 1);
        *copy = (Copy){
            g_rc_box_acquire(batch),
            json_incref(record),
            {pod, json_string_at(record, "container"), json_integer_or(record, "number", 0)}};
        g_autofree char *path = history_log_path(record);
        history->cluster->save_log(history->cluster, copy->attempt, path, on_log_saved, copy);
    }
}

static void give_gathered(Batch *batch) {
    json_auto_t *gathered =
        json_pack("{s:O, s:o}", "pods", batch->pods, "attempts",
                  read_records(batch->history, batch->subject, batch->only_pod));
    /* With a full disk, what was recorded before is still worth telling. */
    bool has_nothing = batch->error && !json_array_size(batch->pods);
    batch->done(has_nothing ? NULL : gathered, has_nothing ? batch->error : NULL, batch->data);
}

static void on_pods_listed(json_t *list, const GError *error, void *data) {
    Batch *batch = data;
    EACH_ITEM(pod, json_at(list, "items")) {
        batch_add(batch, pod);
    }
    batch_release(batch, error);
}

void history_gather(History *history, const json_t *subject, ClusterDone done, void *data) {
    history_gather_of(history, subject, NULL, done, data);
}

void history_gather_of(History *history, const json_t *subject, const char *pod, ClusterDone done,
                       void *data) {
    Batch *batch = batch_new(history, subject, give_gathered);
    batch->only_pod = g_strdup(pod);
    batch->done = done;
    batch->data = data;
    g_autofree char *by_name = g_strconcat("metadata.name=", object_name(subject), NULL);
    Query query = {.kind = KIND_POD, .namespace = object_namespace(subject)};
    g_autofree char *labels = job_is_external(subject) ? job_external_pod_selector(subject) : NULL;
    if (is_pod(subject))
        query.fields = by_name;
    else if (labels)
        query.labels = labels;
    else
        query.owner_uid = object_uid(subject);
    history->cluster->list(history->cluster, &query, on_pods_listed, batch);
}

typedef struct {
    History *history;
    json_t *pod;
} PodTask;

static PodTask *pod_task_new(const Batch *batch) {
    return g_memdup2(&(PodTask){batch->history, json_incref(batch->subject)}, sizeof(PodTask));
}

static void on_pod(WatchEvent event, json_t *pod, void *data);

static gboolean on_retry(void *data) {
    g_autofree PodTask *task = data;
    json_auto_t *pod = task->pod;
    json_t *latest =
        json_object_get(mirror_objects(task->history->mirrors[KIND_POD]), object_uid(pod));
    if (latest)
        on_pod(WATCH_MODIFIED, latest, task->history);
    return G_SOURCE_REMOVE;
}

static void on_let_go(json_t *unused, const GError *error, void *data) {
    PodTask *task = data;
    if (error && !error_is(error, WHERRY_ERROR_NOT_FOUND)) {
        g_timeout_add(error_is(error, WHERRY_ERROR_CONFLICT) ? RETRY_MS : LONG_RETRY_MS, on_retry,
                      task);
        return;
    }
    json_decref(task->pod);
    g_free(task);
}

static void let_go_if_deleted(Batch *batch) {
    const json_t *pod = batch->subject;
    /* A pod of a node that is gone is deleted by force, and never finishes. */
    bool may_run = json_at(pod, "spec.nodeName") && !pod_is_finished(pod) &&
                   (pod_grace_seconds(pod) > 0 || !object_condition(pod, "DisruptionTarget"));
    if (!object_is_deleting(pod) || !object_has_finalizer(pod, FINALIZER_HISTORY) || may_run)
        return;
    /* Even after a failure: deleting is how people make room on a full disk. */
    if (batch->error)
        g_message("the log of %s may be lost: %s", object_name(pod), batch->error->message);
    json_auto_t *freed = json_copy(batch->subject);
    object_remove_finalizer(freed, FINALIZER_HISTORY);
    Cluster *cluster = batch->history->cluster;
    json_auto_t *changes = object_finalizers_patch(freed);
    cluster->patch(cluster, ref_to(KIND_POD, pod), changes, on_let_go, pod_task_new(batch));
}

static void on_owner_read(json_t *owner, const GError *error, void *data) {
    g_autofree PodTask *task = data;
    json_auto_t *pod = task->pod;
    if (owner ? !text_is(object_uid(owner), keeper_of(pod))
              : error_is(error, WHERRY_ERROR_NOT_FOUND))
        forget(task->history, pod);
}

/* A pod that outlived its job has just been recorded for nobody. */
static void forget_if_last(Batch *batch) {
    const json_t *pod = batch->subject;
    const json_t *owner = object_owner(pod);
    const Kind *kind = kind_of_job(pod);
    Cluster *cluster = batch->history->cluster;
    if (kind && json_object_get(mirror_objects(batch->history->mirrors[kind->id]), keeper_of(pod)))
        return;
    if (kind)
        cluster->get(cluster, (Ref){kind->id, object_namespace(pod), json_string_at(owner, "name")},
                     on_owner_read, pod_task_new(batch));
    else
        forget(batch->history, pod);
}

/* Or it would seem to run for ever, if its pod went before there was room. */
static void forget_taken_back(History *history, const json_t *pod) {
    json_auto_t *ids = attempts_taken_back(pod);
    EACH_ITEM(id, ids) {
        json_auto_t *record = json_pack("{s:O}", "id", id);
        if (!is_recorded(history, keeper_of(pod), record))
            continue;
        g_autofree char *log = history_log_path(record);
        unlink(log);
        database_write(history->database, NULL, "DELETE FROM attempts WHERE id = ?3 AND " OF_KEEPER,
                       "sss", keeper_of(pod), object_namespace(pod), json_string_value(id));
    }
}

static void on_pod(WatchEvent event, json_t *pod, void *data) {
    forget_taken_back(data, pod);
    Batch *batch =
        batch_new(data, pod, event == WATCH_DELETED ? forget_if_last : let_go_if_deleted);
    batch_add(batch, pod);
    batch_release(batch, NULL);
}

static void on_job(WatchEvent event, json_t *job, void *data) {
    if (event != WATCH_DELETED)
        return;
    forget(data, job);
    /* Outputs outlive their job, unless there are none. */
    g_autofree char *name = job_output_name(job);
    g_autofree char *folder = output_folder(object_namespace(job), name);
    rmdir(folder);
}

void history_events(History *history, const json_t *pod, ClusterDone done, void *data) {
    Query query = {KIND_EVENT, object_namespace(pod), .owner_uid = object_uid(pod)};
    history->cluster->list(history->cluster, &query, done, data);
}

History *history_new(Database *database, Cluster *cluster, GError **error) {
    g_autofree char *folder = home_path("logs", NULL);
    g_autofree char *usage = home_path("usage", NULL);
    if (!folder_make(folder, error))
        return NULL;
    /* A server on a full disk must still start, so that jobs can be deleted. */
    folder_make(usage, NULL);
    History *history = g_new(History, 1);
    *history = (History){database, cluster, .unsaved = g_hash_table_new(NULL, NULL)};
    g_hook_list_init(&history->listeners, sizeof(HistoryListener));
    history->listeners.finalize_hook = listener_finalize;
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        if (kind == KIND_POD || kind_owns_pods(kind_get(kind)))
            history->mirrors[kind] =
                mirror_new(cluster, kind, kind == KIND_POD ? on_pod : on_job, history);
    }
    return history;
}
