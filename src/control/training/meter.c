#include "control/training/meter.h"

#include "base/logfile.h"
#include "base/text.h"
#include "control/training/figures.h"
#include "history/growth.h"
#include "history/history.h"

/* Whatever is further back is out of date, and a flood must not hold up the server. */
enum { MOST_LINES = 2000 };

struct Meter {
    void (*changed)(void *data);
    void *data;
    ClusterDone done;
    json_t *figures;
    json_t *pod;
    json_t *record; /* of the attempt that is followed */
    LogReader *reader;
    Growth *growth;
    bool is_mid_line;
};

Meter *meter_new(const json_t *job, void (*changed)(void *data), void *data) {
    Meter *meter = g_new(Meter, 1);
    *meter = (Meter){changed, data, .figures = json_object()};
    json_object_update(meter->figures, json_at(job, "status.training"));
    return meter;
}

static void let_go(Meter *meter) {
    g_clear_pointer(&meter->growth, growth_stop);
    g_clear_pointer(&meter->reader, log_reader_free);
    g_clear_pointer(&meter->record, json_decref);
    g_clear_pointer(&meter->pod, json_decref);
    meter->is_mid_line = false;
}

void meter_free(Meter *meter) {
    let_go(meter);
    json_decref(meter->figures);
    g_free(meter);
}

/* False if there is more. */
static bool read_some(Meter *meter) {
    const LogRecord *record;
    for (int count = 0; (record = log_reader_peek(meter->reader)); count++) {
        if (count > 2 * MOST_LINES)
            return false;
        g_autofree char *line = g_strndup(record->text, record->length);
        if (!meter->is_mid_line)
            figures_read_line(meter->figures, line);
        meter->is_mid_line = !record->ends_line;
        log_reader_advance(meter->reader);
    }
    return true;
}

static void read_news(void *data) {
    Meter *meter = data;
    json_auto_t *before = json_copy(meter->figures);
    if (!read_some(meter)) {
        log_reader_seek_tail(meter->reader, MOST_LINES);
        meter->is_mid_line = false;
        read_some(meter);
    }
    if (!json_equal(before, meter->figures))
        meter->changed(meter->data);
}

/* A log that cannot be had must not hold up its job. */
static void on_log_saved(json_t *unused, const GError *ignored, void *data) {
    Meter *meter = data;
    g_autofree char *path = history_log_path(meter->record);
    g_clear_pointer(&meter->growth, growth_stop);
    if (!attempt_has_ended(meter->record))
        meter->growth = growth_watch(path, read_news, meter);
    read_news(meter);
    meter->done(meter->figures, NULL, meter->data);
}

/* A new reference to the record of the master's main container, or NULL if that has not started. */
static json_t *find_master(const json_t *children, json_t **pod) {
    EACH_ITEM(child, children) {
        if (!text_is(object_label(child, LABEL_REPLICA_TYPE), "master"))
            continue;
        json_auto_t *records = attempts_of_pod(child);
        EACH_ITEM(record, records) {
            *pod = child;
            if (json_true_at(record, "main"))
                return json_incref(record);
        }
    }
    return NULL;
}

bool meter_catch_up(Meter *meter, Cluster *cluster, const json_t *children, ClusterDone done) {
    json_t *pod = NULL;
    json_auto_t *record = find_master(children, &pod);
    bool is_same = json_same(json_at(record, "id"), json_at(meter->record, "id"));
    if (!is_same)
        let_go(meter);
    if (!record || (is_same && attempt_has_ended(record) == attempt_has_ended(meter->record)))
        return false;
    if (!is_same) {
        g_autofree char *path = history_log_path(record);
        meter->reader = log_reader_new(path);
        json_put(meter->figures, "error", NULL);
    }
    json_decref(meter->record);
    json_decref(meter->pod);
    meter->record = json_incref(record);
    meter->pod = json_incref(pod);
    meter->done = done;
    g_autofree char *path = history_log_path(record);
    cluster->save_log(cluster,
                      (AttemptRef){pod, json_string_at(record, "container"),
                                   json_integer_or(record, "number", 0)},
                      path, on_log_saved, meter);
    return true;
}

const json_t *meter_figures(const Meter *meter) {
    return meter ? meter->figures : NULL;
}
