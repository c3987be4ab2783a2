/* A pod's `log`, as Kubernetes serves it: one attempt of one container, as plain text. */
#include "base/text.h"
#include "model/pod.h"
#include "server/call.h"
#include "server/log_merge.h"

enum { BATCH_BYTES = 65536 };

typedef struct {
    Call *call;
    char *id;
    LogMerge *merge;
    HistoryListener *listener;
    gint64 tail_lines;
    gint64 bytes_left;
    Micros since;
    bool timestamps;
    bool is_mid_line;
    bool is_whole; /* nothing more will be written */
} PodLog;

static void pod_log_free(void *data) {
    PodLog *log = data;
    if (log->listener)
        history_unlisten(log->call->server->services.history, log->listener);
    g_clear_pointer(&log->merge, log_merge_free);
    g_free(log->id);
    g_free(log);
}

static void on_drained(void *data) {
    Call *call = data;
    PodLog *log = call->state;
    GString *buffer = stream_buffer(call->request);
    size_t start = buffer->len;
    const LogRecord *record = NULL;
    while (buffer->len - start < BATCH_BYTES && (record = log_merge_next(log->merge).record)) {
        if (record->time < log->since)
            continue;
        if (log->timestamps && !log->is_mid_line) {
            json_auto_t *time = time_json_precise(record->time);
            g_string_append_printf(buffer, "%s ", json_string_value(time));
        }
        g_string_append_len(buffer, record->text, (gssize)record->length);
        if (record->ends_line)
            g_string_append_c(buffer, '\n');
        log->is_mid_line = !record->ends_line;
    }
    g_string_truncate(buffer, start + MIN(buffer->len - start, (size_t)log->bytes_left));
    log->bytes_left -= (gint64)(buffer->len - start);
    if (!log->bytes_left || (!record && log->is_whole))
        stream_end(call->request);
}

static void wake(void *data) {
    stream_buffer(((PodLog *)data)->call->request);
}

static void on_attempt(json_t *record, void *data) {
    PodLog *log = data;
    if (record && !(json_is_at(record, "id", log->id) && attempt_has_ended(record)))
        return;
    log->is_whole = true;
    log_merge_close(log->merge);
    wake(log);
}

static void on_gathered(json_t *gathered, const GError *error, void *data) {
    static const StreamHooks HOOKS = {.drained = on_drained};
    PodLog *log = data;
    Call *call = log->call;
    const json_t *record = json_find(json_at(gathered, "attempts"), "id", log->id);
    const json_t *pod = json_array_get(json_at(gathered, "pods"), 0);
    if (call_failed(call, error))
        return;
    if (!record || !pod) {
        call_refuse(call, WHERRY_ERROR_NOT_FOUND, "pods \"%s\" not found", call->name);
        return;
    }
    log->is_whole = !call_flag(call, "follow") || attempt_has_ended(record);
    log->merge = log_merge_new(log->is_whole ? NULL : wake, log);
    log_merge_add(log->merge, record, log->tail_lines);
    if (!log->is_whole)
        log->listener = history_listen(call->server->services.history, pod, on_attempt, log);
    reply_stream(call->request, "text/plain", &HOOKS);
}

static void on_pod_read(json_t *pod, const GError *error, void *data) {
    PodLog *log = data;
    Call *call = log->call;
    if (call_failed(call, error))
        return;
    const char *container = request_parameter(call->request, "container");
    container = container ? container : pod_main_container(pod);
    const json_t *status = pod_container_status(pod, container);
    bool waits = !status || json_at(status, "state.waiting");
    bool has_previous = json_at(status, "lastState.terminated") != NULL;
    bool wants_previous = call_flag(call, "previous");
    if (!pod_container(pod, container)) {
        call_refuse(call, WHERRY_ERROR_BAD_REQUEST, "container %.80s is not valid for pod %s",
                    container, call->name);
    } else if (wants_previous && !has_previous) {
        call_refuse(call, WHERRY_ERROR_BAD_REQUEST,
                    "previous terminated container \"%s\" in pod \"%s\" not found", container,
                    call->name);
    } else if (waits && !has_previous) {
        call_refuse(
            call, WHERRY_ERROR_BAD_REQUEST,
            "container \"%s\" in pod \"%s\" is waiting to start; `wherry why pod/%s` says why",
            container, call->name, call->name);
    } else {
        gint64 number = json_integer_or(status, "restartCount", 0) - (wants_previous && !waits);
        log->id = attempt_id((AttemptRef){pod, container, number});
        history_gather(call->server->services.history, pod, on_gathered, log);
    }
}

void serve_pod_log(Call *call) {
    PodLog *log = call->state = g_new(PodLog, 1);
    call->release = pod_log_free;
    *log = (PodLog){
        .call = call,
        .tail_lines = -1,
        .bytes_left = G_MAXINT64,
        .since = time_parse(request_parameter(call->request, "sinceTime")),
        .timestamps = call_flag(call, "timestamps"),
    };
    gint64 seconds = 0;
    if (!call_number(call, "tailLines", &log->tail_lines) ||
        !call_number(call, "limitBytes", &log->bytes_left) ||
        !call_number(call, "sinceSeconds", &seconds))
        return;
    if (seconds)
        log->since = g_get_real_time() - MIN(seconds, G_MAXINT32) * SECOND;
    call->cluster->get(call->cluster, call_ref(call), on_pod_read, log);
}
