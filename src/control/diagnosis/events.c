#include "control/diagnosis/events.h"

#include "base/text.h"
#include "control/diagnosis/advice.h"
#include "control/diagnosis/wait.h"
#include "history/attempts.h"
#include "model/object.h"

#define SCHEDULER_PATIENCE (3 * SECOND)
#define REASONS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each version of the API for events has its own field. */
static Micros time_of(const json_t *event) {
    return MAX(time_at(event, "lastTimestamp"),
               MAX(time_at(event, "eventTime"), time_at(event, "series.lastObservedTime")));
}

static const json_t *later(const json_t *a, const json_t *b) {
    return !b || time_of(a) > time_of(b) ? a : b;
}

/* The latest with one of these reasons, whose message has `words`. */
static const json_t *find_latest(const json_t *events, const char *const *reasons,
                                 const char *words) {
    const json_t *latest = NULL;
    EACH_ITEM(event, events) {
        if (g_strv_contains(reasons, json_string_or(event, "reason", "")) &&
            strstr(json_string_or(event, "message", ""), words))
            latest = later(latest, event);
    }
    return latest;
}

/* As the Cluster Autoscaler and Karpenter put it. Karpenter shares a reason with the scheduler. */
static void explain_autoscaler(json_t *why, const json_t *events) {
    const json_t *offer = find_latest(events, REASONS("TriggeredScaleUp", "Nominated"), "");
    const json_t *refusal =
        later(find_latest(events, REASONS("NotTriggerScaleUp", "FailedScaleUp"), ""),
              find_latest(events, REASONS("FailedScheduling"), "Failed to schedule pod, "));
    const json_t *event = later(refusal, offer);
    const char *lead = !event           ? "No autoscaler has offered a node for it."
                       : event == offer ? "An autoscaler is adding a node: "
                                        : "The autoscaler cannot add a node: ";
    json_array_insert_new(json_at(why, "notes"), 0,
                          json_textf("%s%s", lead, json_string_or(event, "message", "")));
    if (event && event == offer)
        json_put(why, "fix", json_string("Wait for that node, which takes a few minutes."));
}

static bool has_started_a_container(const json_t *pod) {
    json_auto_t *attempts = attempts_of_pod(pod);
    return json_array_size(attempts) > 0;
}

static Wait wait_in_events(const json_t *pod, const json_t *events) {
    const json_t *setup = find_latest(
        events, REASONS("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"), "");
    const char *scheduler = json_string_or(pod, "spec.schedulerName", "default-scheduler");
    const char *who = object_annotation(pod, ANNOTATION_REPLICA);
    who = who ? who : object_name(pod);
    if (setup && !find_latest(events, REASONS("Pulling", "Pulled"), "") &&
        !has_started_a_container(pod))
        return (Wait){"Blocked", g_strdup_printf("%s cannot start: %s", who,
                                                 json_string_or(setup, "message", ""))};
    if (!json_at(pod, "spec.nodeName") && !text_is(scheduler, "default-scheduler") &&
        g_get_real_time() > time_at(pod, "metadata.creationTimestamp") + SCHEDULER_PATIENCE)
        return (Wait){"NoScheduler",
                      g_strdup_printf("%s is waiting for the scheduler %s, which has said nothing",
                                      who, scheduler)};
    return (Wait){0};
}

static Wait wait_of_job(const json_t *events) {
    const json_t *refusal =
        find_latest(events, REASONS("FailedCreate", "FailedCreatePod"), "Error creating");
    return refusal ? refusal_wait(json_string_at(refusal, "message")) : (Wait){0};
}

void explain_by_events(json_t *why, const char *name, const json_t *object, const json_t *events) {
    const char *cause = json_string_at(why, "cause");
    const json_t *pull = find_latest(events, REASONS("Failed", "InspectFailed"), "image");
    if (text_is(cause, "NoNode")) {
        explain_autoscaler(why, events);
    } else if (text_is(cause, "ImagePull") && pull) {
        json_array_append(json_at(why, "evidence"), json_at(pull, "message"));
    } else if (!cause) {
        Wait wait = json_is_at(object, "kind", "Pod") ? wait_in_events(object, events)
                                                      : wait_of_job(events);
        g_autofree char *message = wait.message;
        if (!message)
            return;
        json_put(why, "state", json_string(wait.is_for_ever ? "Unschedulable" : "Queued"));
        advise_on_wait(why, name, wait.reason, message);
    }
}
