#include "control/training/outcome.h"

#include <signal.h>

#include "base/text.h"
#include "control/training/waiting.h"
#include "model/job.h"

/* How long a replica that only lost a peer waits for that peer to show what happened to it. */
#define CULPRIT_WAIT (10 * SECOND)
#define FIRST_RETRY_DELAY (250 * MILLISECOND)
#define LONGEST_RETRY_DELAY (300 * SECOND)

typedef struct {
    const Training *training;
    const Observation *observation;
    json_t *progress;
    Micros now;
    Micros wake;
} Pass;

static void wake_at(Pass *pass, Micros time) {
    pass->wake = pass->wake ? MIN(pass->wake, time) : time;
}

static bool state_is(const Pass *pass, const char *state) {
    return json_is_at(pass->progress, "state", state);
}

static gint64 number(const Pass *pass, const char *note) {
    return json_integer_or(pass->progress, note, 0);
}

G_GNUC_PRINTF(4, 5)
static void enter(Pass *pass, const char *state, const char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_put(pass->progress, "state", json_string(state));
    json_put(pass->progress, "reason", json_text(reason));
    json_put(pass->progress, "message", json_text(message));
    if (text_is(state, "Succeeded") || text_is(state, "Failed"))
        json_put(pass->progress, "completionTime", time_json_precise(pass->now));
}

static gint64 count_retries(const Pass *pass) {
    gint64 retries = number(pass, "spent");
    EACH_OBSERVED(seen, pass->observation) {
        retries += seen->restarts;
    }
    return retries;
}

static bool is_retried_code(Dialect dialect, const Failure *failure) {
    gint64 code = failure->exit_code;
    if (dialect <= DIALECT_V1ALPHA1)
        return code >= 128 && failure->cause != CAUSE_OUT_OF_MEMORY;
    if (dialect <= DIALECT_V1_FLAT)
        return code == 128 + SIGINT || code == 128 + SIGKILL || code == 128 + SIGUSR1 ||
               code == 128 + SIGTERM;
    return code >= 128 || code == 0;
}

static bool restarts_group(const Training *training, const Observed *seen) {
    return training->together == TOGETHER_ALWAYS ||
           (training->together == TOGETHER_IF_LOST &&
            (seen->was_preempted || failure_is_from_outside(&seen->failure)));
}

static bool is_retried(const Training *training, const Observed *seen) {
    Restart restart = seen->replica->role->restart;
    if (seen->was_preempted || (training->together && failure_is_from_outside(&seen->failure)))
        return true;
    if (restart == RESTART_NEVER || seen->failure.could_not_start)
        return false;
    return restart != RESTART_EXIT_CODE || is_retried_code(training->dialect, &seen->failure);
}

static bool is_tolerated(const Training *training, const Observed *seen) {
    return seen->state == REPLICA_FAILED && seen->replica->role->may_fail &&
           !is_retried(training, seen);
}

static bool is_trouble(const Training *training, const Observed *seen) {
    return seen->state == REPLICA_FAILED && !is_tolerated(training, seen);
}

static bool is_fatal(const Training *training, const Observed *seen) {
    return is_trouble(training, seen) && !is_retried(training, seen);
}

static bool was_restarted(const Training *training, const Observed *seen) {
    return seen->restarts > 0 && seen->failure.cause != CAUSE_NONE;
}

static bool is_backing_off(const Training *training, const Observed *seen) {
    return seen->is_backing_off;
}

static const Observed *most_to_blame(const Pass *pass,
                                     bool (*counts)(const Training *, const Observed *)) {
    const Observed *culprit = NULL;
    EACH_OBSERVED(seen, pass->observation) {
        if (counts(pass->training, seen) &&
            (!culprit || failure_precedes(&seen->failure, &culprit->failure)))
            culprit = seen;
    }
    return culprit;
}

