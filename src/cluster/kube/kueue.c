/* A group with a queue becomes one of Kueue's Workloads, and has pods only while that is admitted.
 * All that is kept here goes by the namespace and uid of the job. */
#include "base/text.h"
#include "cluster/kube/parts.h"
#include "cluster/kube/workload.h"

struct Kueue {
    Kube *kube;
    const char *version; /* NULL until Kueue has been found */
    Informer *apis, *workloads, *flavors, *priority_classes;
    json_t *by_job;
    json_t *writing;  /* the method of a write that the watch has yet to show */
    json_t *refusals; /* of the last write */
    json_t *unwanted; /* a set */
};

static char *key_of(const json_t *object, const char *job_uid) {
    return g_strjoin("/", object_namespace(object), job_uid, NULL);
}

static void reconsider(void *data) {
    groups_reconsider(((Kueue *)data)->kube->groups);
}

typedef struct {
    Kueue *kueue;
    char *key;
} Errand;

static gboolean allow_retry(void *data) {
    g_autofree Errand *errand = data;
    g_autofree char *key = errand->key;
    json_object_del(errand->kueue->writing, key);
    reconsider(errand->kueue);
    return G_SOURCE_REMOVE;
}

static void on_written(json_t *unused, const GError *error, void *data) {
    enum { RETRY_MS = 2000 };
    Errand *errand = data;
    if (!error) {
        json_object_del(errand->kueue->refusals, errand->key);
        g_free(errand->key);
        g_free(errand);
        return;
    }
    if (!error_is(error, WHERRY_ERROR_ALREADY_EXISTS) && !error_is(error, WHERRY_ERROR_CONFLICT))
        json_object_set_new(errand->kueue->refusals, errand->key, json_text(error->message));
    reconsider(errand->kueue);
    g_timeout_add(RETRY_MS, allow_retry, errand);
}

/* Takes `body`. `named` is the Workload or its group, which share a name. */
static void write_workload(Kueue *kueue, const char *method, const json_t *named, json_t *body) {
    json_auto_t *owned = body;
    g_autofree char *key = key_of(named, object_owner_uid(named));
    if (json_object_get(kueue->writing, key))
        return;
    json_object_set_new(kueue->writing, key, json_string(method));
    bool is_new = text_is(method, "POST");
    g_autofree char *route = g_strdup_printf(
        "/apis/" KUEUE_GROUP "/%s/namespaces/%s/workloads%s%s%s", kueue->version,
        object_namespace(named), is_new ? "" : "/", is_new ? "" : object_name(named),
        text_is(method, "PATCH") ? "/status" : "");
    lease_send(kueue->kube->lease, (Exchange){method, route, "workloads", owned}, on_written,
               g_memdup2(&(Errand){kueue, g_strdup(key)}, sizeof(Errand)));
}

static void on_workload(WatchEvent event, json_t *workload, void *data) {
    Kueue *kueue = data;
    if (!object_owner_uid(workload))
        return;
    g_autofree char *key = key_of(workload, object_owner_uid(workload));
    bool is_leaving = event == WATCH_DELETED || object_is_deleting(workload);
    if (is_leaving || !text_is(json_string_value(json_object_get(kueue->writing, key)), "DELETE"))
        json_object_del(kueue->writing, key);
    if (event == WATCH_DELETED)
        json_object_del(kueue->by_job, key);
    else
        json_object_set(kueue->by_job, key, workload);
    reconsider(kueue);
}

static void on_setting(WatchEvent event, json_t *object, void *data) {
    reconsider(data);
}

static json_t *without_managers(json_t *object, void *data) {
    json_object_del(json_at(object, "metadata"), "managedFields");
    return json_incref(object);
}

static const char *served_version(const Kueue *kueue) {
    const char *found = NULL;
    EACH_FIELD(uid, api, informer_objects(kueue->apis)) {
        if (json_is_at(api, "spec.version", "v1beta2"))
            return "v1beta2";
        found = json_is_at(api, "spec.version", "v1beta1") ? "v1beta1" : found;
    }
    return found;
}

static void start_following(Kueue *kueue) {
    static const InformerHooks WORKLOADS = {without_managers, NULL, on_workload, reconsider};
    static const InformerHooks SETTINGS = {without_managers, NULL, on_setting, reconsider};
    Connection *connection = kueue->kube->connection;
    kueue->version = served_version(kueue);
    g_autofree char *workloads = g_strdup_printf(
        "/apis/" KUEUE_GROUP "/%s/workloads?labelSelector=" LABEL_OWNER, kueue->version);
    g_autofree char *flavors =
        g_strdup_printf("/apis/" KUEUE_GROUP "/%s/resourceflavors", kueue->version);
    kueue->workloads = informer_new(connection, workloads, "workloads", &WORKLOADS, kueue);
    kueue->flavors = informer_new(connection, flavors, "resourceflavors", &SETTINGS, kueue);
    kueue->priority_classes = informer_new(connection, "/apis/scheduling.k8s.io/v1/priorityclasses",
                                           "priorityclasses", &SETTINGS, kueue);
}

static bool is_kueues(const json_t *api, void *data) {
    return json_is_at(api, "spec.group", KUEUE_GROUP);
}

/* Discovery cannot be watched, and the CRD of Workloads is megabytes large. */
Kueue *kueue_new(Kube *kube) {
    static const InformerHooks HOOKS = {without_managers, is_kueues, on_setting, reconsider};
    Kueue *kueue = g_new(Kueue, 1);
    *kueue = (Kueue){kube, .by_job = json_object(), .writing = json_object(),
                     .refusals = json_object(), .unwanted = json_object()};
    kueue->apis = informer_new(kube->connection, "/apis/apiregistration.k8s.io/v1/apiservices",
                               "apiservices", &HOOKS, kueue);
    return kueue;
}

