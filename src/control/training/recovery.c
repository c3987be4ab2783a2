#include "control/training/recovery.h"

#include "base/pause.h"
#include "base/text.h"
#include "model/job.h"

/* How often a replica may fail by itself while training gets no further. The master, which says
 * more, fails the job once a task has raised on three workers, so theirs is well above that. */
enum { MOST_VAIN_OF_WORKER = 5, MOST_VAIN_OF_SERVER = 2, MASTER_GAVE_UP = 1 };

#define FIRST_DELAY (250 * MILLISECOND)
#define LONGEST_DELAY (60 * SECOND)
#define HEALTHY_RUN (60 * SECOND)

/* How long a master may outlive a replica that it has told of the job's success. */
#define LONGEST_FAREWELL (10 * SECOND)

/* How far ahead of the server's clock a node's may be, which dates a replica's end. */
#define NODE_SKEW (30 * SECOND)

/* How often a worker may leave its master waiting while training gets no further. */
enum { MOST_VAIN_DEPARTURES = 2 };
#define LEFT_EARLY "exited with 0 before training was done"

static const Observed *master_of(const Pass *pass) {
    return pass->observation->replicas;
}

static json_t *strikes_of(const json_t *progress, const Replica *replica) {
    return json_object_get(json_at(progress, "strikes"), replica->label);
}

static Micros delay_after(json_int_t earlier_strikes) {
    return earlier_strikes > 0 ? backoff(FIRST_DELAY, LONGEST_DELAY, earlier_strikes - 1) : 0;
}

Micros recovery_not_before(const json_t *progress, const Replica *replica, Micros now) {
    const json_t *strikes = strikes_of(progress, replica);
    Micros time = time_at(strikes, "notBefore");
    return pause_lasts(time, delay_after(json_integer_or(strikes, "recent", 0) - 1), now) ? time
                                                                                          : 0;
}

void recovery_reset(json_t *progress) {
    static const char *const NOTES[] = {"strikes", "master", "masterWasLost", "homelessSince"};
    for (size_t i = 0; i < G_N_ELEMENTS(NOTES); i++)
        json_put(progress, NOTES[i], NULL);
}

static void forgive_if_further(Pass *pass) {
    gint64 records = json_integer_or(pass->observation->figures, "records", 0);
    if (records <= json_integer_or(pass->progress, "furthest", 0))
        return;
    json_put(pass->progress, "furthest", json_integer(records));
    json_auto_t *strikes = json_deep_copy(json_at(pass->progress, "strikes"));
    EACH_FIELD(label, entry, strikes) {
        json_object_del(entry, "vain");
    }
    json_put(pass->progress, "strikes", json_incref(strikes));
}

static void mark_replaced(Pass *pass, const Observed *seen) {
    if (seen->pod)
        json_array_append_new(json_edit_array(pass->progress, "replaced"),
                              json_string(object_uid(seen->pod)));
}

static void note_homelessness(Pass *pass) {
    bool is_homeless = false;
    EACH_OBSERVED(seen, pass->observation) {
        is_homeless |= !seen->replica->role->comes_and_goes && !replica_is_placed(seen) &&
                       (seen->state == REPLICA_MISSING || seen->state == REPLICA_PENDING);
    }
    if (!is_homeless || !json_at(pass->progress, "homelessSince"))
        json_put(pass->progress, "homelessSince",
                 is_homeless ? time_json_precise(pass->now) : NULL);
}

/* A master or PS that its node evicted for what it used would be so again, and again. */
static bool is_own_fault(const Observed *seen) {
    if (seen->was_preempted)
        return false;
    return !failure_is_from_outside(&seen->failure) ||
           (seen->failure.cause == CAUSE_EVICTED && !seen->replica->role->comes_and_goes);
}

static gint64 add_strike(Pass *pass, const Observed *seen) {
    const json_t *old = strikes_of(pass->progress, seen->replica);
    bool ran_well = pass->now - time_at(old, "notBefore") >= HEALTHY_RUN;
    json_int_t recent = ran_well ? 0 : json_integer_or(old, "recent", 0);
    json_int_t vain = json_integer_or(old, "vain", 0) + 1;
    json_object_set_new(json_edit_object(pass->progress, "strikes"), seen->replica->label,
                        json_pack("{s:I, s:I, s:o}", "recent", recent + 1, "vain", vain,
                                  "notBefore", time_json_precise(pass->now + delay_after(recent))));
    return vain;
}

/* While there is one, another's failures may be those of its node. */
static bool has_sound_worker(const Pass *pass) {
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->replica->role->comes_and_goes && seen->state == REPLICA_RUNNING &&
            !json_at(strikes_of(pass->progress, seen->replica), "vain"))
            return true;
    }
    return false;
}

static bool could_never_run(const Failure *failure) {
    return failure->could_not_start || failure->cause == CAUSE_MISSING_COMMAND ||
           failure->cause == CAUSE_NOT_PREPARED;
}

