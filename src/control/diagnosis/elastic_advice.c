#include "control/diagnosis/elastic_advice.h"

#include <string.h>

#include "base/text.h"
#include "control/diagnosis/traceback.h"
#include "model/job.h"
#include "model/object.h"

/* Takes `note`. */
static void add_note(json_t *why, json_t *note) {
    json_array_append_new(json_at(why, "notes"), note);
}

/* Tracebacks before the master's last sentence are of failures that the job outlived. */
static Traceback find_final_traceback(const json_t *suspects) {
    const char *log = "";
    EACH_ITEM(record, suspects) {
        if (json_is_at(record, "replica", "master-0") && json_true_at(record, "main"))
            log = json_string_or(record, "logEnd", "");
    }
    const char *sentence = g_strrstr(log, "\nerror: ");
    return traceback_find(sentence ? sentence : log);
}

static void give_masters_reason(json_t *why, const json_t *job, const json_t *suspects) {
    g_auto(Traceback) traceback = find_final_traceback(suspects);
    const char *sentence = json_string_or(job, "status.progress.message", "");
    json_put(why, "summary",
             json_textf("%s%s", sentence, g_str_has_suffix(sentence, "?") ? "" : "."));
    json_put(why, "evidence", traceback.lines ? json_incref(traceback.lines) : json_array());
    if (!traceback.exception) {
        json_put(why, "cause", json_string(REASON_TRAINING_FAILED));
        json_put(why, "fix", NULL);
    }
}

static void fit_fix_to_flags(json_t *why) {
    const char *replica = json_string_or(why, "replica", "");
    int role = (int)strcspn(replica, "-");
    if (json_is_at(why, "cause", "OutOfMemory") && json_at(why, "fix"))
        json_put(why, "fix",
                 json_textf("Give it more with --%.*s_resource_request and --%.*s_resource_limit "
                            "(resources in a manifest), or use %s.",
                            role, replica, role, replica,
                            g_str_has_prefix(replica, "worker") ? "a smaller --minibatch_size"
                            : g_str_has_prefix(replica, "ps")   ? "more --num_ps_pods"
                                                              : "more --num_minibatches_per_task"));
}

static void note_workers(json_t *why, const json_t *job) {
    const json_t *progress = json_at(job, "status.progress");
    int waiting = (int)json_integer_or(progress, "waiting.workers", 0);
    int wanted = (int)json_integer_or(job, "spec.replicaSpecs.Worker.replicas", 1);
    if (waiting)
        add_note(why,
                 json_textf("%d of its %d workers %s, and will join when %s can: %s.", waiting,
                            wanted, waiting == 1 ? "waits" : "wait", waiting == 1 ? "it" : "they",
                            json_string_or(progress, "waiting.message", "")));
    if (wanted == 0)
        add_note(why, json_textf("It is paused, with no workers; `wherry scale %s --workers N` "
                                 "carries on.",
                                 object_name(job)));
    if (json_at(progress, "lastLoss"))
        add_note(why,
                 json_textf("The last to be replaced: %s.", json_string_at(progress, "lastLoss")));
}

void advise_on_elastic_job(json_t *why, const json_t *job, const json_t *suspects) {
    const json_t *progress = json_at(job, "status.progress");
    if (json_is_at(progress, "reason", REASON_TRAINING_FAILED))
        give_masters_reason(why, job, suspects);
    else if (json_is_at(progress, "reason", "CrashLoop"))
        add_note(why, json_textf("%s.", json_string_or(progress, "message", "")));
    else if (json_is_at(progress, "state", "Running"))
        note_workers(why, job);
    fit_fix_to_flags(why);
}