bool kueue_is_absent(const Kueue *kueue) {
    return informer_is_synced(kueue->apis) && !served_version(kueue);
}

static bool catch_up(Kueue *kueue) {
    if (!kueue->version && informer_is_synced(kueue->apis) && served_version(kueue))
        start_following(kueue);
    return informer_is_synced(kueue->workloads) && informer_is_synced(kueue->flavors) &&
           informer_is_synced(kueue->priority_classes);
}

void kueue_withdraw(Kueue *kueue, const json_t *object, const char *job_uid) {
    g_autofree char *key = key_of(object, job_uid);
    json_object_set_new(kueue->unwanted, key, json_true());
    reconsider(kueue);
}

void kueue_delete_unwanted(Kueue *kueue) {
    if (!json_object_size(kueue->unwanted) || (!kueue_is_absent(kueue) && !catch_up(kueue)))
        return;
    json_auto_t *unwanted = json_copy(kueue->unwanted);
    EACH_FIELD(key, yes, unwanted) {
        const json_t *workload = json_object_get(kueue->by_job, key);
        if (workload && !object_is_deleting(workload)) {
            write_workload(kueue, "DELETE", workload, NULL);
        } else if (!json_object_get(kueue->writing, key)) {
            json_object_del(kueue->unwanted, key);
            json_object_del(kueue->refusals, key);
        }
    }
}

static json_t *undecided(void) {
    return json_pack("{s:s}", "phase", "Pending");
}

/* The reason Evicted makes the controller take the group's pods away, at no cost in retries. */
static json_t *waiting(const json_t *group, const char *reason, const char *why) {
    return json_pack("{s:s, s:s, s:o}", "phase", "Queued", "reason", reason, "message",
                     json_textf("in Kueue's queue %s: %.*s", json_string_at(group, "spec.queue"),
                                (int)strlen(why) - g_str_has_suffix(why, "."), why));
}

static json_t *submit(Kueue *kueue, const json_t *group, const char *key) {
    const char *wanted = json_string_at(group, "spec.priorityClassName");
    const json_t *class = NULL;
    EACH_FIELD(uid, each, informer_objects(kueue->priority_classes)) {
        if (wanted ? text_is(object_name(each), wanted) : json_true_at(each, "globalDefault"))
            class = each;
    }
    if (wanted && !class) {
        g_autofree char *why = g_strconcat("there is no PriorityClass ", wanted, NULL);
        return waiting(group, "Refused", why);
    }
    write_workload(kueue, "POST", group, workload_new(kueue->version, group, class));
    const char *refusal = json_string_value(json_object_get(kueue->refusals, key));
    return refusal ? waiting(group, "Refused", refusal) : undecided();
}

static json_t *judge_admitted(Kueue *kueue, const json_t *group, const json_t *workload) {
    json_t *placements = workload_placements(workload, informer_objects(kueue->flavors));
    if (!placements)
        return waiting(group, "Kueue", "it is admitted to a ResourceFlavor that is not there");
    /* Where Kueue is set to wait for this, it evicts a Workload that never says it. */
    if (!workload_holds(workload, "PodsReady") && group_has_started(kueue->kube, group))
        write_workload(kueue, "PATCH", workload, workload_ready_patch(workload));
    return json_pack("{s:s, s:o}", "phase", "Scheduled", "podSets", placements);
}

static json_t *judge_workload(Kueue *kueue, const json_t *group, const json_t *workload) {
    bool has_room = workload_holds(workload, "QuotaReserved");
    if (workload_holds(workload, "Evicted")) {
        if (has_room && !group_has_pods(kueue->kube, group))
            write_workload(kueue, "PATCH", workload, workload_release_patch(workload));
        return waiting(group, "Evicted",
                       json_string_or(object_condition(workload, "Evicted"), "message", "evicted"));
    }
    if (workload_holds(workload, "Admitted"))
        return judge_admitted(kueue, group, workload);
    if (group_has_pods(kueue->kube, group))
        return waiting(group, "Evicted", "it is no longer admitted");
    return waiting(group, "Kueue",
                   json_is_false(json_at(workload, "spec.active")) ? "its Workload is deactivated"
                   : has_room ? "it has room, and waits for its admission checks"
                              : json_string_or(object_condition(workload, "QuotaReserved"),
                                               "message", "it waits for its turn"));
}

json_t *kueue_judge(Kueue *kueue, const json_t *group) {
    bool started_without =
        json_is_at(group, "status.phase", "Scheduled") && !json_at(group, "status.podSets");
    if (started_without || kueue_is_absent(kueue))
        return NULL;
    g_autofree char *key = key_of(group, object_owner_uid(group));
    json_object_del(kueue->unwanted, key);
    if (!catch_up(kueue) ||
        text_is(json_string_value(json_object_get(kueue->writing, key)), "DELETE"))
        return undecided();
    const json_t *workload = json_object_get(kueue->by_job, key);
    bool is_live = workload && !object_is_deleting(workload);
    if (is_live && workload_is_for(workload, group))
        return judge_workload(kueue, group, workload);
    if (group_has_pods(kueue->kube, group))
        return waiting(group, "Evicted",
                       is_live ? "it now asks for something else" : "its Workload was deleted");
    if (is_live)
        write_workload(kueue, "DELETE", workload, NULL);
    return workload ? undecided() : submit(kueue, group, key);
}
