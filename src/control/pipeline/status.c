/* The summary that a run's object holds. */
#include "base/limits.h"
#include "base/text.h"
#include "control/pipeline/execution.h"
#include "model/run.h"

enum { LONGEST_HISTORY = 50, LONGEST_MESSAGE = 2000 };
enum { LARGEST_OUTPUT_BYTES = 16384, ALL_OUTPUTS_BYTES = 131072, LEVELS_ABOVE_OUTPUT = 4 };

static json_t *count_steps(const Execution *execution) {
    StepCounts counts = execution->graph ? graph_counts(execution->graph) : (StepCounts){0};
    json_int_t running = 0;
    for (guint i = 0; i < execution->works->len; i++)
        running += work_is_running(execution->works->pdata[i]);
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "known", (json_int_t)counts.known, "done",
                     (json_int_t)counts.done, "running", running, "succeeded",
                     (json_int_t)counts.succeeded, "cached", (json_int_t)counts.cached, "failed",
                     (json_int_t)counts.failed);
}

/* Waiting for room behind the run's own steps is nothing to tell of. */
static json_t *find_hindrance(const Execution *execution, bool any_runs) {
    for (guint i = 0; i < execution->works->len; i++) {
        json_auto_t *hindrance = work_hindrance(execution->works->pdata[i]);
        if (hindrance && !(any_runs && json_is_at(hindrance, "reason", "Queued")))
            return json_incref(hindrance);
    }
    return NULL;
}

static const json_t *first_failure(const Execution *execution) {
    const json_t *first = NULL;
    EACH_ITEM(failure, execution->graph ? graph_failures(execution->graph) : NULL) {
        if (!json_is_at(failure, "reason", REASON_TERMINATED) &&
            (!first || time_at(failure, "finishedAt") < time_at(first, "finishedAt")))
            first = failure;
    }
    return first;
}

static void say(json_t *progress, const char *reason, json_t *message) {
    json_put(progress, "reason", json_string(reason));
    json_put(progress, "message", message);
}

static void explain(json_t *progress, const Execution *execution) {
    const json_t *failure = first_failure(execution);
    if (failure) {
        json_put(progress, "failedTask", json_incref(json_at(failure, "task")));
        json_put(progress, "failedPod", json_incref(json_at(failure, "pod")));
        json_put(progress, "failure", json_incref(json_at(failure, "reason")));
        say(progress, REASON_STEP_FAILED,
            json_textf("%s %.*s", json_string_at(failure, "task"), LONGEST_MESSAGE,
                       json_string_or(failure, "message", "failed")));
    }
    if (execution->fault)
        say(progress, "InvalidSpec", json_text(execution->fault));
    else if (json_is_at(progress, "state", "Succeeded"))
        return;
    else if (text_is(execution->stop_reason, REASON_TERMINATED))
        say(progress, REASON_TERMINATED, json_string("it was terminated"));
    else if (execution->stop_reason)
        say(progress, execution->stop_reason,
            json_textf("it ran for longer than its timeout of %" G_GINT64_FORMAT " s",
                       execution->pipeline->deadline / SECOND));
}

static const char *state_of(const Execution *execution) {
    const json_t *outcome = execution->graph ? graph_outcome(execution->graph) : NULL;
    if (!execution->graph || outcome)
        return json_is_at(outcome, "state", "Succeeded") ? "Succeeded" : "Failed";
    return execution->stop_reason                         ? "Terminating"
           : json_true_at(execution->run, "spec.suspend") ? "Suspended"
                                                          : "Running";
}

/* A status that is too large or deep could not be written, and the run would never end. */
static json_t *small_outputs(const json_t *outcome) {
    json_t *outputs = json_object();
    gint64 room = ALL_OUTPUTS_BYTES;
    static const char *const PARTS[] = {"parameters", "artifacts"};
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
        EACH_FIELD(name, value, json_at(outcome, PARTS[i])) {
            gint64 bytes = 0;
            if (json_measure(value, &bytes) + LEVELS_ABOVE_OUTPUT > limits.object_depth ||
                bytes > MIN(LARGEST_OUTPUT_BYTES, room) || json_is_null(value))
                continue;
            json_object_set(json_edit_object(outputs, PARTS[i]), name, value);
            room -= bytes;
        }
    }
    return outputs;
}

static json_t *extend_history(const json_t *before, const char *state, Micros now) {
    json_t *history = json_array();
    json_array_extend(history, json_at(before, "history"));
    if (!json_is_at(before, "progress.state", state))
        json_array_append_new(history,
                              json_pack("{s:s, s:o}", "state", state, "time", time_json(now)));
    while (json_array_size(history) > LONGEST_HISTORY)
        json_array_remove(history, 0);
    return history;
}

static void note_end(json_t *status, const Execution *execution, Micros now) {
    json_t *progress = json_at(status, "progress");
    const json_t *before = json_at(execution->status, "progress");
    Micros end = json_integer_or(before, "retries", 0) == execution->round
                     ? time_at(before, "completionTime")
                     : 0;
    end = end ? end : now;
    json_put(progress, "completionTime", time_json_precise(end));
    const char *state = json_string_at(progress, "state");
    json_put(status, "conditions",
             json_pack("[{s:s, s:s, s:s, s:s, s:o}]", "type", state, "status", "True", "reason",
                       json_string_or(progress, "reason", state), "message",
                       json_string_or(progress, "message", ""), "lastTransitionTime",
                       time_json(end)));
    if (text_is(state, "Succeeded"))
        json_put(status, "outputs", small_outputs(graph_outcome(execution->graph)));
}

json_t *run_status_new(const Execution *execution, Micros now) {
    const char *state = state_of(execution);
    bool has_ended = text_is(state, "Succeeded") || text_is(state, "Failed");
    bool has_no_pods = !json_object_size(execution->pods) && !json_object_size(execution->doomed) &&
                       !execution->step_calls;
    json_t *progress = json_pack(
        "{s:s, s:b, s:I, s:I, s:o, s:o}", "state", state, "stopped",
        has_no_pods && (has_ended || text_is(state, "Suspended")), "retries",
        (json_int_t)execution->round, "change", (json_int_t)execution->change, "startTime",
        time_json_precise(execution->start), "steps", count_steps(execution));
    explain(progress, execution);
    json_put(progress, "waiting",
             find_hindrance(execution, json_integer_or(progress, "steps.running", 0) > 0));
    json_t *status = json_pack("{s:o, s:o, s:s*, s:s*}", "progress", progress, "history",
                               extend_history(execution->status, state, now), "pipelineName",
                               execution->pipeline ? execution->pipeline->name : NULL,
                               "artifactRoot", execution->root);
    if (has_ended)
        note_end(status, execution, now);
    return status;
}
