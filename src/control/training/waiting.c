#include "control/training/waiting.h"

/* How long past its grace period a deleted pod may stay before its node counts as lost. */
#define SILENCE (20 * SECOND)

/* Where the whole job restarts instead, the pod is no longer seen as lost. */
static Wait wait_of_disrupted(const Observed *seen) {
    json_auto_t *disruption = pod_disruption(seen->pod);
    if (!disruption || seen->state != REPLICA_LOST)
        return (Wait){0};
    g_auto(Failure) failure = failure_of_pod(seen->pod);
    g_autofree char *what = failure_describe(&failure);
    return (Wait){"Disrupted", g_strdup_printf("%s %s, so it starts again once its pod has gone",
                                               seen->replica->label, what)};
}

/* Kubernetes keeps the pod, and so its name, until the node returns or is deleted. */
static Wait wait_of_deleted(const Observed *seen, Micros now) {
    Micros overdue = time_at(seen->pod, "metadata.deletionTimestamp") + SILENCE;
    const char *node = json_string_at(seen->pod, "spec.nodeName");
    bool may_run = node && !pod_is_finished(seen->pod);
    if (may_run && (now >= overdue || pod_node_is_silent(seen->pod)))
        return (Wait){"NodeLost",
                      g_strdup_printf("%s cannot be replaced while its node, %s, is silent",
                                      seen->replica->label, node)};
    Wait wait = wait_of_disrupted(seen);
    wait.look_again = may_run ? overdue : 0;
    return wait;
}

static Wait wait_of_replica(const Observed *seen, const char *refusal, bool counts_room,
                            Micros now) {
    if (seen->state == REPLICA_MISSING && refusal)
        return refusal_wait(refusal);
    if (seen->state == REPLICA_PENDING)
        return pod_wait(seen->pod, seen->replica->label, counts_room);
    if (seen->state == REPLICA_RUNNING && pod_node_is_silent(seen->pod))
        return pod_wait(seen->pod, seen->replica->label, false);
    return object_is_deleting(seen->pod) ? wait_of_deleted(seen, now) : (Wait){0};
}

Wait find_wait(const Observation *observation, bool is_running, Micros now) {
    const json_t *room = json_at(observation->group, "status");
    if (json_string_at(room, "message"))
        return (Wait){json_string_or(room, "reason", "Queued"),
                      g_strdup(json_string_at(room, "message")),
                      json_is_at(room, "phase", "Unschedulable")};
    Micros look_again = 0;
    EACH_OBSERVED(seen, observation) {
        if (seen->is_dispensable)
            continue;
        Wait wait = wait_of_replica(seen, observation->refusal, !is_running, now);
        if (wait.message)
            return wait;
        look_again = MAX(look_again, wait.look_again);
    }
    return (Wait){.look_again = look_again};
}

json_t *find_waiting_workers(const Observation *observation, Micros now) {
    g_autofree char *first = NULL;
    json_int_t count = 0;
    EACH_OBSERVED(seen, observation) {
        char *message = seen->is_dispensable
                            ? wait_of_replica(seen, observation->refusal, true, now).message
                            : NULL;
        count += message != NULL;
        if (first)
            g_free(message);
        else
            first = message;
    }
    return count ? json_pack("{s:I, s:o}", "workers", count, "message", json_text(first)) : NULL;
}
