#include "server/log_merge.h"

#include <sys/stat.h>

#include "history/growth.h"
#include "history/history.h"

typedef struct {
    LogMerge *merge;
    char *id;
    char *label;
    LogReader *reader;
    Growth *growth;        /* NULL once it cannot grow */
    gint64 size;           /* how far it is to be read */
    guint number;          /* which settles ties */
    bool is_ready;         /* it is in `unread` or `waiting` */
    const LogRecord *next; /* while it is in `waiting` */
} Log;

struct LogMerge {
    void (*grew)(void *data);
    void *data;
    GHashTable *logs;   /* by id */
    GQueue unread;      /* logs that may have something to read */
    GSequence *waiting; /* those that have, earliest first: a run may have ten thousand */
};

static void log_free(void *data) {
    Log *log = data;
    g_clear_pointer(&log->growth, growth_stop);
    log_reader_free(log->reader);
    g_free(log->label);
    g_free(log->id);
    g_free(log);
}

LogMerge *log_merge_new(void (*grew)(void *data), void *data) {
    LogMerge *merge = g_new(LogMerge, 1);
    *merge = (LogMerge){grew, data, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, log_free),
                        .waiting = g_sequence_new(NULL)};
    return merge;
}

void log_merge_free(LogMerge *merge) {
    g_hash_table_unref(merge->logs);
    g_queue_clear(&merge->unread);
    g_sequence_free(merge->waiting);
    g_free(merge);
}

static void make_ready(Log *log) {
    if (!log->is_ready)
        g_queue_push_tail(&log->merge->unread, log);
    log->is_ready = true;
}

static void on_growth(void *data) {
    Log *log = data;
    make_ready(log);
    log->merge->grew(log->merge->data);
}

void log_merge_add(LogMerge *merge, const json_t *record, gint64 tail_lines) {
    Log *log = g_hash_table_lookup(merge->logs, json_string_at(record, "id"));
    if (!log) {
        g_autofree char *path = history_log_path(record);
        log = g_new(Log, 1);
        *log = (Log){merge, g_strdup(json_string_at(record, "id")), attempt_label(record),
                     log_reader_new(path), .number = g_hash_table_size(merge->logs)};
        g_hash_table_insert(merge->logs, log->id, log);
        if (merge->grew && !attempt_has_ended(record))
            log->growth = growth_watch(path, on_growth, log);
        struct stat file;
        log->size = !merge->grew && stat(path, &file) == 0 ? file.st_size : G_MAXINT64;
        if (tail_lines >= 0)
            log_reader_seek_tail(log->reader, tail_lines);
    }
    if (attempt_has_ended(record))
        g_clear_pointer(&log->growth, growth_stop);
    make_ready(log);
}

static void close_log(void *id, void *log, void *unused) {
    g_clear_pointer(&((Log *)log)->growth, growth_stop);
    make_ready(log);
}

void log_merge_close(LogMerge *merge) {
    g_hash_table_foreach(merge->logs, close_log, NULL);
}

static int compare_logs(const void *first, const void *second, void *unused) {
    const Log *a = first, *b = second;
    return a->next->time != b->next->time ? (a->next->time < b->next->time ? -1 : 1)
                                          : (a->number > b->number) - (a->number < b->number);
}

MergedRecord log_merge_next(LogMerge *merge) {
    for (Log *log; (log = g_queue_pop_head(&merge->unread));) {
        log->next = log_reader_peek(log->reader);
        log->is_ready = log->next && log->next->position <= log->size;
        if (log->is_ready)
            g_sequence_insert_sorted(merge->waiting, log, compare_logs, NULL);
    }
    if (g_sequence_is_empty(merge->waiting))
        return (MergedRecord){0};
    GSequenceIter *first = g_sequence_get_begin_iter(merge->waiting);
    Log *earliest = g_sequence_get(first);
    g_sequence_remove(first);
    log_reader_advance(earliest->reader);
    g_queue_push_tail(&merge->unread, earliest);
    return (MergedRecord){earliest->next, earliest->id, earliest->label};
}
