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

Wait find_wait(const Observation *observation, bool is_running, Micros now) {
    const json_t *room = json_at(observation->group, "status");
    if (json_string_at(room, "message"))
        return (Wait){json_string_or(room, "reason", "Queued"),
                      g_strdup(json_string_at(room, "message")),
                      json_is_at(room, "phase", "Unschedulable")};
    Micros look_again = 0;
    EACH_OBSERVED(seen, observation) {
        Wait wait = {0};
        if (seen->state == REPLICA_MISSING && observation->refusal)
            wait = refusal_wait(observation->refusal);
        else if (seen->state == REPLICA_PENDING)
            wait = pod_wait(seen->pod, seen->replica->label, !is_running);
        else if (seen->state == REPLICA_RUNNING && pod_node_is_silent(seen->pod))
            wait = pod_wait(seen->pod, seen->replica->label, false);
        else if (object_is_deleting(seen->pod))
            wait = wait_of_deleted(seen, now);
        if (wait.message)
            return wait;
        look_again = MAX(look_again, wait.look_again);
    }
    return (Wait){.look_again = look_again};
}
