#include "control/diagnosis/why.h"

#include "base/logfile.h"
#include "control/diagnosis/diagnose.h"
#include "control/diagnosis/events.h"
#include "model/job.h"

/* Room for TensorFlow's longest errors, and for a launcher's summary after them. */
enum { LOG_END_BYTES = 32768 };

typedef struct {
    History *history;
    json_t *subject;
    ClusterDone done;
    void *data;
    json_t *why;
    json_t *pending_pod;
} Question;

static void answer(Question *question, const GError *error) {
    question->done(question->why, error, question->data);
    json_decref(question->subject);
    json_decref(question->why);
    json_decref(question->pending_pod);
    g_free(question);
}

static void on_events(json_t *list, const GError *error, void *data) {
    Question *question = data;
    if (list)
        explain_by_events(question->why, question->pending_pod, json_at(list, "items"));
    answer(question, NULL);
}

static void on_gathered(json_t *gathered, const GError *error, void *data) {
    Question *question = data;
    json_auto_t *suspects = diagnosis_suspects(question->subject, json_at(gathered, "attempts"));
    EACH_ITEM(record, suspects) {
        g_autofree char *path = history_log_path(record);
        g_autofree char *text = log_tail(path, LOG_END_BYTES);
        json_put(record, "logEnd", json_text(text));
    }
    json_t *pending = json_find(json_at(gathered, "pods"), "status.phase", "Pending");
    question->why = error ? NULL : diagnose(question->subject, suspects, pending);
    question->pending_pod = json_incref(pending);
    if (pending && !job_is_finished(question->subject))
        history_events(question->history, pending, on_events, question);
    else
        answer(question, error);
}

void why_explain(History *history, json_t *subject, ClusterDone done, void *data) {
    Question *question = g_new(Question, 1);
    *question = (Question){history, json_incref(subject), done, data};
    history_gather(history, subject, on_gathered, question);
}
