/* The requests of `wherry resource`. An attempt that is repeated takes over what an earlier one
 * made: it resumes that if it was stopped, and makes it anew if it has failed. */
#include "cli/applier.h"
#include "cli/output.h"
#include "cli/resource.h"
#include "model/job.h"
#include "model/pod.h"

enum { MOST_TRIES = 4 };

static char *route_to(const Resource *resource, const json_t *named) {
    return route_for(&resource->kind, resource->namespace, object_name(named));
}

/* Takes `reply`, which is NULL after a failure. */
static bool keep(Resource *resource, json_t *reply, const char *outcome) {
    if (!reply)
        return false;
    resource_set_object(resource, reply);
    if (outcome)
        say("%s %s %s", resource->kind.name, object_name(reply), outcome);
    return true;
}

static bool fetch(Resource *resource, GError **error) {
    g_autofree char *route = route_to(resource, resource->wanted);
    return keep(resource, client_get(resource->client, route, error), NULL);
}

static json_t *send_object(Resource *resource, const char *method, const json_t *body,
                           GError **error) {
    g_autofree char *route = route_to(resource, text_is(method, "POST") ? NULL : body);
    route_add(&route, "fieldValidation", "Strict");
    return client_call(resource->client, method, route, body, error);
}

static bool send_patch(Resource *resource, const json_t *named, const json_t *patch,
                       const char *outcome, GError **error) {
    g_autofree char *route = route_to(resource, named);
    return keep(resource, client_call(resource->client, "PATCH", route, patch, error), outcome);
}

