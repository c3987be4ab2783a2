/* batch/v1 Job: one replica for each completion, a few at a time. */
#include "control/training/pods.h"

enum { USUAL_BACKOFF_LIMIT = 6 };

static void describe(Training *training) {
    json_t *template = json_at(training->job, "spec.template");
    training->most_active = json_integer_or(training->job, "spec.parallelism", 1);
    training->least_members = 0;
    if (training->backoff_limit < 0)
        training->backoff_limit = USUAL_BACKOFF_LIMIT;
    training_add_role(
        training, "Pod", json_integer_or(training->job, "spec.completions", training->most_active),
        template,
        json_is_at(template, "spec.restartPolicy", "Never") ? RESTART_NEW_POD : RESTART_ON_FAILURE);
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    object_set_label(pod, "job-name", object_name(training->job));
    object_set_label(pod, "batch.kubernetes.io/job-name", object_name(training->job));
    object_set_label(pod, "controller-uid", object_uid(training->job));
    object_set_label(pod, "batch.kubernetes.io/controller-uid", object_uid(training->job));
    if (!json_is_at(training->job, "spec.completionMode", "Indexed"))
        return;
    static const char INDEX[] = "batch.kubernetes.io/job-completion-index";
    pod_add_label(pod, INDEX, "%d", (int)replica->index);
    object_set_annotation(pod, INDEX, object_label(pod, INDEX));
    pod_add_variable(pod, NULL, "JOB_COMPLETION_INDEX", "%d", (int)replica->index);
}

const Framework BATCH = {NULL, describe, configure};
