/* Pending pods use a quota too, so two jobs that each made some could wait for each other for
 * ever. A group's pods are made only when its namespace's quotas have room for all of them. */
#include "base/text.h"
#include "cluster/kube/parts.h"
#include "cluster/kube/quota.h"
#include "model/job.h"
#include "model/pod.h"
#include "model/selector.h"

/* How long the groups of running jobs may take to be made again after a restart. */
#define LONGEST_RECOVERY (10 * SECOND)

struct Groups {
    Kube *kube;
    json_t *by_key;         /* by namespace and name */
    Informer *limit_ranges; /* NULL until a quota matters */
    Micros recovered_by;
    gint64 version;
    guint source;
};

Groups *groups_new(Kube *kube) {
    return g_memdup2(&(Groups){kube, json_object()}, sizeof(Groups));
}

static char *key_of(const char *namespace, const char *name) {
    return g_strjoin("/", namespace, name, NULL);
}

json_t *groups_find(const Groups *groups, const char *namespace, const char *name) {
    g_autofree char *key = key_of(namespace, name);
    return json_object_get(groups->by_key, key);
}

json_t *groups_list(const Groups *groups, const Query *query) {
    json_t *list = json_pack("{s:[], s:{s:s}}", "items", "metadata", "resourceVersion", "0");
    g_autoptr(Selector) selector = selector_parse(query->labels, query->fields, NULL);
    EACH_FIELD(key, group, groups->by_key) {
        if ((!query->namespace || text_is(query->namespace, object_namespace(group))) &&
            (!query->owner_uid || text_is(query->owner_uid, object_owner_uid(group))) &&
            selector_matches(selector, group))
            json_array_append(json_at(list, "items"), group);
    }
    return list;
}

static bool is_member(const json_t *pod, const json_t *group) {
    return text_is(object_label(pod, LABEL_GROUP), object_name(group)) &&
           text_is(object_namespace(pod), object_namespace(group));
}

bool group_has_pods(const Kube *kube, const json_t *group) {
    EACH_FIELD(uid, pod, cache_pods(kube->cache)) {
        if (is_member(pod, group) && !pod_is_finished(pod))
            return true;
    }
    return false;
}

bool group_has_started(const Kube *kube, const json_t *group) {
    gint64 running = 0;
    EACH_FIELD(uid, pod, cache_pods(kube->cache)) {
        if (!is_member(pod, group) || object_is_deleting(pod))
            continue;
        if (text_is(pod_phase(pod), "Pending"))
            return false;
        running++;
    }
    return running > 0;
}

static void reconsider(void *data) {
    groups_reconsider(data);
}

static gboolean on_recovered(void *data) {
    groups_reconsider(data);
    return G_SOURCE_REMOVE;
}

static void on_limit_range(WatchEvent event, json_t *range, void *data) {
    groups_reconsider(data);
}

/* A job that had only some of its pods when the server stopped has a right to the rest. */
static bool is_recovering(const Groups *groups, const char *namespace) {
    if (g_get_monotonic_time() >= groups->recovered_by)
        return false;
    EACH_FIELD(uid, pod, cache_pods(groups->kube->cache)) {
        const char *name = object_label(pod, LABEL_GROUP);
        if (name && text_is(object_namespace(pod), namespace) && !object_is_deleting(pod) &&
            !json_is_at(groups_find(groups, namespace, name), "status.phase", "Scheduled"))
            return true;
    }
    return false;
}

static bool can_count(Groups *groups, const char *namespace) {
    static const InformerHooks HOOKS = {.heard = on_limit_range, .synced = reconsider};
    if (!groups->limit_ranges) {
        groups->limit_ranges = informer_new(groups->kube->connection, "/api/v1/limitranges",
                                            "limitranges", &HOOKS, groups);
        groups->recovered_by = g_get_monotonic_time() + LONGEST_RECOVERY;
        g_timeout_add((LONGEST_RECOVERY + SECOND) / MILLISECOND, on_recovered, groups);
    }
    return informer_is_synced(groups->limit_ranges) && !is_recovering(groups, namespace);
}

/* NULL if all have room. `awaited` is the set of quotas that earlier groups wait for; without it,
 * the group is left for the next pass over them all. */
static json_t *judge_by_quotas(Groups *groups, const json_t *group, json_t *awaited) {
    json_auto_t *verdict = NULL;
    const char *awaits = NULL;
    EACH_FIELD(uid, quota, cache_quotas(groups->kube->cache)) {
        if (!text_is(object_namespace(quota), object_namespace(group)))
            continue;
        /* After a restart, a group that was running is made afresh. */
        if (group_has_pods(groups->kube, group))
            return NULL;
        if (!can_count(groups, object_namespace(group)) || !awaited)
            return json_pack("{s:s}", "phase", "Pending");
        QuotaFacts facts = {groups->by_key, cache_pods(groups->kube->cache),
                            informer_objects(groups->limit_ranges)};
        json_auto_t *status = quota_judge(quota, group, &facts, json_object_get(awaited, uid));
        if (json_is_at(status, "phase", "Unschedulable"))
            return json_incref(status);
        if (status && !verdict) {
            verdict = json_incref(status);
            awaits = uid;
        }
    }
    if (awaits)
        json_object_set_new(awaited, awaits, json_true());
    return json_incref(verdict);
}