static void fail_for(Pass *pass, const Observed *culprit, bool out_of_retries) {
    g_autofree char *what = failure_describe(&culprit->failure);
    gint64 limit = pass->training->backoff_limit;
    json_put(pass->progress, "culprit", json_string(culprit->replica->label));
    if (out_of_retries) {
        enter(pass, "Failed", "BackoffLimitExceeded",
              "%s %s, and the job has reached its backoff limit of %" G_GINT64_FORMAT,
              culprit->replica->label, what, limit);
        json_put(pass->progress, "retries", json_integer(limit));
    } else {
        enter(pass, "Failed", "ReplicaFailed", "%s %s", culprit->replica->label, what);
    }
}

static bool is_over_limit(const Pass *pass, gint64 retries) {
    return pass->training->backoff_limit >= 0 && retries > pass->training->backoff_limit;
}

/* `at` becomes the time of the deciding success, as far as that is known. */
static bool has_succeeded(const Pass *pass, Micros *at) {
    bool all = true, any = false, any_worker = false, work_is_left = false;
    EACH_OBSERVED(seen, pass->observation) {
        bool succeeded = seen->state == REPLICA_SUCCEEDED;
        if (seen->replica->decides) {
            bool decided_it =
                pass->training->one_success_suffices ? seen->ended < *at : seen->ended > *at;
            if (succeeded && (!any || decided_it))
                *at = seen->ended;
            all &= succeeded;
            any |= succeeded;
        }
        if (!seen->replica->role->serves || seen->replica->decides) {
            any_worker |= succeeded;
            work_is_left |= !succeeded && !is_tolerated(pass->training, seen);
        }
    }
    return (any && (all || pass->training->one_success_suffices)) || (any_worker && !work_is_left);
}

static bool settle_success(Pass *pass) {
    Micros at = 0;
    if (!has_succeeded(pass, &at))
        return false;
    /* After a restart of the server, both may come to light at once. */
    const Observed *fatal = most_to_blame(pass, is_fatal);
    if (fatal && fatal->failure.cause != CAUSE_LOST_PEER && fatal->failure.time < at)
        return false;
    enter(pass, "Succeeded", "Succeeded", "%s succeeded", object_name(pass->training->job));
    return true;
}

static void spend_retry(Pass *pass, gint64 count) {
    gint64 spent = number(pass, "spent") + count;
    json_put(pass->progress, "spent", json_integer(spent));
    if (count)
        json_put(pass->progress, "notBefore",
                 time_json_precise(pass->now +
                                   backoff(FIRST_RETRY_DELAY, LONGEST_RETRY_DELAY, spent - 1)));
}

/* Every present pod becomes one of an earlier attempt. */
static void begin_attempt(Pass *pass) {
    json_put(pass->progress, "spent", json_integer(count_retries(pass)));
    json_put(pass->progress, "attempt", json_integer(number(pass, "attempt") + 1));
    json_put(pass->progress, "started", NULL);
    if (pass->training->dialect != DIALECT_BATCH)
        json_put(pass->progress, "completed", NULL);
}

static void restart_group(Pass *pass, const Observed *culprit, bool is_free) {
    g_autofree char *what = failure_describe(&culprit->failure);
    if (!is_free && is_over_limit(pass, count_retries(pass) + 1)) {
        fail_for(pass, culprit, true);
        return;
    }
    begin_attempt(pass);
    spend_retry(pass, !is_free);
    json_put(pass->progress, "retries", json_integer(number(pass, "spent")));
    enter(pass, "Restarting", "GroupRestart", "%s %s, so the job starts again",
          culprit->replica->label, what);
}

static void replace_failed(Pass *pass, const Observed *culprit) {
    gint64 cost = 0, restarts = 0;
    json_auto_t *uids = json_array();
    EACH_OBSERVED(seen, pass->observation) {
        if (!is_trouble(pass->training, seen))
            continue;
        cost += !seen->was_preempted;
        restarts += seen->restarts;
        json_array_append_new(uids, json_string(object_uid(seen->pod)));
    }
    gint64 retries = count_retries(pass) + cost;
    if (is_over_limit(pass, retries)) {
        fail_for(pass, culprit, true);
        return;
    }
    spend_retry(pass, cost + restarts);
    json_put(pass->progress, "retries", json_integer(retries));
    json_array_extend(json_edit_array(pass->progress, "replaced"), uids);
    g_autofree char *what = failure_describe(&culprit->failure);
    enter(pass, "Restarting", "ReplicaRestart", "%s %s, so it starts again",
          culprit->replica->label, what);
}

