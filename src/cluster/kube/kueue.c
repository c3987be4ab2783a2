/* A group with a queue becomes one of Kueue's Workloads, and gets its pods when that is admitted.
 */
#include "base/text.h"
#include "cluster/kube/feed.h"
#include "cluster/kube/parts.h"

#define KUEUE_GROUP "kueue.x-k8s.io"
#define ABSENCE_HOLDS (10 * SECOND)

struct Kueue {
    Kube *kube;
    char *api_version; /* NULL until Kueue has been found */
    Micros found_absent;
    bool is_looking;
    Informer *informer;
    json_t *workloads; /* by name, which holds the job's uid */
    json_t *flavors;   /* by name; null while being read */
    json_t *writing;   /* the names of the workloads being made or deleted */
    json_t *refusals;  /* by name */
};

Kueue *kueue_new(Kube *kube) {
    Kueue kueue = {kube, .workloads = json_object(), .flavors = json_object(),
                   .writing = json_object(), .refusals = json_object()};
    return g_memdup2(&kueue, sizeof kueue);
}

static gboolean reconsider(void *data) {
    groups_reconsider(((Kueue *)data)->kube->groups);
    return G_SOURCE_REMOVE;
}

static void on_synced(void *data) {
    reconsider(data);
}

static void on_workload(WatchEvent event, json_t *workload, void *data) {
    Kueue *kueue = data;
    json_object_del(kueue->writing, object_name(workload));
    if (event == WATCH_DELETED)
        json_object_del(kueue->workloads, object_name(workload));
    else
        json_object_set(kueue->workloads, object_name(workload), workload);
    reconsider(kueue);
}

static void on_discovered(json_t *group, const GError *error, void *data) {
    static const InformerHooks HOOKS = {.heard = on_workload, .synced = on_synced};
    Kueue *kueue = data;
    kueue->is_looking = false;
    kueue->api_version = g_strdup(json_string_at(group, "preferredVersion.groupVersion"));
    kueue->found_absent = error_is(error, WHERRY_ERROR_NOT_FOUND) ? g_get_monotonic_time() : 0;
    if (kueue->api_version) {
        g_autofree char *route =
            g_strdup_printf("/apis/%s/workloads?labelSelector=" LABEL_OWNER, kueue->api_version);
        kueue->informer = informer_new(kueue->kube->connection, route, "workloads", &HOOKS, kueue);
    }
    g_timeout_add(kueue->api_version || kueue->found_absent ? 0 : 1000, reconsider, kueue);
}

typedef struct {
    Kueue *kueue;
    char *name;
} Errand;

static Errand *errand_new(Kueue *kueue, const char *name) {
    return g_memdup2(&(Errand){kueue, g_strdup(name)}, sizeof(Errand));
}

static gboolean allow_retry(void *data) {
    g_autofree Errand *errand = data;
    g_autofree char *name = errand->name;
    json_object_del(errand->kueue->writing, name);
    if (json_is_null(json_object_get(errand->kueue->flavors, name)))
        json_object_del(errand->kueue->flavors, name);
    return reconsider(errand->kueue);
}

static void end_errand(Errand *errand, const GError *error) {
    enum { RETRY_MS = 3000 };
    reconsider(errand->kueue);
    if (error) {
        g_timeout_add(RETRY_MS, allow_retry, errand);
        return;
    }
    g_free(errand->name);
    g_free(errand);
}

static void on_written(json_t *unused, const GError *error, void *data) {
    Errand *errand = data;
    if (error && !error_is(error, WHERRY_ERROR_ALREADY_EXISTS))
        json_object_set_new(errand->kueue->refusals, errand->name, json_text(error->message));
    else
        json_object_del(errand->kueue->refusals, errand->name);
    end_errand(errand, error);
}

static void send_workload(Kueue *kueue, const json_t *group, const json_t *body) {
    const char *name = object_name(group);
    if (json_object_get(kueue->writing, name))
        return;
    json_object_set_new(kueue->writing, name, json_true());
    g_autofree char *route =
        g_strdup_printf("/apis/%s/namespaces/%s/workloads%s%s", kueue->api_version,
                        object_namespace(group), body ? "" : "/", body ? "" : name);
    lease_send(kueue->kube->lease, (Exchange){body ? "POST" : "DELETE", route, "workloads", body},
               on_written, errand_new(kueue, name));
}

static void submit(Kueue *kueue, const json_t *group) {
    /* Not as its controller, or Kueue's own support for these jobs would take it for its own. */
    json_t *owner = json_copy(object_owner(group));
    json_object_del(owner, "controller");
    json_auto_t *workload = json_pack(
        "{s:s, s:s, s:{s:s, s:{s:s}, s:[o]}, s:{s:O, s:O}}", "apiVersion", kueue->api_version,
        "kind", "Workload", "metadata", "name", object_name(group), "labels", LABEL_OWNER,
        object_owner_uid(group), "ownerReferences", owner, "spec", "queueName",
        json_at(group, "spec.queue"), "podSets", json_at(group, "spec.podSets"));
    send_workload(kueue, group, workload);
}