/* False if that has failed the job. */
static bool charge(Pass *pass, const Observed *seen) {
    bool is_worker = seen->replica->role->comes_and_goes;
    bool is_dispensable = is_worker && has_sound_worker(pass);
    gint64 spent = json_integer_or(pass->progress, "spent", 0) + 1;
    gint64 vain = add_strike(pass, seen);
    if (could_never_run(&seen->failure) && !is_dispensable) {
        pass_fail_for(pass, seen, false);
    } else if (pass_is_over_limit(pass, spent)) {
        pass_fail_for(pass, seen, true);
    } else if (vain > (is_worker ? MOST_VAIN_OF_WORKER : MOST_VAIN_OF_SERVER) && !is_dispensable) {
        g_autofree char *what = failure_describe(&seen->failure);
        json_put(pass->progress, "culprit", json_string(seen->replica->label));
        pass_enter(pass, "Failed", "CrashLoop",
                   "%s %s, and has failed %d times while training got no further",
                   seen->replica->label, what, (int)vain);
    } else {
        json_put(pass->progress, "spent", json_integer(spent));
        json_put(pass->progress, "retries", json_integer(spent));
        return true;
    }
    return false;
}

static bool all_workers_have_left(const Pass *pass) {
    bool any_has = false;
    EACH_OBSERVED(seen, pass->observation) {
        if (!seen->replica->role->comes_and_goes)
            continue;
        if (seen->state != REPLICA_SUCCEEDED)
            return false;
        any_has = true;
    }
    return any_has;
}

/* False if that has failed the job. */
static bool charge_for_leaving(Pass *pass, const Observed *seen) {
    if (!seen->replica->role->comes_and_goes)
        return true;
    const char *label = seen->replica->label;
    gint64 vain = add_strike(pass, seen);
    json_put(pass->progress, "lastLoss", json_textf("%s " LEFT_EARLY, label));
    if (vain <= MOST_VAIN_DEPARTURES || has_sound_worker(pass))
        return true;
    json_put(pass->progress, "culprit", json_string(label));
    pass_enter(pass, "Failed", "CrashLoop",
               "%s " LEFT_EARLY ", %d times; look for what ends its process, such as os._exit(0) "
               "or a command of its own",
               label, (int)vain);
    return false;
}

/* A new master goes back to a checkpoint, and needs those whom the old one had sent home. One of
 * them may still have been on its way out when the new one started. A master that outlives all its
 * workers has sent none home, and needs them too. False if that has failed the job. */
static bool recall_finished(Pass *pass) {
    const Observed *master = master_of(pass);
    const char *known = json_string_at(pass->progress, "master");
    bool is_there = master->state == REPLICA_PENDING || master->state == REPLICA_RUNNING;
    bool is_lost = known && !(is_there && text_is(known, object_uid(master->pod)));
    json_put(pass->progress, "master", is_there ? json_text(object_uid(master->pod)) : NULL);
    if (is_lost || master->state == REPLICA_FAILED)
        json_put(pass->progress, "masterWasLost", json_true());
    if (!json_true_at(pass->progress, "masterWasLost") && !all_workers_have_left(pass))
        return true;
    json_auto_t *completed = json_array();
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->state != REPLICA_SUCCEEDED)
            continue;
        Micros overdue = seen->ended + LONGEST_FAREWELL;
        bool is_same_master = is_there && !is_lost;
        if (is_same_master && pause_lasts(overdue, LONGEST_FAREWELL + NODE_SKEW, pass->now)) {
            json_array_append_new(completed, json_string(seen->replica->label));
            pass_wake_at(pass, overdue);
            continue;
        }
        if (is_same_master && !charge_for_leaving(pass, seen))
            return false;
        mark_replaced(pass, seen);
    }
    json_put(pass->progress, "completed", json_incref(completed));
    return true;
}

static bool settle_verdict(Pass *pass) {
    const Observed *master = master_of(pass);
    if (master->state != REPLICA_FAILED || master->failure.exit_code != MASTER_GAVE_UP ||
        !is_own_fault(master))
        return false;
    pass_fail_for(pass, master, false);
    const char *said = json_string_at(pass->observation->figures, "error");
    if (said)
        pass_enter(pass, "Failed", REASON_TRAINING_FAILED, "%s", said);
    return true;
}

bool recovery_settle(Pass *pass) {
    if (settle_verdict(pass))
        return true;
    forgive_if_further(pass);
    if (!recall_finished(pass))
        return true;
    note_homelessness(pass);
    bool is_restarting = false;
    EACH_OBSERVED(seen, pass->observation) {
        if (seen->state != REPLICA_FAILED)
            continue;
        if (is_own_fault(seen) && !charge(pass, seen))
            return true;
        mark_replaced(pass, seen);
        g_autofree char *what = failure_describe(&seen->failure);
        json_put(pass->progress, "lastLoss", json_textf("%s %s", seen->replica->label, what));
        if (is_restarting ||
            (seen->replica->role->comes_and_goes && count_working(pass->observation)))
            continue;
        is_restarting = true;
        json_put(pass->progress, "culprit", json_string(seen->replica->label));
        pass_enter(pass, "Restarting", "ReplicaRestart", "%s %s, so it starts again",
                   seen->replica->label, what);
    }
    return is_restarting;
}
