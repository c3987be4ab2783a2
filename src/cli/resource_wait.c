/* How `wherry resource` waits for an object. */
#include "cli/follow.h"
#include "cli/output.h"
#include "cli/resource.h"
#include "model/field_query.h"
#include "model/job.h"
#include "model/pod.h"

typedef struct {
    Resource *resource;
    ResourceTest is_reached;
    Watch *watch;
    GError *failure;
} Waiter;

bool resource_is_job(const Resource *resource) {
    return kind_owns_pods(&resource->kind) && !kind_is_interactive(resource->kind.id);
}

bool resource_runs(const Resource *resource) {
    return resource_is_job(resource) || resource->kind.id == KIND_POD;
}

static bool state_is(const Resource *resource, const char *state) {
    return resource_runs(resource) &&
           text_is(state, resource_is_job(resource) ? job_state(resource->object)
                                                    : pod_phase(resource->object));
}

static bool has_ended(const Resource *resource) {
    return state_is(resource, "Succeeded") || state_is(resource, "Failed");
}

static Tally tally_of(const Resource *resource, const char *condition) {
    Tally tally;
    condition_tally(condition, resource->object, &tally, NULL);
    return tally;
}

static bool has_succeeded(const Resource *resource) {
    Tally tally = tally_of(resource, resource->success);
    return tally.holding == tally.terms &&
           (!resource->awaits_end || state_is(resource, "Succeeded"));
}

bool resource_has_failed(const Resource *resource) {
    return tally_of(resource, resource->failure).holding ||
           (state_is(resource, "Failed") && !(*resource->success && has_succeeded(resource)));
}

static bool is_decided(const Resource *resource) {
    bool is_final =
        has_ended(resource) && (!resource_is_job(resource) || job_is_stopped(resource->object));
    return is_final || resource_has_failed(resource) || has_succeeded(resource);
}

void resource_set_object(Resource *resource, json_t *object) {
    json_decref(resource->object);
    resource->object = object;
    resource->is_gone = false;
    /* Straight from Kubernetes, another operator's job has only its conditions. */
    if (resource_is_job(resource) && !json_at(object, "status.progress") &&
        client_target(resource->client)->is_kubernetes)
        json_put(object, "status.progress", job_progress_from_conditions(object));
}

static void observe(Resource *resource, json_t *object, bool is_gone) {
    resource->is_gone = is_gone || !text_is(object_uid(object), object_uid(resource->object));
    if (!resource->is_gone)
        resource_set_object(resource, json_incref(object));
}

static bool is_over(const Waiter *waiter) {
    return waiter->failure || waiter->resource->is_gone || waiter->resource->is_terminated ||
           waiter->is_reached(waiter->resource);
}

/* Stops at the first version that will do, since a condition may hold only for a while. */
static bool catch_up(Waiter *waiter) {
    for (bool has_news = true; has_news && !is_over(waiter);) {
        json_auto_t *events = json_array();
        has_news = watch_take(waiter->watch, events, &waiter->failure) && json_array_size(events);
        EACH_ITEM(event, events) {
            json_t *listed = json_array_get(json_at(event, "items"), 0);
            if (!is_over(waiter))
                observe(waiter->resource, listed ? listed : json_at(event, "object"),
                        json_is_at(event, "type", "DELETED"));
        }
    }
    return is_over(waiter);
}

/* The logs of what has ended are shown to their end, which tells why it failed. */
static bool has_seen_enough(void *data) {
    Waiter *waiter = data;
    return catch_up(waiter) && (!has_ended(waiter->resource) || waiter->resource->is_terminated);
}

static bool await(Resource *resource, ResourceTest is_reached, bool *has_logs, GError **error) {
    Waiter waiter = {resource, is_reached};
    json_auto_t *first = json_incref(resource->object);
    g_autofree char *by_name = g_strconcat("metadata.name=", object_name(first), NULL);
    Selection selection = {&resource->kind, resource->namespace, NULL, by_name};
    g_autoptr(Watch) watch = waiter.watch = watch_open(resource->client, &selection, error);
    if (!watch)
        return false;
    const LogQuery query = {
        .follow = true, .tail = -1, .is_enough = has_seen_enough, .data = &waiter};
    if (has_logs && *has_logs)
        *has_logs = logs_print(resource->client, first, &query, NULL) && catch_up(&waiter);
    while (!catch_up(&waiter))
        g_main_context_iteration(NULL, TRUE);
    if (waiter.failure)
        g_propagate_error(error, waiter.failure);
    return !waiter.failure;
}

bool resource_await(Resource *resource, ResourceTest is_reached, GError **error) {
    return await(resource, is_reached, NULL, error);
}

static bool report_failure(const Resource *resource, bool can_ask, GError **error) {
    const char *name = object_name(resource->object);
    if (!state_is(resource, "Failed"))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the %s %s met the failure condition `%s`; see `wherry describe %s/%s`",
                         resource->kind.name, name, resource->failure, resource->kind.plural, name);
    json_auto_t *why =
        can_ask ? api_get_about(resource->client, resource->object, "why", NULL) : NULL;
    g_autofree char *heading = g_strdup_printf("%s failed:", name);
    if (why)
        print_why(stderr, heading, why);
    else
        say("%s %s; `wherry why %s -n %s` says more", heading,
            json_string_or(resource->object, "status.progress.message",
                           "its status gives no cause"),
            name, resource->namespace);
    return false;
}

bool resource_await_outcome(Resource *resource, GError **error) {
    if (!*resource->success && !*resource->failure && !resource->awaits_end)
        return true;
    bool can_ask = resource_runs(resource) && !client_target(resource->client)->is_kubernetes;
    bool has_logs = can_ask;
    if (!await(resource, is_decided, &has_logs, error))
        return false;
    const char *name = object_name(resource->object);
    if (resource->is_terminated)
        return true;
    if (resource->is_gone)
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "the %s %s was deleted while this step waited for it; retry the run",
                         resource->kind.name, name);
    if (has_logs && state_is(resource, "Failed") && resource_has_failed(resource))
        return false;
    if (resource_has_failed(resource))
        return report_failure(resource, can_ask, error);
    return has_succeeded(resource) ||
           error_set(error, WHERRY_ERROR_INVALID,
                     "the %s %s has succeeded, but the success condition `%s` does not hold; "
                     "compare it with `wherry get %s %s -o yaml`",
                     resource->kind.name, name, resource->success, resource->kind.plural, name);
}