static bool any_is(const Pass *pass, ReplicaState state) {
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->state == state)
            return true;
    }
    return false;
}

/* In a job that restarts as one, a pod that someone deleted takes the others with it. */
static bool settle_losses(Pass *pass) {
    if (!pass->training->together)
        return false;
    bool was_resized = number(pass, "replicas") != pass->observation->count;
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->state != REPLICA_LOST &&
            (seen->state != REPLICA_MISSING || !json_true_at(pass->progress, "started")))
            continue;
        json_auto_t *disruption = pod_disruption(seen->pod);
        g_auto(Failure) failure = disruption ? failure_of_pod(seen->pod) : (Failure){CAUSE_LOST};
        Observed lost = {seen->replica, .failure = failure};
        restart_group(pass, &lost, seen->was_preempted || was_resized);
        return true;
    }
    return false;
}

static bool settle_failures(Pass *pass) {
    const Training *training = pass->training;
    const Observed *culprit = most_to_blame(pass, is_trouble);
    if (!culprit)
        return false;
    const Observed *fatal = most_to_blame(pass, is_fatal);
    Micros patience = culprit->failure.time + CULPRIT_WAIT;
    if (culprit->failure.cause == CAUSE_LOST_PEER && (fatal || training->together) &&
        any_is(pass, REPLICA_RUNNING) && pass->now < patience)
        wake_at(pass, patience);
    else if (is_retried(training, culprit) && restarts_group(training, culprit))
        restart_group(pass, culprit, culprit->was_preempted);
    else if (fatal)
        fail_for(pass, fatal->failure.cause == CAUSE_LOST_PEER ? culprit : fatal, false);
    else
        replace_failed(pass, culprit);
    return true;
}

static bool settle_limits(Pass *pass) {
    const Observed *restarted = most_to_blame(pass, is_backing_off);
    restarted = restarted ? restarted : most_to_blame(pass, was_restarted);
    if (restarted && is_over_limit(pass, count_retries(pass))) {
        fail_for(pass, restarted, true);
        return true;
    }
    const json_t *seconds = job_policy(pass->training->job, "activeDeadlineSeconds");
    Micros start = time_at(pass->progress, "startTime");
    if (!seconds || !start)
        return false;
    Micros deadline = start + MIN(json_integer_value(seconds), G_MAXINT32) * SECOND;
    if (pass->now < deadline) {
        wake_at(pass, deadline);
        return false;
    }
    enter(pass, "Failed", "DeadlineExceeded",
          "it ran for longer than its activeDeadlineSeconds, %" JSON_INTEGER_FORMAT,
          json_integer_value(seconds));
    return true;
}

/* Replicas that may fail have all done so, and nothing is left that could succeed. */
static bool settle_dead_end(Pass *pass) {
    const Observed *culprit = most_to_blame(pass, is_tolerated);
    EACH_OBSERVED(seen, pass->observation) {
        if ((!seen->replica->role->serves || seen->replica->decides) &&
            !is_tolerated(pass->training, seen))
            return false;
    }
    if (culprit)
        fail_for(pass, culprit, false);
    return culprit != NULL;
}

static bool report_waiting(Pass *pass, bool is_running) {
    Wait wait = find_wait(pass->observation, is_running, pass->now);
    g_autofree char *message = wait.message;
    if (wait.look_again)
        wake_at(pass, wait.look_again);
    if (message)
        enter(pass, wait.is_for_ever ? "Unschedulable" : "Queued", wait.reason, "%s", message);
    else if (state_is(pass, "Queued") || state_is(pass, "Unschedulable"))
        enter(pass, "Created", "Starting", "%s is starting", object_name(pass->training->job));
    return message != NULL;
}

