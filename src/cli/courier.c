#include "cli/courier.h"

#include <glib-unix.h>
#include <signal.h>
#include <string.h>

#include "cli/carry.h"
#include "cli/output.h"
#include "cli/run_template.h"
#include "cli/secrets.h"
#include "cli/watch.h"
#include "model/job.h"
#include "model/own_container.h"
#include "model/pod.h"
#include "model/step_layout.h"

#define MOUNT "/claim"
#define CONTAINER "carry"

/* Bounds a pod whose command was killed, or whose volume hangs. */
enum { LONGEST_RUN_SECONDS = 6 * 3600 };

bool courier_read_timeout(const Invocation *invocation, Micros *timeout, GError **error) {
    const char *text = flag_text(invocation, "timeout");
    return duration_parse(text ? text : "2m", timeout) ||
           usage_error(error, "--timeout is \"%s\"; use a duration such as 30s or 5m", text);
}

const char *job_output_path(const json_t *job) {
    const char *path = object_annotation(job, ANNOTATION_OUTPUT_PATH);
    /* Whoever may edit a job must not make another's `delete --outputs` remove something else. */
    return object_kind(job)->is_job && path &&
                   g_regex_match_simple("^[a-z0-9][a-z0-9.-]*$", path, G_REGEX_DOLLAR_ENDONLY, 0)
               ? path
               : NULL;
}

/* A claim that is not for many nodes can be mounted only where it is in use already. */
static void keep_near_claim(const Courier *courier, const json_t *claim, json_t *pod) {
    const json_t *modes = json_at(claim, "spec.accessModes");
    if (json_has_string(modes, "ReadWriteMany") || json_has_string(modes, "ReadOnlyMany"))
        return;
    Selection running = {kind_get(KIND_POD), object_namespace(claim), NULL, "status.phase=Running"};
    json_auto_t *pods = api_collect(courier->client, &running, NULL);
    EACH_ITEM(other, pods) {
        if (json_find(json_at(other, "spec.volumes"), "persistentVolumeClaim.claimName",
                      object_name(claim))) {
            json_put(pod, "spec.nodeName", json_incref(json_at(other, "spec.nodeName")));
            json_put(pod, "spec.tolerations", json_deep_copy(json_at(other, "spec.tolerations")));
        }
    }
}

/* `claim` is NULL for S3. */
static json_t *pod_new(const Courier *courier, const json_t *claim, const char *const *words,
                       const json_t *secret) {
    json_t *container = carry_container_new(
        CONTAINER, json_string_at(client_server(courier->client), "cluster.image"), MOUNT,
        object_name(secret), words);
    json_put(container, "volumeMounts",
             json_pack("[{s:s, s:s, s:s*, s:b}]", "name", "claim", "mountPath", MOUNT, "subPath",
                       courier->sub_path, "readOnly", claim && !courier->writes));
    container_ask_little(container);
    json_t *pod = object_new(KIND_POD, object_namespace(courier->holder), NULL);
    json_put(pod, "metadata.generateName", json_string("wherry-files-"));
    json_t *volume = claim ? json_pack("{s:s, s:{s:s}}", "name", "claim", "persistentVolumeClaim",
                                       "claimName", object_name(claim))
                           : json_pack("{s:s, s:{}}", "name", "claim", "emptyDir");
    json_put(pod, "spec",
             json_pack("{s:[o], s:s, s:i, s:i, s:b, s:[o]}", "containers", container,
                       "restartPolicy", "Never", "activeDeadlineSeconds", LONGEST_RUN_SECONDS,
                       "terminationGracePeriodSeconds", 1, "automountServiceAccountToken", false,
                       "volumes", volume));
    json_auto_t *templates = job_templates(courier->holder);
    json_put(pod, "spec.imagePullSecrets",
             json_deep_copy(json_at(json_array_get(templates, 0), "spec.imagePullSecrets")));
    if (claim)
        keep_near_claim(courier, claim, pod);
    else
        container_give_s3(container, json_at(client_server(courier->client), "cluster.artifacts"));
    return pod;
}

static json_t *create_pod(Client *client, const json_t *pod, GError **error) {
    json_auto_t *as_root = json_deep_copy(pod);
    container_make_root(pod_container(as_root, CONTAINER));
    client_mute_warning(client, "PodSecurity");
    json_t *created = api_create(client, as_root, NULL);
    return created ? created : api_create(client, pod, error);
}

typedef struct {
    json_t *pod;
    bool is_gone, is_late, is_interrupted;
} Vigil;

static gboolean raise_flag(void *flag) {
    *(bool *)flag = true;
    return G_SOURCE_CONTINUE;
}

static const json_t *container_state(const json_t *pod, const char *state) {
    return json_at(json_at(pod_container_status(pod, CONTAINER), "state"), state);
}

static bool cannot_start(const json_t *pod) {
    return container_cannot_start(pod_container_status(pod, CONTAINER));
}

static bool is_over(const Vigil *vigil) {
    return vigil->is_gone || vigil->is_interrupted || pod_is_finished(vigil->pod) ||
           cannot_start(vigil->pod) || container_state(vigil->pod, "terminated") ||
           (vigil->is_late && !container_state(vigil->pod, "running"));
}

