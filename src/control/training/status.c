#include "control/training/status.h"

#include "base/text.h"
#include "model/job.h"

typedef struct {
    const Training *training;
    const json_t *progress;
    const char *state;
    json_t *conditions;
    Micros now;
} Conditions;

static void drop(Conditions *list, const char *type) {
    EACH_ITEM(condition, list->conditions) {
        if (json_is_at(condition, "type", type))
            json_array_remove(list->conditions, condition_index);
    }
}

static bool holds(const Conditions *list, const char *type) {
    return json_is_at(json_find(list->conditions, "type", type), "status", "True");
}

/* Kubeflow's operator puts the kind before a reason. */
static json_t *reason_for(const Conditions *list, const char *word) {
    if (list->training->dialect <= DIALECT_V1)
        return json_textf("%s%s", kind_get(list->training->kind)->name, word);
    return json_string(text_is(word, "Failed") ? json_string_or(list->progress, "reason", word)
                                               : word);
}

static json_t *condition_new(const Conditions *list, const char *type, bool status,
                             const char *word, const char *message) {
    json_t *condition = json_pack("{s:s, s:s, s:o, s:s, s:o}", "type", type, "status",
                                  status ? "True" : "False", "reason", reason_for(list, word),
                                  "message", message, "lastTransitionTime", time_json(list->now));
    if (list->training->dialect <= DIALECT_V1)
        json_put(condition, "lastUpdateTime", time_json(list->now));
    return condition;
}

/* A condition that changes moves to the end, which is where the STATE column looks. */
static void set(Conditions *list, const char *type, bool status, const char *word) {
    const char *message = json_string_or(list->progress, "message", "");
    const json_t *old = json_find(list->conditions, "type", type);
    bool same_status = old && holds(list, type) == status;
    if (same_status && json_is_at(old, "message", message))
        return;
    json_t *condition = condition_new(list, type, status, word, message);
    if (same_status)
        json_put(condition, "lastTransitionTime", json_incref(json_at(old, "lastTransitionTime")));
    drop(list, type);
    json_array_append_new(list->conditions, condition);
}

static void end_running(Conditions *list) {
    EACH_ITEM(condition, list->conditions) {
        if (json_is_at(condition, "type", "Running") && holds(list, "Running"))
            json_array_set_new(list->conditions, condition_index,
                               condition_new(list, "Running", false, list->state,
                                             json_string_or(list->progress, "message", "")));
    }
}

static bool state_is(const Conditions *list, const char *state) {
    return text_is(list->state, state);
}

static void keep_only_while(Conditions *list, const char *state) {
    if (state_is(list, state))
        set(list, state, true, state);
    else
        drop(list, state);
}

static void set_operator_conditions(Conditions *list) {
    if (!holds(list, "Created")) {
        g_autofree char *message =
            g_strconcat(object_name(list->training->job), " is created", NULL);
        json_array_append_new(list->conditions,
                              condition_new(list, "Created", true, "Created", message));
    }
    if (holds(list, "Suspended") && !state_is(list, "Suspended"))
        set(list, "Suspended", false, "Resumed");
    if (state_is(list, "Restarting"))
        drop(list, "Running");
    else
        drop(list, "Restarting");
    if (!state_is(list, "Running"))
        end_running(list);
    if (!state_is(list, "Created"))
        set(list, list->state, true, list->state);
}

/* Trainer's SDK sees a job as running only while it has no condition at all. */
static void set_batch_conditions(Conditions *list) {
    keep_only_while(list, "Suspended");
    if (state_is(list, "Succeeded"))
        set(list, "Complete", true, "AllJobsCompleted");
    else if (state_is(list, "Failed"))
        set(list, "Failed", true, "Failed");
}

static json_t *render_conditions(const Training *training, const json_t *progress, Micros now) {
    Conditions list = {training, progress, json_string_at(progress, "state"), json_array(), now};
    json_array_extend(list.conditions, json_at(training->job, "status.conditions"));
    if (training->dialect <= DIALECT_V1)
        set_operator_conditions(&list);
    else
        set_batch_conditions(&list);
    keep_only_while(&list, "Queued");
    keep_only_while(&list, "Unschedulable");
    if (json_array_size(list.conditions) == 0)
        g_clear_pointer(&list.conditions, json_decref);
    return list.conditions;
}

typedef struct {
    int active, succeeded, failed;
} Tally;

static Tally tally(const Role *role, const Observation *observation, const json_t *progress) {
    Tally sum = {0};
    for (gint64 index = 0; index < role->count; index++) {
        const Observed *seen = &observation->replicas[role->first + index];
        sum.succeeded += seen->state == REPLICA_SUCCEEDED;
        sum.active += seen->state == REPLICA_RUNNING;
        sum.failed += seen->state == REPLICA_FAILED;
    }
    if (json_is_at(progress, "state", "Succeeded"))
        sum.succeeded += sum.active;
    if (json_at(progress, "completionTime"))
        sum.active = 0;
    return sum;
}

static void put_count(json_t *object, const char *key, gint64 count) {
    json_put(object, key, count ? json_integer(count) : NULL);
}