/* A queue takes its room back from a whole group at once. */
static bool settle_eviction(Pass *pass) {
    const json_t *status = json_at(pass->observation->group, "status");
    if (!json_is_at(status, "reason", "Evicted") ||
        !(any_is(pass, REPLICA_RUNNING) || any_is(pass, REPLICA_PENDING)))
        return false;
    begin_attempt(pass);
    enter(pass, "Queued", "Evicted", "%s", json_string_or(status, "message", ""));
    return true;
}

static void report_activity(Pass *pass) {
    bool is_running = false;
    EACH_OBSERVED(seen, pass->observation) {
        is_running |= seen->replica->decides && seen->state == REPLICA_RUNNING;
    }
    const Observed *backing_off = most_to_blame(pass, is_backing_off);
    if (backing_off) {
        g_autofree char *what = failure_describe(&backing_off->failure);
        enter(pass, "Restarting", "ContainerRestart", "%s %s, so it starts again",
              backing_off->replica->label, what);
        return;
    }
    bool is_whole = true;
    gint64 placed = 0;
    EACH_OBSERVED(seen, pass->observation) {
        is_whole &= !replica_is_on_its_way(pass->training, seen);
        placed += seen->state >= REPLICA_SUCCEEDED || json_at(seen->pod, "spec.nodeName");
    }
    if (!report_waiting(pass, is_running && placed >= pass->training->least_members) &&
        is_running && (is_whole || !state_is(pass, "Restarting")))
        enter(pass, "Running", "Running", "%s is running", object_name(pass->training->job));
}

static void take_notes(Pass *pass) {
    json_t *completed = json_array();
    json_t *replaced = json_array();
    bool all_exist = true;
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->state == REPLICA_SUCCEEDED)
            json_array_append_new(completed, json_string(seen->replica->label));
        if (seen->state == REPLICA_LEAVING &&
            json_has_string(json_at(pass->progress, "replaced"), object_uid(seen->pod)))
            json_array_append_new(replaced, json_string(object_uid(seen->pod)));
        all_exist &= seen->state > REPLICA_LOST;
    }
    json_put(pass->progress, "completed", completed);
    json_put(pass->progress, "replaced", replaced);
    json_put(pass->progress, "retries", json_integer(count_retries(pass)));
    /* A pod that is replaced by itself is missing for a while, and that is no loss. */
    if (pass->training->together && (all_exist || json_array_size(replaced)))
        json_put(pass->progress, "started", all_exist ? json_true() : NULL);
}

static bool settle_suspension(Pass *pass) {
    const char *name = object_name(pass->training->job);
    if (!json_is_true(job_policy(pass->training->job, "suspend"))) {
        if (state_is(pass, "Suspended"))
            enter(pass, "Created", "Resumed", "%s is resumed", name);
        if (!json_at(pass->progress, "startTime"))
            json_put(pass->progress, "startTime", time_json_precise(pass->now));
        return false;
    }
    if (json_at(pass->progress, "startTime"))
        begin_attempt(pass);
    json_put(pass->progress, "startTime", NULL);
    json_put(pass->progress, "notBefore", NULL);
    enter(pass, "Suspended", "Suspended", "%s is suspended", name);
    return true;
}

Micros outcome_advance(const Training *training, const Observation *observation, json_t *progress,
                       Micros now) {
    Pass *pass = &(Pass){training, observation, progress, now};
    if (!json_at(progress, "state")) {
        enter(pass, "Created", "Created", "%s is created", object_name(training->job));
        json_put(progress, "attempt", json_integer(0));
    }
    take_notes(pass);
    if (!settle_success(pass) && !settle_suspension(pass) && !settle_limits(pass) &&
        !settle_eviction(pass) && !settle_losses(pass) && !settle_failures(pass) &&
        !settle_dead_end(pass))
        report_activity(pass);
    json_put(progress, "replicas", json_integer(observation->count));
    static const char *const LISTS[] = {"completed", "replaced"};
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        if (!json_array_size(json_at(progress, LISTS[i])))
            json_put(progress, LISTS[i], NULL);
    }
    return pass->wake;
}