void kueue_withdraw(Kueue *kueue, const json_t *group) {
    json_object_del(kueue->refusals, object_name(group));
    json_object_del(kueue->writing, object_name(group));
    if (kueue->api_version)
        send_workload(kueue, group, NULL);
}

static void on_flavor(json_t *flavor, const GError *error, void *data) {
    Errand *errand = data;
    if (flavor)
        json_object_set_new(errand->kueue->flavors, errand->name,
                            json_pack("{s:O*}", "spec", json_at(flavor, "spec")));
    end_errand(errand, error);
}

/* NULL until it has been read. A flavor's labels cannot change while it is in use. */
static const json_t *find_flavor(Kueue *kueue, const char *name) {
    const json_t *flavor = json_object_get(kueue->flavors, name);
    if (!flavor) {
        json_object_set_new(kueue->flavors, name, json_null());
        g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
        g_autofree char *route =
            g_strdup_printf("/apis/%s/resourceflavors/%s", kueue->api_version, escaped);
        connection_send(kueue->kube->connection, (Exchange){"GET", route, "resourceflavors"},
                        on_flavor, errand_new(kueue, name));
    }
    return json_is_object(flavor) ? flavor : NULL;
}

static void add_placement(json_t *status, const char *pod_set, const json_t *labels,
                          const json_t *tolerations) {
    json_t *placement = json_edit_object(json_edit_object(status, "podSets"), pod_set);
    json_object_update(json_edit_object(placement, "nodeSelector"), (json_t *)labels);
    json_array_extend(json_edit_array(placement, "tolerations"), (json_t *)tolerations);
}

static json_t *waiting(const json_t *group, const char *reason, const char *why) {
    return json_pack(
        "{s:s, s:s, s:o}", "phase", "Queued", "reason", reason, "message",
        json_textf("in Kueue's queue %s, %s", json_string_at(group, "spec.queue"), why));
}

/* The pods must land on the nodes whose quota they were given. */
static json_t *admitted(Kueue *kueue, const json_t *group, const json_t *workload) {
    json_auto_t *status = json_pack("{s:s}", "phase", "Scheduled");
    EACH_ITEM(assignment, json_at(workload, "status.admission.podSetAssignments")) {
        json_auto_t *seen = json_object();
        EACH_FIELD(resource, name, json_at(assignment, "flavors")) {
            const json_t *flavor = find_flavor(kueue, json_string_value(name));
            if (!flavor)
                return waiting(group, "Kueue", "it is admitted, and its flavors are being read");
            if (!json_object_get(seen, json_string_value(name)))
                add_placement(status, json_string_or(assignment, "name", "main"),
                              json_at(flavor, "spec.nodeLabels"),
                              json_at(flavor, "spec.tolerations"));
            json_object_set(seen, json_string_value(name), name);
        }
    }
    EACH_ITEM(check, json_at(workload, "status.admissionChecks")) {
        EACH_ITEM(update, json_at(check, "podSetUpdates")) {
            add_placement(status, json_string_or(update, "name", "main"),
                          json_at(update, "nodeSelector"), json_at(update, "tolerations"));
        }
    }
    return json_incref(status);
}

static bool holds(const json_t *workload, const char *type) {
    return json_is_at(object_condition(workload, type), "status", "True");
}

static json_t *judge_workload(Kueue *kueue, const json_t *group, const json_t *workload) {
    if (holds(workload, "Evicted")) {
        /* A new Workload queues it again, and gives back the room that this one holds. */
        if (!json_is_false(json_at(workload, "spec.active")) && !group_has_pods(kueue->kube, group))
            send_workload(kueue, group, NULL);
        return waiting(group, "Evicted",
                       json_string_or(object_condition(workload, "Evicted"), "message", "evicted"));
    }
    if (holds(workload, "Admitted"))
        return admitted(kueue, group, workload);
    return waiting(group, "Kueue",
                   json_string_or(object_condition(workload, "QuotaReserved"), "message",
                                  "it waits for its turn"));
}

json_t *kueue_judge(Kueue *kueue, const json_t *group) {
    bool runs_without = json_is_at(group, "status.phase", "Scheduled") && !kueue->api_version;
    if (runs_without ||
        (kueue->found_absent && g_get_monotonic_time() < kueue->found_absent + ABSENCE_HOLDS))
        return NULL;
    if (!kueue->api_version && !kueue->is_looking) {
        kueue->is_looking = true;
        connection_send(kueue->kube->connection,
                        (Exchange){"GET", "/apis/" KUEUE_GROUP, "workloads"}, on_discovered, kueue);
    }
    if (!informer_is_synced(kueue->informer))
        return json_pack("{s:s}", "phase", "Pending");
    const json_t *workload = json_object_get(kueue->workloads, object_name(group));
    if (workload && !object_is_deleting(workload))
        return judge_workload(kueue, group, workload);
    if (group_has_pods(kueue->kube, group))
        return waiting(group, "Evicted", "its Workload was deleted");
    if (!workload)
        submit(kueue, group);
    const char *refusal = json_string_value(json_object_get(kueue->refusals, object_name(group)));
    return refusal ? waiting(group, "Kueue", refusal) : json_pack("{s:s}", "phase", "Pending");
}
