/* Puts Wherry's Python packages on the path of a container that has a stock image. */
#include "cluster/kube/parts.h"
#include "model/own_container.h"
#include "model/pod.h"

#define NAME "wherry-python"
#define FOLDER "/" NAME

/* A variable in the pod's spec would hide the image's own. */
#define PREPEND "export PYTHONPATH=" FOLDER "${PYTHONPATH:+:$PYTHONPATH}; exec \"$@\""

static json_t *writer_new(const json_t *main) {
    json_t *writer =
        own_container_new(NAME, OWN_IMAGE, (const char *[]){"carry", "python", FOLDER, NULL});
    container_mount(writer, NAME, NULL, FOLDER, false);
    container_share_resources(writer, main);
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
    container_mount(main, NAME, NULL, FOLDER, false);
    json_array_append_new(json_edit_array(pod, "spec.initContainers"), writer_new(main));
    json_array_append_new(json_edit_array(pod, "spec.volumes"),
                          json_pack("{s:s, s:{}}", "name", NAME, "emptyDir"));
    pod_spare_process_one(pod);
}
