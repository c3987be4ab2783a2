#include "control/diagnosis/diagnose.h"

#include "base/text.h"
#include "control/diagnosis/advice.h"
#include "control/diagnosis/elastic_advice.h"
#include "control/diagnosis/traceback.h"
#include "control/diagnosis/wait.h"
#include "history/attempts.h"
#include "model/job.h"
#include "model/pod.h"

enum { MOST_SUSPECTS = 200, MOST_NAMED = 3 };

static bool is_pod(const json_t *subject) {
    return json_is_at(subject, "kind", "Pod");
}

static bool is_elastic(const json_t *subject) {
    return json_is_at(subject, "kind", kind_get(KIND_ELASTIC_JOB)->name);
}

static bool backs_off(const json_t *pod) {
    static const char *const LISTS[] = {"status.initContainerStatuses", "status.containerStatuses"};
    return json_find(json_at(pod, LISTS[0]), "state.waiting.reason", "CrashLoopBackOff") ||
           json_find(json_at(pod, LISTS[1]), "state.waiting.reason", "CrashLoopBackOff");
}

/* A pod's status, as if it were a job's progress. */
static json_t *progress_of_pod(const json_t *pod) {
    Wait wait = pod_is_finished(pod) ? (Wait){0} : pod_wait(pod, object_name(pod), true);
    g_autofree char *message = wait.message;
    if (message)
        return json_pack("{s:s, s:s, s:s}", "state", wait.is_for_ever ? "Unschedulable" : "Queued",
                         "reason", wait.reason, "message", message);
    return json_pack("{s:s, s:O*, s:O*}", "state",
                     !pod_is_finished(pod) && backs_off(pod) ? "Restarting" : pod_phase(pod),
                     "reason", json_at(pod, "status.reason"), "message",
                     json_at(pod, "status.message"));
}

static json_t *progress_of(const json_t *subject) {
    json_t *progress = json_at(subject, "status.progress");
    return is_pod(subject) ? progress_of_pod(subject)
           : progress      ? json_incref(progress)
                           : json_pack("{s:s}", "state", "Created");
}

json_t *diagnosis_suspects(const json_t *subject, const json_t *attempts) {
    json_auto_t *progress = progress_of(subject);
    gint64 wanted =
        json_integer_or(progress, "attempt", 0) - json_is_at(progress, "reason", "GroupRestart");
    json_auto_t *latest = json_object();
    EACH_ITEM(record, attempts) {
        g_autofree char *label = attempt_label(record);
        bool replaces = !json_true_at(record, "stopped") || !json_object_get(latest, label);
        if (attempt_has_ended(record) && replaces &&
            (is_pod(subject) || json_integer_or(record, "attempt", 0) == wanted))
            json_object_set(latest, label, record);
    }
    json_t *suspects = json_array();
    for (int stopped = 0; stopped <= 1; stopped++) {
        EACH_FIELD(label, record, latest) {
            bool is_culprit =
                json_is_at(record, "replica", json_string_or(progress, "culprit", ""));
            if (json_true_at(record, "stopped") == stopped &&
                (stopped || json_integer_or(record, "exitCode", 0) != 0) &&
                (is_culprit || json_array_size(suspects) < MOST_SUSPECTS))
                json_array_append_new(suspects, json_copy(record));
        }
    }
    return suspects;
}

typedef struct {
    const json_t *record;
    Failure failure;
} Case;

static void case_clear(void *data) {
    failure_clear(&((Case *)data)->failure);
}

/* A replica can raise an exception and then hang on its way out, until it is stopped. */
static Failure read_stopped(const json_t *record) {
    const char *log = json_string_or(record, "logEnd", "");
    g_auto(Traceback) traceback = traceback_find(log);
    if (!traceback.exception || traceback.lost_peer || strstr(traceback.exception, "Signal") ||
        strstr(traceback.exception, "KeyboardInterrupt"))
        return (Failure){0};
    json_auto_t *as_raised =
        json_pack("{s:i, s:O}", "exitCode", 1, "finishedAt", json_at(record, "finishedAt"));
    return failure_read(as_raised, log, false);
}

static GArray *read_cases(const json_t *suspects, bool has_peers) {
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(Case));
    g_array_set_clear_func(cases, case_clear);
    bool has_own_failure = false;
    bool has_lost_peer = false;
    EACH_ITEM(record, suspects) {
        Case next = {record};
        if (!json_true_at(record, "stopped"))
            next.failure = failure_read(record, json_string_or(record, "logEnd", ""), has_peers);
        else if (has_lost_peer && !has_own_failure)
            next.failure = read_stopped(record);
        if (next.failure.cause == CAUSE_NONE)
            continue;
        has_lost_peer |= next.failure.cause == CAUSE_LOST_PEER;
        has_own_failure |= next.failure.cause != CAUSE_LOST_PEER;
        g_array_append_val(cases, next);
    }
    return cases;
}

/* The controller's own choice stands unless the logs show it to be a victim: it knew which
 * failures the job's policy forgives, and which containers are only sidecars. */
static const Case *find_culprit(const GArray *cases, const char *blamed) {
    const Case *earliest = NULL;
    const Case *named = NULL;
    for (guint i = 0; i < cases->len; i++) {
        const Case *each = &g_array_index(cases, Case, i);
        if (!earliest || failure_precedes(&each->failure, &earliest->failure))
            earliest = each;
        if (blamed && json_is_at(each->record, "replica", blamed) &&
            each->failure.cause != CAUSE_LOST_PEER &&
            (!named || json_true_at(each->record, "main")))
            named = each;
    }
    return named ? named : earliest;
}

