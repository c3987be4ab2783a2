/* Puts Wherry's Python packages on the path of a container that has a stock image. */
#include "cluster/kube/parts.h"
#include "model/pod.h"

#define NAME "wherry-python"
#define FOLDER "/" NAME

/* A variable in the pod's spec would hide the image's own. */
#define PREPEND "export PYTHONPATH=" FOLDER "${PYTHONPATH:+:$PYTHONPATH}; exec \"$@\""

static json_t *mount_new(void) {
    return json_pack("{s:s, s:s}", "name", NAME, "mountPath", FOLDER);
}

static json_t *writer_new(const json_t *main) {
    static const char *const AMOUNTS[] = {"resources.requests.cpu", "resources.requests.memory",
                                          "resources.limits.cpu", "resources.limits.memory"};
    json_t *writer =
        json_pack("{s:s, s:s, s:[s, s, s, s], s:[o], s:s}", "name", NAME, "image", OWN_IMAGE,
                  "command", "wherry", "carry", "python", FOLDER, "volumeMounts", mount_new(),
                  "terminationMessagePolicy", "FallbackToLogsOnError");
    json_put(writer, "securityContext",
             json_pack("{s:b, s:i, s:b, s:{s:[s]}, s:{s:s}}", "runAsNonRoot", true, "runAsUser",
                       OWN_USER, "allowPrivilegeEscalation", false, "capabilities", "drop", "ALL",
                       "seccompProfile", "type", "RuntimeDefault"));
    /* The pod has this room anyway, and a quota refuses a container that asks for none. */
    for (size_t i = 0; i < G_N_ELEMENTS(AMOUNTS); i++) {
        if (json_at(main, AMOUNTS[i]))
            json_put(writer, AMOUNTS[i], json_incref(json_at(main, AMOUNTS[i])));
    }
    return writer;
}

void pod_give_packages(json_t *pod) {
    /* A pod may be a copy of one that has them. */
    if (!object_annotation(pod, ANNOTATION_PACKAGES) || pod_container(pod, NAME))
        return;
    json_put(pod, "spec", json_deep_copy(json_at(pod, "spec")));
    json_t *main = pod_container(pod, pod_main_container(pod));
    if (!json_at(main, "command"))
        return;
    json_t *command = json_pack("[s, s, s, s]", "sh", "-c", PREPEND, "sh");
    json_array_extend(command, json_at(main, "command"));
    json_put(main, "command", command);
    json_array_append_new(json_edit_array(main, "volumeMounts"), mount_new());
    json_array_append_new(json_edit_array(pod, "spec.initContainers"), writer_new(main));
    json_array_append_new(json_edit_array(pod, "spec.volumes"),
                          json_pack("{s:s, s:{}}", "name", NAME, "emptyDir"));
    /* As process 1, Python would ignore SIGTERM for its whole grace period. */
    if (json_array_size(json_at(pod, "spec.containers")) == 1 &&
        !json_at(pod, "spec.shareProcessNamespace") && !json_true_at(pod, "spec.hostPID"))
        json_put(pod, "spec.shareProcessNamespace", json_true());
}