static json_t *judge(Groups *groups, const json_t *group, json_t *awaited) {
    json_auto_t *of_queue =
        json_at(group, "spec.queue") ? kueue_judge(groups->kube->kueue, group) : NULL;
    if (of_queue && !json_is_at(of_queue, "phase", "Scheduled"))
        return json_incref(of_queue);
    json_t *of_quota = json_is_at(group, "status.phase", "Scheduled")
                           ? NULL
                           : judge_by_quotas(groups, group, awaited);
    return of_quota   ? of_quota
           : of_queue ? json_incref(of_queue)
                      : json_pack("{s:s}", "phase", "Scheduled");
}

static void tell(json_t *group, const GError *none, void *data) {
    const Groups *groups = data;
    const json_t *present = groups_find(groups, object_namespace(group), object_name(group));
    cache_tell(groups->kube->cache, KIND_POD_GROUP,
               text_is(object_uid(present), object_uid(group)) ? WATCH_MODIFIED : WATCH_DELETED,
               group);
}

/* Takes both. */
static json_t *store(Groups *groups, json_t *group, json_t *status) {
    g_autofree char *key = key_of(object_namespace(group), object_name(group));
    json_put(group, "status", status);
    json_put(group, "metadata.resourceVersion", json_textf("%" G_GINT64_FORMAT, ++groups->version));
    json_object_set(groups->by_key, key, group);
    answer_later(group, NULL, tell, groups);
    return group;
}

json_t *groups_put(Groups *groups, json_t *given) {
    const json_t *old = groups_find(groups, object_namespace(given), object_name(given));
    g_autofree char *uid = g_uuid_string_random();
    json_t *group = json_copy(given);
    json_put(group, "metadata.uid", json_string(old ? object_uid(old) : uid));
    json_put(group, "status", json_incref(json_at(old, "status")));
    json_t *status = judge(groups, group, NULL);
    if (!json_is_at(status, "phase", "Scheduled"))
        groups_reconsider(groups);
    return store(groups, group, status);
}

void groups_remove(Groups *groups, json_t *group) {
    g_autofree char *key = key_of(object_namespace(group), object_name(group));
    if (json_at(group, "spec.queue"))
        kueue_withdraw(groups->kube->kueue, group, object_owner_uid(group));
    answer_later(json_incref(group), NULL, tell, groups);
    json_object_del(groups->by_key, key);
    groups_reconsider(groups);
}

void groups_hear_of_job(Groups *groups, WatchEvent event, const json_t *job) {
    /* One that ended while no server ran has a Workload, and no group. */
    if (job_is_stopped(job) && json_at(job_policy(job, "schedulingPolicy"), "queue"))
        kueue_withdraw(groups->kube->kueue, job, object_uid(job));
    if (event != WATCH_DELETED)
        return;
    json_auto_t *owned = groups_list(groups, &(Query){.owner_uid = object_uid(job)});
    EACH_ITEM(group, json_at(owned, "items")) {
        groups_remove(groups, group);
    }
}

void groups_hear_of_pod(Groups *groups, WatchEvent event, const json_t *pod) {
    const json_t *group =
        groups_find(groups, object_namespace(pod), object_label(pod, LABEL_GROUP));
    if (event == WATCH_DELETED || pod_is_finished(pod) || json_at(group, "spec.queue"))
        groups_reconsider(groups);
}

/* An order that a restart of the server does not change. */
static int by_age(const void *a, const void *b) {
    const json_t *one = *(json_t *const *)a, *other = *(json_t *const *)b;
    int order = g_strcmp0(json_string_at(one, "metadata.creationTimestamp"),
                          json_string_at(other, "metadata.creationTimestamp"));
    return order ? order : strcmp(object_name(one), object_name(other));
}

static gboolean judge_all(void *data) {
    Groups *groups = data;
    groups->source = 0;
    g_autoptr(GPtrArray) line = g_ptr_array_new_with_free_func(json_release);
    EACH_FIELD(key, group, groups->by_key) {
        g_ptr_array_add(line, json_incref(group));
    }
    g_ptr_array_sort(line, by_age);
    json_auto_t *awaited = json_object();
    for (guint i = 0; i < line->len; i++) {
        json_t *group = line->pdata[i];
        json_auto_t *status = judge(groups, group, awaited);
        if (!json_same(status, json_at(group, "status")))
            store(groups, json_copy(group), json_incref(status));
    }
    kueue_delete_unwanted(groups->kube->kueue);
    return G_SOURCE_REMOVE;
}

void groups_reconsider(Groups *groups) {
    /* A quota's own count follows a pod's end by a moment, and each verdict is a write. */
    enum { SETTLING_MS = 50 };
    if (!groups->source)
        groups->source = g_timeout_add(SETTLING_MS, judge_all, groups);
}
