/* The pod of a step. */
#include "model/pod.h"
#include "control/pipeline/argo/parts.h"
#include "control/pipeline/words.h"
#include "model/object.h"
#include "model/patch.h"
#include "model/step.h"

/* Argo takes a number where Kubernetes wants a word. */
static void make_text(json_t *holder, size_t index, const char *key) {
    const json_t *value = key ? json_at(holder, key) : json_array_get(holder, index);
    if (!json_is_number(value) && !json_is_boolean(value))
        return;
    g_autofree char *text = json_as_text(value);
    if (key)
        json_put(holder, key, json_string(text));
    else
        json_array_set_new(holder, index, json_string(text));
}

static json_t *container_new(View *view, const json_t *written, GError **error) {
    json_t *container = expand_value(view, written, error);
    for (const char *const *list = NAMES("command", "args"); *list; list++) {
        EACH_ITEM(word, json_at(container, *list)) {
            make_text(word_array, word_index, NULL);
        }
    }
    EACH_ITEM(variable, json_at(container, "env")) {
        make_text(variable, 0, "value");
    }
    return container;
}

static bool add_helpers(View *view, const char *from, json_t *pod, const char *to, GError **error) {
    const json_t *first = pod_first_container(pod);
    EACH_ITEM(written, json_at(view->template, from)) {
        json_t *helper = container_new(view, written, error);
        if (!helper)
            return false;
        bool mirrors = json_true_at(helper, "mirrorVolumeMounts");
        json_object_del(helper, "mirrorVolumeMounts");
        EACH_ITEM(mount, mirrors ? json_at(first, "volumeMounts") : NULL) {
            if (!json_find(json_at(helper, "volumeMounts"), "mountPath",
                           json_string_at(mount, "mountPath")))
                json_array_append(json_edit_array(helper, "volumeMounts"), mount);
        }
        json_array_append_new(json_edit_array(pod, to), helper);
    }
    return true;
}

json_t *pod_of_container(View *view, GError **error) {
    json_t *container = container_new(view, json_at(view->template, "container"), error);
    if (!container)
        return NULL;
    json_put(container, "name", json_string(STEP_CONTAINER));
    return json_pack("{s:{}, s:{s:[o]}}", "metadata", "spec", "containers", container);
}

/* These repeat the component and its arguments for upstream's own records, and can be huge. */
static json_t *without_bookkeeping(const json_t *metadata) {
    json_t *kept = metadata ? json_deep_copy(metadata) : json_object();
    for (const char *const *key = NAMES(KFP_PREFIX "component_spec", KFP_PREFIX "component_ref",
                                        KFP_PREFIX "arguments.parameters");
         *key; key++)
        json_object_del(json_at(kept, "annotations"), *key);
    return kept;
}

static bool set_expanded(View *view, json_t *holder, const char *key, const json_t *written,
                         GError **error) {
    return !written || json_object_set_new(holder, key, expand_value(view, written, error)) == 0;
}

/* The template's own, or else the workflow's. */
static json_t *inherited(const View *view, const char *field) {
    json_t *own = json_at(view->template, field);
    return own ? own : json_at(workflow_spec(view->scope.run->pipeline), field);
}

static bool add_settings(View *view, json_t *pod, GError **error) {
    json_t *spec = json_edit_object(pod, "spec");
    for (const char *const *field =
             NAMES("nodeSelector", "tolerations", "affinity", "dnsConfig", "imagePullSecrets",
                   "securityContext", "hostAliases", "schedulerName", "priorityClassName");
         *field; field++) {
        if (!set_expanded(view, spec, *field, inherited(view, *field), error))
            return false;
    }
    /* kfp names this account whether or not a step needs it, and a namespace may lack it. */
    const json_t *account = inherited(view, "serviceAccountName");
    bool needs_account = !text_is(json_string_value(account), RUNNER_ACCOUNT);
    const json_t *deadline = json_at(view->template, "activeDeadlineSeconds");
    gint64 seconds = 0;
    if (!set_expanded(view, spec, "serviceAccountName", needs_account ? account : NULL, error) ||
        !set_expanded(view, spec, "activeDeadlineSeconds", deadline, error) ||
        !count_read(spec, "activeDeadlineSeconds", &seconds, error))
        return false;
    json_put(spec, "activeDeadlineSeconds", seconds ? json_integer(seconds) : NULL);
    json_auto_t *metadata = without_bookkeeping(json_at(view->template, "metadata"));
    return set_expanded(view, pod, "metadata", metadata, error);
}

static bool is_mounted(const json_t *pod, const char *volume) {
    for (const char *const *list = NAMES("spec.containers", "spec.initContainers"); *list; list++) {
        EACH_ITEM(container, json_at(pod, *list)) {
            if (json_find(json_at(container, "volumeMounts"), "name", volume))
                return true;
        }
    }
    return false;
}

/* All of the template's, and those of the workflow's that it mounts. */
static bool add_volumes(View *view, json_t *pod, GError **error) {
    const json_t *own = json_at(view->template, "volumes");
    json_auto_t *volumes = json_array();
    json_array_extend(volumes, (json_t *)own);
    EACH_ITEM(volume, json_at(workflow_spec(view->scope.run->pipeline), "volumes")) {
        const char *name = json_string_at(volume, "name");
        if (is_mounted(pod, name) && !json_find(own, "name", name))
            json_array_append(volumes, volume);
    }
    return set_expanded(view, json_edit_object(pod, "spec"), "volumes",
                        json_array_size(volumes) ? volumes : NULL, error);
}

static bool apply_patch(View *view, json_t **pod, GError **error) {
    const char *text = json_string_at(view->template, "podSpecPatch");
    if (!text)
        return true;
    json_auto_t *changes = expand_document(view, text, "podSpecPatch", error);
    if (!changes)
        return false;
    json_auto_t *patch = json_pack("{s:O}", "spec", changes);
    json_auto_t *patched = patch_apply(kind_get(KIND_POD), PATCH_STRATEGIC, *pod, patch, error);
    if (!patched) {
        g_prefix_error(error, "has a podSpecPatch that cannot be applied: ");
        return false;
    }
    if (!json_is_at(pod_first_container(patched), "name", STEP_CONTAINER))
        return refuse(error, "has a podSpecPatch that displaces its container " STEP_CONTAINER
                             "; add containers as sidecars");
    json_decref(*pod);
    *pod = json_incref(patched);
    return true;
}

bool pod_complete(View *view, json_t **pod, GError **error) {
    return add_helpers(view, "sidecars", *pod, "spec.containers", error) &&
           add_helpers(view, "initContainers", *pod, "spec.initContainers", error) &&
           add_settings(view, *pod, error) && add_volumes(view, *pod, error) &&
           apply_patch(view, pod, error);
}