static json_t *tally_json(Tally sum) {
    json_t *counts = json_object();
    put_count(counts, "active", sum.active);
    put_count(counts, "succeeded", sum.succeeded);
    put_count(counts, "failed", sum.failed);
    return counts;
}

static json_t *listed_role_status(const Role *role, Tally sum) {
    json_t *states = json_object();
    put_count(states, "Running", sum.active);
    put_count(states, "Succeeded", sum.succeeded);
    put_count(states, "Failed", sum.failed);
    const char *state = sum.failed                     ? "Failed"
                        : sum.active                   ? "Running"
                        : sum.succeeded == role->count ? "Succeeded"
                                                       : "Unknown";
    return json_pack("{s:s, s:s, s:o}", "tf_replica_type", role->key, "state", state,
                     "ReplicasStates", states);
}

static void put_role_status(const Training *training, const Role *role, Tally sum, json_t *status) {
    if (training->dialect <= DIALECT_V1ALPHA1) {
        json_array_append_new(json_edit_array(status, "replicaStatuses"),
                              listed_role_status(role, sum));
    } else if (training->dialect <= DIALECT_V1) {
        const char *field =
            training->dialect == DIALECT_V1ALPHA2 ? "tfReplicaStatuses" : "replicaStatuses";
        json_object_set_new(json_edit_object(status, field), role->key, tally_json(sum));
    } else if (training->dialect == DIALECT_TRAINER) {
        /* These count whole jobs, of which the nodes are one. */
        const char *state = json_string_at(status, "progress.state");
        json_put(status, "jobsStatus",
                 json_pack("[{s:s, s:i, s:i, s:i, s:i, s:i}]", "name", role->key, "ready",
                           sum.active == role->count, "active", sum.active > 0, "succeeded",
                           text_is(state, "Succeeded"), "failed", text_is(state, "Failed"),
                           "suspended", text_is(state, "Suspended")));
    } else {
        put_count(status, "active", sum.active);
        put_count(status, "succeeded", sum.succeeded);
        put_count(status, "failed",
                  json_integer_or(status, "progress.retries", 0) +
                      json_is_at(status, "progress.reason", "BackoffLimitExceeded"));
    }
}

static void put_phase(json_t *status, const json_t *progress) {
    bool has_ended = json_at(progress, "completionTime") != NULL;
    bool runs =
        json_is_at(progress, "state", "Running") || json_is_at(progress, "state", "Restarting");
    const char *phase = has_ended ? (json_true_at(progress, "stopped") ? "Done" : "CleanUp")
                        : runs    ? "Running"
                                  : "Creating";
    const char *state = has_ended ? json_string_at(progress, "state")
                        : runs    ? "Running"
                                  : "Unknown";
    json_put(status, "phase", json_string(phase));
    json_put(status, "state", json_string(state));
    json_put(status, "reason",
             json_string(runs || text_is(state, "Succeeded")
                             ? ""
                             : json_string_or(progress, "message", "")));
}

static void put_time(json_t *status, const json_t *progress, const char *field) {
    Micros time = time_at(progress, field);
    json_put(status, field, time ? time_json(time) : NULL);
}

static json_t *render_figures(const json_t *figures, const json_t *progress) {
    json_auto_t *shown = json_copy((json_t *)figures);
    json_object_del(shown, "error");
    if (!json_is_at(progress, "state", "Running"))
        json_object_del(shown, "secondsLeft");
    return json_object_size(shown) ? json_incref(shown) : NULL;
}

json_t *status_render(const Training *training, const Observation *observation, json_t *progress,
                      Micros now) {
    /* What the end of a job does to its pods is no part of its result. */
    bool is_final = job_is_finished(training->job);
    json_t *status = is_final ? json_copy(json_at(training->job, "status")) : json_object();
    json_object_set(status, "progress", progress);
    if (training->dialect <= DIALECT_V1ALPHA1)
        put_phase(status, progress);
    if (is_final)
        return status;
    json_put(status, "training", render_figures(observation->figures, progress));
    json_put(status, "conditions", render_conditions(training, progress, now));
    for (guint i = 0; i < training->roles->len; i++) {
        const Role *role = training->roles->pdata[i];
        put_role_status(training, role, tally(role, observation, progress), status);
    }
    if (training->dialect != DIALECT_TRAINER) {
        put_time(status, progress, "startTime");
        if (training->dialect != DIALECT_BATCH || json_is_at(progress, "state", "Succeeded"))
            put_time(status, progress, "completionTime");
    }
    return status;
}

json_t *status_of_invalid(const json_t *job, const char *fault, Micros now) {
    json_t *status = json_at(job, "status") ? json_copy(json_at(job, "status")) : json_object();
    json_put(status, "progress.state", json_string("Unschedulable"));
    json_put(status, "progress.reason", json_string("InvalidSpec"));
    json_put(status, "progress.message", json_text(fault));
    Conditions list = {.conditions = json_edit_array(status, "conditions")};
    drop(&list, "Unschedulable");
    json_array_append_new(list.conditions,
                          json_pack("{s:s, s:s, s:s, s:o, s:o}", "type", "Unschedulable", "status",
                                    "True", "reason", "InvalidSpec", "message", json_text(fault),
                                    "lastTransitionTime", time_json(now)));
    return status;
}
