#include "control/diagnosis/why.h"

#include "base/logfile.h"
#include "control/diagnosis/diagnose.h"

/* Room for TensorFlow's longest errors, and for a launcher's summary after them. */
enum { LOG_END_BYTES = 32768 };

typedef struct {
    json_t *subject;
    ClusterDone done;
    void *data;
} Question;

static void on_gathered(json_t *gathered, const GError *error, void *data) {
    g_autofree Question *question = data;
    json_auto_t *subject = question->subject;
    json_auto_t *suspects = diagnosis_suspects(subject, json_at(gathered, "attempts"));
    EACH_ITEM(record, suspects) {
        g_autofree char *path = history_log_path(record);
        g_autofree char *text = log_tail(path, LOG_END_BYTES);
        json_put(record, "logEnd", json_text(text));
    }
    json_auto_t *why = error ? NULL : diagnose(subject, suspects);
    question->done(why, error, question->data);
}

void why_explain(History *history, json_t *subject, ClusterDone done, void *data) {
    Question *question = g_new(Question, 1);
    *question = (Question){json_incref(subject), done, data};
    history_gather(history, subject, on_gathered, question);
}
