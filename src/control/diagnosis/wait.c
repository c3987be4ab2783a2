#include "control/diagnosis/wait.h"

#include <string.h>

#include "model/object.h"

static Wait wait_of_container(const char *replica, const json_t *status) {
    const char *reason = json_string_or(status, "state.waiting.reason", "");
    if (g_str_has_prefix(reason, "CreateContainer"))
        return (Wait){"Blocked",
                      g_strdup_printf("%s cannot start: %s", replica,
                                      json_string_or(status, "state.waiting.message", ""))};
    /* Without the kubelet's own words, which change with every try. */
    if (strstr(reason, "Image"))
        return (Wait){"ImagePull", g_strdup_printf("%s cannot pull the image %s", replica,
                                                   json_string_or(status, "image", ""))};
    return (Wait){0};
}

static Wait wait_of_scheduling(const json_t *condition) {
    const char *message = json_string_or(condition, "message", "");
    Wait wait = {"Queued", g_strndup(message, strlen(message) - g_str_has_suffix(message, "."))};
    /* A cluster's scheduler says "Unschedulable" also of what fits once others have finished. */
    if (strcasestr(message, "persistentvolume") || strstr(message, "volume node affinity"))
        wait.reason = "UnboundClaim";
    else if (strstr(message, "nodes are available") || strstr(message, "no nodes available"))
        wait.reason = "NoNode";
    else if ((wait.is_for_ever = json_is_at(condition, "reason", "Unschedulable")))
        wait.reason = "Unschedulable";
    return wait;
}

Wait pod_wait(const json_t *pod, const char *who, bool counts_room) {
    static const char *const LISTS[] = {"status.initContainerStatuses", "status.containerStatuses"};
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        EACH_ITEM(status, json_at(pod, LISTS[i])) {
            Wait wait = wait_of_container(who, status);
            if (wait.message)
                return wait;
        }
    }
    const json_t *scheduling = object_condition(pod, "PodScheduled");
    return counts_room && json_is_at(scheduling, "status", "False") ? wait_of_scheduling(scheduling)
                                                                    : (Wait){0};
}