G_GNUC_PRINTF(2, 3) static void add_note(json_t *why, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(json_at(why, "notes"), json_text(note));
}

/* "worker-0, worker-2 and 5 more", or NULL. */
static char *name_others(const GArray *cases, const Case *culprit, bool victims) {
    GString *names = g_string_new(NULL);
    int count = 0;
    for (guint i = 0; i < cases->len; i++) {
        const Case *each = &g_array_index(cases, Case, i);
        if (each == culprit || (each->failure.cause == CAUSE_LOST_PEER) != victims ||
            ++count > MOST_NAMED)
            continue;
        g_autofree char *label = attempt_label(each->record);
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", label);
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %d more", count - MOST_NAMED);
    return g_string_free(names, count == 0);
}

static void explain_failure(json_t *why, const json_t *subject, const json_t *progress,
                            const json_t *suspects) {
    /* Those of an ElasticJob outlive each other, so an old failure is no cause of a later one. */
    bool has_peers = json_integer_or(progress, "replicas", 1) > 1 && !is_elastic(subject);
    g_autoptr(GArray) cases = read_cases(suspects, has_peers);
    const char *blamed = json_string_at(progress, "culprit");
    const Case *culprit = find_culprit(cases, blamed);
    if (!culprit && strstr(json_string_or(progress, "message", ""), "exited with code 0")) {
        json_put(why, "cause", json_string("ExitCode"));
        json_put(why, "fix",
                 json_string("Write `restartPolicy: OnFailure`: under Always, a replica "
                             "that has succeeded starts again."));
        return;
    }
    if (!culprit) {
        json_put(why, "cause", json_string("Lost"));
        json_put(why, "replica", json_text(blamed));
        json_put(why, "fix", json_string("See who deleted or ended its pod, and run it again."));
        return;
    }
    advise_on_failure(why, &culprit->failure, culprit->record, object_name(subject));
    g_autofree char *victims = name_others(cases, culprit, true);
    g_autofree char *others = name_others(cases, culprit, false);
    if (victims && culprit->failure.cause != CAUSE_LOST_PEER)
        add_note(why, "%s failed only on losing %s.", victims, json_string_at(why, "replica"));
    if (others && !is_elastic(subject))
        add_note(why, "%s failed too.", others);
}

json_t *diagnose(const json_t *subject, const json_t *suspects, const json_t *pending_pod) {
    json_auto_t *progress = progress_of(subject);
    /* Another operator's status says nothing of why its pods wait. */
    json_auto_t *of_pod = pending_pod && job_is_external(subject) && !job_is_finished(subject)
                              ? progress_of_pod(pending_pod)
                              : NULL;
    if (json_at(of_pod, "message")) {
        json_decref(progress);
        progress = json_incref(of_pod);
    }
    const char *name = object_name(subject);
    const char *state = json_string_at(progress, "state");
    const char *reason = json_string_at(progress, "reason");
    const char *message = json_string_at(progress, "message");
    int retries = (int)json_integer_or(progress, "retries", 0);
    json_t *why = json_pack("{s:s, s:o, s:[], s:[]}", "state", state, "summary",
                            message ? json_textf("%s.", message)
                                    : json_textf("%s is in the state %s.", name, state),
                            "evidence", "notes");
    if (text_is(state, "Queued") || text_is(state, "Unschedulable")) {
        advise_on_wait(why, name, reason, message ? message : "");
    } else if (text_is(reason, "DeadlineExceeded")) {
        json_put(why, "cause", json_string(reason));
        json_put(why, "summary", json_textf("%s was stopped: %s.", name, message));
        json_put(why, "fix", json_string("Raise activeDeadlineSeconds, or remove it."));
    } else if (text_is(state, "Failed") || text_is(state, "Restarting")) {
        /* A pod that was taken away may leave no failure: it may have exited 0, or not yet. */
        if (text_is(state, "Failed") || !advise_on_restart(why, message))
            explain_failure(why, subject, progress, suspects);
    } else if (text_is(state, "Suspended") && object_label(subject, LABEL_KUEUE_QUEUE)) {
        g_autofree char *queue = g_strconcat("its label names the queue ",
                                             object_label(subject, LABEL_KUEUE_QUEUE), NULL);
        advise_on_wait(why, name, "KueueLabel", queue);
    } else if (text_is(state, "Suspended")) {
        add_note(why, "`wherry resume %s` carries on.", name);
    }
    if (text_is(state, "Failed") && !json_at(why, "exitCode"))
        json_put(why, "exitCode", json_integer(1));
    if (text_is(state, "Restarting")) {
        json_put(why, "fix", NULL);
        json_put(why, "exitCode", NULL);
    }
    if (is_elastic(subject))
        advise_on_elastic_job(why, subject, suspects);
    if (text_is(reason, "BackoffLimitExceeded") && retries)
        add_note(why, "It was retried %d time%s, which is its limit.", retries,
                 text_plural(retries));
    else if (retries)
        add_note(why, "Retries used: %d.", retries);
    if (job_is_external(subject) && !json_is_at(subject, "kind", "Job"))
        add_note(why, json_at(subject, "status.conditions") || pending_pod
                          ? "Another operator runs this job."
                          : "Another operator runs this job, and has yet to say anything of it.");
    EACH_ITEM(replica, json_at(progress, "tolerated")) {
        add_note(why, "%s failed, which does not fail this job.", json_string_value(replica));
    }
    return why;
}
