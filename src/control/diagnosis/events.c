#include "control/diagnosis/events.h"

#include "base/text.h"
#include "control/diagnosis/advice.h"
#include "model/object.h"

#define REASONS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The latest with one of these reasons, whose message has `words`. */
static const json_t *find_latest(const json_t *events, const char *const *reasons,
                                 const char *words) {
    const json_t *latest = NULL;
    EACH_ITEM(event, events) {
        if (g_strv_contains(reasons, json_string_or(event, "reason", "")) &&
            strstr(json_string_or(event, "message", ""), words) &&
            time_at(event, "lastTimestamp") >= time_at(latest, "lastTimestamp"))
            latest = event;
    }
    return latest;
}

/* As the Cluster Autoscaler and Karpenter put it. */
static json_t *autoscaler_note(const json_t *events) {
    const json_t *event =
        find_latest(events, REASONS("TriggeredScaleUp", "Nominated", "NotTriggerScaleUp"), "");
    if (!event)
        return json_string("No autoscaler has offered a node for it.");
    return json_textf(json_is_at(event, "reason", "NotTriggerScaleUp")
                          ? "The autoscaler will not add a node: %s"
                          : "An autoscaler is adding a node: %s",
                      json_string_or(event, "message", ""));
}

void explain_by_events(json_t *why, const json_t *pod, const json_t *events) {
    const char *cause = json_string_at(why, "cause");
    const json_t *pull = find_latest(events, REASONS("Failed", "InspectFailed"), "image");
    const json_t *setup = find_latest(
        events, REASONS("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"), "");
    if (text_is(cause, "NoNode")) {
        json_array_append_new(json_at(why, "notes"), autoscaler_note(events));
    } else if (text_is(cause, "ImagePull") && pull) {
        json_array_append(json_at(why, "evidence"), json_at(pull, "message"));
    } else if (!cause && setup && !find_latest(events, REASONS("Pulling", "Pulled"), "")) {
        g_autofree char *message = g_strdup_printf("%s cannot start: %s", object_name(pod),
                                                   json_string_or(setup, "message", ""));
        advise_on_wait(why, object_name(pod), "Blocked", message);
    }
}