static bool send_deletion(Resource *resource, const json_t *named, GError **error) {
    g_autofree char *route = route_to(resource, named);
    route_add(&route, "propagationPolicy", resource_is_job(resource) ? "Foreground" : "Background");
    g_autoptr(GError) failure = NULL;
    json_decref(client_call(resource->client, "DELETE", route, NULL, &failure));
    if (failure && !error_is(failure, WHERRY_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    say("%s %s %s", resource->kind.name, object_name(named), failure ? "is not there" : "deleted");
    return true;
}

/* A step's own folder may be a scratch one, which goes with it; so its pod is asked. */
static bool set_place(const Resource *resource, json_t *body, GError **error) {
    static const char *const KEYS[] = {ANNOTATION_FOLDER, ANNOTATION_PATH};
    if (!resource_runs(resource) || !client_is_local(resource->client))
        return true;
    if (!resource->step) {
        object_set_place(body);
        return true;
    }
    json_auto_t *pod = api_get(resource->client, kind_get(KIND_POD), resource->namespace,
                               g_getenv("WHERRY_POD"), error);
    for (size_t i = 0; pod && i < G_N_ELEMENTS(KEYS); i++) {
        if (!object_annotation(body, KEYS[i]))
            object_set_annotation(body, KEYS[i], object_annotation(pod, KEYS[i]));
    }
    return pod != NULL;
}

/* If only a reply was lost, the next try finds the object, and knows it for its own. */
static bool create(Resource *resource, const json_t *body, GError **error) {
    for (int tries = resource->step && object_name(body) ? MOST_TRIES : 1;; g_clear_error(error)) {
        resource->is_own = keep(resource, send_object(resource, "POST", body, error), "created");
        if (!--tries || !error_is(*error, WHERRY_ERROR_UNAVAILABLE))
            return resource->is_own;
    }
}

static bool never(const Resource *resource) {
    return false;
}

static bool is_stopped(const Resource *resource) {
    return job_is_stopped(resource->object);
}

static bool is_awake(const Resource *resource) {
    return !text_is(job_state(resource->object), "Suspended");
}

/* Kueue would undo a suspension. */
static bool is_suspendable(const Resource *resource) {
    return resource_is_job(resource) && !object_label(resource->object, LABEL_KUEUE_QUEUE);
}

static bool set_suspended(Resource *resource, bool suspended, GError **error) {
    json_auto_t *patch = job_suspend_patch(resource->object, suspended);
    return send_patch(resource, resource->object, patch, suspended ? "suspended" : "resumed",
                      error) &&
           resource_await(resource, suspended ? is_stopped : is_awake, error);
}

static bool remove_wholly(Resource *resource, GError **error) {
    return (object_is_deleting(resource->object) ||
            send_deletion(resource, resource->object, error)) &&
           resource_await(resource, never, error);
}

static bool take_over(Resource *resource, GError **error) {
    if (is_suspendable(resource) && json_is_true(job_policy(resource->object, "suspend")) &&
        !json_is_true(job_policy(resource->wanted, "suspend")))
        return resource_await(resource, is_stopped, error) &&
               (resource->is_terminated || set_suspended(resource, false, error));
    say("%s %s is there from an earlier attempt", resource->kind.name,
        object_name(resource->object));
    return true;
}

/* Otherwise each attempt would start one more job, beside one that is suspended or still running.
 * Whoever may not list them gets a new one. */
static void recall_generated_name(Resource *resource) {
    json_t *body = resource->wanted;
    if (!resource->step || object_name(body) || !resource_runs(resource))
        return;
    g_autofree char *maker = g_compute_checksum_for_string(G_CHECKSUM_SHA1, resource->step, -1);
    object_set_label(body, LABEL_MADE_BY, maker);
    g_autofree char *labels = g_strconcat(LABEL_MADE_BY "=", maker, NULL);
    json_auto_t *list = api_list(resource->client,
                                 &(Selection){&resource->kind, resource->namespace, labels}, NULL);
    EACH_ITEM(made, json_at(list, "items")) {
        bool has_ended = resource_is_job(resource) ? job_is_finished(made) : pod_is_finished(made);
        if (!has_ended && !object_is_deleting(made))
            json_put(body, "metadata.name", json_text(object_name(made)));
    }
}

static bool create_or_apply(Resource *resource, GError **error) {
    bool applies = text_is(resource->action, "apply");
    recall_generated_name(resource);
    json_auto_t *wanted =
        applies ? object_with_last_applied(resource->wanted) : json_copy(resource->wanted);
    json_auto_t *body = json_copy(wanted);
    if (resource->step)
        object_set_annotation(body, ANNOTATION_MADE_BY, resource->step);
    if (!set_place(resource, body, error))
        return false;
    while (!resource->is_terminated && !create(resource, body, error)) {
        if (!error_is(*error, WHERRY_ERROR_ALREADY_EXISTS) || !object_name(body))
            return false;
        g_clear_error(error);
        if (!fetch(resource, error))
            return false;
        const char *maker = object_annotation(resource->object, ANNOTATION_MADE_BY);
        resource->is_own = maker && text_is(maker, resource->step);
        if (object_is_deleting(resource->object) ||
            (resource->is_own && resource_has_failed(resource))) {
            if (!remove_wholly(resource, error))
                return false;
        } else if (resource->is_own) {
            return take_over(resource, error);
        } else if (applies) {
            json_auto_t *patch = object_apply_patch(wanted, resource->object);
            return send_patch(resource, wanted, patch, "configured", error);
        } else {
            return error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                             "the %s %s is already there; delete it, use the action apply, or give "
                             "metadata.generateName in place of a name",
                             resource->kind.name, object_name(body));
        }
    }
    return true;
}

static bool patch(Resource *resource, GError **error) {
    bool is_strategic = resource->patch_type ? text_is(resource->patch_type, "strategic")
                                             : resource->kind.is_builtin;
    g_autofree char *route = route_to(resource, resource->wanted);
    return is_strategic
               ? keep(resource,
                      client_patch_strategically(resource->client, route, resource->wanted, error),
                      "patched")
               : send_patch(resource, resource->wanted, resource->wanted, "patched", error);
}

static bool replace(Resource *resource, GError **error) {
    if (!fetch(resource, error) || !set_place(resource, resource->wanted, error))
        return false;
    if (!object_version(resource->wanted))
        json_put(resource->wanted, "metadata.resourceVersion",
                 json_text(object_version(resource->object)));
    return keep(resource, send_object(resource, "PUT", resource->wanted, error), "replaced");
}

bool resource_act(Resource *resource, GError **error) {
    const char *action = resource->action;
    if (text_is(action, "create") || text_is(action, "apply"))
        return create_or_apply(resource, error);
    if (!object_name(resource->wanted))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the manifest has no metadata.name; name the %s to %s",
                         resource->kind.name, action);
    return text_is(action, "get")       ? fetch(resource, error)
           : text_is(action, "patch")   ? patch(resource, error)
           : text_is(action, "replace") ? replace(resource, error)
                                        : send_deletion(resource, resource->wanted, error);
}

bool resource_stop(Resource *resource, GError **error) {
    if (resource->is_gone || !resource_runs(resource) || job_is_finished(resource->object))
        return true;
    /* A suspended job keeps its logs and checkpoints, for when the run is retried. */
    return (is_suspendable(resource) && set_suspended(resource, true, NULL)) ||
           remove_wholly(resource, error);
}
