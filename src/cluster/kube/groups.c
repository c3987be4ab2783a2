/* Pending pods use a quota too, so two jobs that each made some could wait for each other for
 * ever. A group's pods are made only when its namespace's quotas have room for all of them. */
#include "base/quantity.h"
#include "base/text.h"
#include "cluster/kube/parts.h"
#include "model/pod.h"
#include "model/selector.h"

struct Groups {
    Kube *kube;
    json_t *by_key; /* by namespace and name, in the order of arrival */
    gint64 version;
    guint source;
};

typedef struct {
    Resources resources;
    gint64 pods;
} Amount;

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

static Amount add(Amount sum, Amount each, gint64 times) {
    return (Amount){resources_add(sum.resources, each.resources, times),
                    sum.pods + each.pods * times};
}

static Amount at_least_nothing(Amount amount) {
    return (Amount){resources_max(amount.resources, (Resources){0}), MAX(amount.pods, 0)};
}

static Amount need_of(const json_t *group) {
    return (Amount){resources_from_json(json_at(group, "spec.minResources")),
                    json_integer_or(group, "spec.minMember", 1)};
}

static gint64 milli_in(const json_t *list, const char *name, const char *alias, gint64 absent) {
    const json_t *value = json_object_get(list, name);
    gint64 milli;
    return quantity_from_json(value ? value : json_object_get(list, alias), &milli) ? milli
                                                                                    : absent;
}

static Amount amount_in(const json_t *list, gint64 absent) {
    return (Amount){{milli_in(list, "requests.cpu", "cpu", absent),
                     milli_in(list, "requests.memory", "memory", absent) / 1000,
                     milli_in(list, "requests." GPU_RESOURCE, GPU_RESOURCE, absent) / 1000},
                    milli_in(list, "pods", "count/pods", absent) / 1000};
}

/* What the namespace's admitted groups have a right to, and do not use at the moment. */
static Amount unused_rights(const Groups *groups, const char *namespace) {
    Amount sum = {0};
    EACH_FIELD(key, group, groups->by_key) {
        if (text_is(object_namespace(group), namespace) &&
            json_is_at(group, "status.phase", "Scheduled"))
            sum = add(sum, need_of(group), 1);
    }
    EACH_FIELD(uid, pod, cache_pods(groups->kube->cache)) {
        if (text_is(object_namespace(pod), namespace) && object_label(pod, LABEL_GROUP) &&
            !pod_is_finished(pod))
            sum = add(sum, (Amount){pod_requests(pod), 1}, -1);
    }
    return at_least_nothing(sum);
}

static char *shortfall(Amount need, Amount room, const char *words) {
    if (need.pods <= room.pods)
        return resources_shortfall(need.resources, room.resources, words);
    return g_strdup_printf("asks for %" G_GINT64_FORMAT " pods, and %s %" G_GINT64_FORMAT,
                           need.pods, words, MAX(room.pods, 0));
}

static json_t *waiting(const char *phase, json_t *message) {
    return json_pack("{s:s, s:s, s:o}", "phase", phase, "reason", "Quota", "message", message);
}

/* NULL if the quota has room. Only the first that waits gets numbers, which change so often. */
static json_t *judge_by_quota(const Groups *groups, const json_t *group, const json_t *quota,
                              bool someone_waits) {
    Amount hard = amount_in(json_at(quota, "spec.hard"), G_MAXINT64 / 2);
    g_autofree char *allows = g_strdup_printf("the quota %s allows", object_name(quota));
    g_autofree char *never = shortfall(need_of(group), hard, allows);
    if (never)
        return waiting("Unschedulable", json_textf("it %s", never));
    if (someone_waits)
        return waiting("Queued", json_textf("other jobs are ahead of it for the quota %s",
                                            object_name(quota)));
    Amount room = add(add(hard, amount_in(json_at(quota, "status.used"), 0), -1),
                      unused_rights(groups, object_namespace(group)), -1);
    g_autofree char *has_left = g_strdup_printf("the quota %s has left", object_name(quota));
    g_autofree char *lacking = shortfall(need_of(group), room, has_left);
    return lacking ? waiting("Queued", json_textf("it %s", lacking)) : NULL;
}

static bool waits_before(const Groups *groups, const json_t *group) {
    EACH_FIELD(key, other, groups->by_key) {
        if (text_is(object_uid(other), object_uid(group)))
            break;
        if (text_is(object_namespace(other), object_namespace(group)) &&
            json_is_at(other, "status.phase", "Queued") &&
            json_is_at(other, "status.reason", "Quota"))
            return true;
    }
    return false;
}

static json_t *judge(const Groups *groups, const json_t *group) {
    json_t *verdict = json_at(group, "spec.queue") ? kueue_judge(groups->kube->kueue, group) : NULL;
    if (verdict || json_is_at(group, "status.phase", "Scheduled"))
        return verdict ? verdict : json_incref(json_at(group, "status"));
    EACH_FIELD(uid, quota, cache_quotas(groups->kube->cache)) {
        /* Whether a scoped quota applies is left for the API server to say. */
        if (!verdict && text_is(object_namespace(quota), object_namespace(group)) &&
            !json_at(quota, "spec.scopes") && !json_at(quota, "spec.scopeSelector"))
            verdict = judge_by_quota(groups, group, quota, waits_before(groups, group));
    }
    /* After a restart, a group that was running is made afresh. */
    if (verdict && !group_has_pods(groups->kube, group))
        return verdict;
    json_decref(verdict);
    return json_pack("{s:s}", "phase", "Scheduled");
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
    json_put(group, "metadata.creationTimestamp", time_json(g_get_real_time()));
    json_put(group, "status", json_incref(json_at(old, "status")));
    return store(groups, group, judge(groups, group));
}

void groups_remove(Groups *groups, json_t *group) {
    g_autofree char *key = key_of(object_namespace(group), object_name(group));
    if (json_at(group, "spec.queue"))
        kueue_withdraw(groups->kube->kueue, group);
    answer_later(json_incref(group), NULL, tell, groups);
    json_object_del(groups->by_key, key);
    groups_reconsider(groups);
}

void groups_forget_owner(Groups *groups, const json_t *job) {
    json_auto_t *owned = groups_list(groups, &(Query){.owner_uid = object_uid(job)});
    EACH_ITEM(group, json_at(owned, "items")) {
        groups_remove(groups, group);
    }
}

static gboolean judge_all(void *data) {
    Groups *groups = data;
    groups->source = 0;
    json_auto_t *all = json_copy(groups->by_key);
    EACH_FIELD(key, group, all) {
        json_auto_t *status = judge(groups, group);
        if (!json_same(status, json_at(group, "status")))
            store(groups, json_copy(group), json_incref(status));
    }
    return G_SOURCE_REMOVE;
}

void groups_reconsider(Groups *groups) {
    /* A quota's own count follows a pod's end by a moment, and each verdict is a write. */
    enum { SETTLING_MS = 50 };
    if (!groups->source && json_object_size(groups->by_key))
        groups->source = g_timeout_add(SETTLING_MS, judge_all, groups);
}