static bool keep_vigil(Client *client, Vigil *vigil, GError **error) {
    g_autofree char *by_name = g_strconcat("metadata.name=", object_name(vigil->pod), NULL);
    g_autofree char *namespace = g_strdup(object_namespace(vigil->pod));
    g_autoptr(Watch) watch =
        watch_open(client, &(Selection){kind_get(KIND_POD), namespace, NULL, by_name}, error);
    while (watch && !is_over(vigil)) {
        json_auto_t *events = json_array();
        if (!watch_take(watch, events, error))
            return false;
        EACH_ITEM(event, events) {
            json_t *pod = json_at(event, "object");
            pod = pod ? pod : json_array_get(json_at(event, "items"), 0);
            vigil->is_gone = !pod || json_is_at(event, "type", "DELETED");
            if (pod) {
                json_decref(vigil->pod);
                vigil->pod = json_incref(pod);
            }
        }
        if (!json_array_size(events))
            g_main_context_iteration(NULL, TRUE);
    }
    return watch != NULL;
}

static char *last_warning(Client *client, const json_t *pod) {
    g_autofree char *about = g_strconcat("type=Warning,involvedObject.uid=", object_uid(pod), NULL);
    Selection warnings = {kind_get(KIND_EVENT), object_namespace(pod), NULL, about};
    json_auto_t *events = api_collect(client, &warnings, NULL);
    const json_t *last = json_array_get(events, json_array_size(events) - 1);
    return g_strdup(json_string_or(object_condition(pod, "PodScheduled"), "message",
                                   json_string_or(last, "message", "Kubernetes gives no reason")));
}

static bool judge(const Courier *courier, const Vigil *vigil, const char *opened, GError **error) {
    const json_t *ending = container_state(vigil->pod, "terminated");
    const json_t *waiting = container_state(vigil->pod, "waiting");
    if (ending && json_integer_or(ending, "exitCode", 1) == 0)
        return true;
    g_autofree char *said = container_last_words(pod_container_status(vigil->pod, CONTAINER));
    if (said)
        return error_set(error, WHERRY_ERROR_INVALID, "%s", said);
    if (vigil->is_interrupted)
        return error_set(error, WHERRY_ERROR_UNAVAILABLE, "interrupted");
    if (cannot_start(vigil->pod))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "the pod that opens %s cannot start: %s; see that the nodes can "
                         "pull and run cluster.image of the server's config.yaml",
                         opened, json_string_or(waiting, "message", "its image is missing"));
    if (ending || vigil->is_gone || pod_is_finished(vigil->pod))
        return error_set(
            error, WHERRY_ERROR_UNAVAILABLE, "the pod that opens %s failed: %s; try again", opened,
            json_string_or(vigil->pod, "status.message",
                           json_string_or(ending, "message",
                                          json_string_or(ending, "reason", "it was deleted"))));
    g_autofree char *reason = last_warning(courier->client, vigil->pod);
    g_autofree char *waited = duration_format(courier->start_timeout);
    return error_set(error, WHERRY_ERROR_EXPIRED,
                     "the pod that opens %s did not start in %s: %s; mend that, or wait "
                     "longer with --timeout",
                     opened, waited, reason);
}

static gboolean on_late(void *data) {
    ((Vigil *)data)->is_late = true;
    return G_SOURCE_REMOVE;
}

bool courier_run(const Courier *courier, const char *const *words, json_t *secret, GError **error) {
    Client *client = courier->client;
    const json_t *holder = courier->holder;
    const char *name = object_kind(holder)->is_job           ? OUTPUTS_CLAIM
                       : object_kind(holder)->id == KIND_RUN ? ARTIFACTS_CLAIM
                                                             : object_name(holder);
    json_auto_t *claim = courier->reads_s3 ? NULL
                                           : api_get(client, kind_get(KIND_CLAIM),
                                                     object_namespace(holder), name, error);
    if (!claim && !courier->reads_s3)
        return false;
    g_autofree char *opened = claim ? g_strconcat("the claim ", name, NULL) : g_strdup("S3");
    json_auto_t *wanted = pod_new(courier, claim, words, secret);
    json_auto_t *secrets = json_pack("[O*]", secret);
    if (!secrets_create(client, secrets, error))
        return false;
    Vigil vigil = {0};
    /* Ctrl-C should leave no pod behind. */
    guint interrupt = g_unix_signal_add(SIGINT, raise_flag, &vigil.is_interrupted);
    guint termination = g_unix_signal_add(SIGTERM, raise_flag, &vigil.is_interrupted);
    vigil.pod = create_pod(client, wanted, error);
    if (vigil.pod)
        secrets_give(client, secrets, vigil.pod);
    else
        secrets_delete(client, secrets);
    guint timer = timer_after(courier->start_timeout, on_late, &vigil);
    bool succeeded =
        vigil.pod && keep_vigil(client, &vigil, error) && judge(courier, &vigil, opened, error);
    if (!vigil.is_late)
        g_source_remove(timer);
    g_source_remove(interrupt);
    g_source_remove(termination);
    g_autofree char *route = vigil.pod ? route_of_object(vigil.pod) : NULL;
    if (route)
        json_decref(client_call(client, "DELETE", route, NULL, NULL));
    json_decref(vigil.pod);
    return succeeded;
}
