#include "cluster/kube/quota.h"

#include "base/quantity.h"
#include "base/text.h"
#include "model/object.h"
#include "model/pod.h"

/* One line of a quota, such as limits.memory. Amounts are in thousandths. */
typedef struct {
    const json_t *quota;
    const QuotaFacts *facts;
    const char *key;
    const char *resource;
    bool counts_limits;
} Line;

static Line line_of(const json_t *quota, const char *key, const QuotaFacts *facts) {
    bool counts_limits = g_str_has_prefix(key, "limits.");
    const char *resource = counts_limits || g_str_has_prefix(key, "requests.")
                               ? strchr(key, '.') + 1
                           : text_is(key, "count/pods") ? "pods"
                                                        : key;
    return (Line){quota, facts, key, resource, counts_limits};
}

static gint64 add(gint64 sum, gint64 each, gint64 times) {
    return (gint64)MIN((__int128)sum + (__int128)each * times, G_MAXINT64);
}

static bool read_amount(const json_t *object, const char *path, const char *key, gint64 *milli) {
    return quantity_from_json(json_object_get(json_at(object, path), key), milli);
}

static bool is_beside(const Line *line, const json_t *object) {
    return text_is(object_namespace(object), object_namespace(line->quota));
}

static gint64 container_amount(const Line *line, const json_t *container) {
    gint64 milli = 0;
    if ((!line->counts_limits &&
         read_amount(container, "resources.requests", line->resource, &milli)) ||
        read_amount(container, "resources.limits", line->resource, &milli))
        return milli;
    EACH_FIELD(uid, range, line->facts->limit_ranges) {
        if (is_beside(line, range) &&
            read_amount(json_find(json_at(range, "spec.limits"), "type", "Container"),
                        line->counts_limits ? "default" : "defaultRequest", line->resource, &milli))
            return milli;
    }
    return 0;
}

static gint64 pod_amount(const Line *line, const json_t *pod) {
    if (text_is(line->resource, "pods"))
        return 1000;
    gint64 lasting = 0, peak = 0;
    EACH_ITEM(container, json_at(pod, "spec.initContainers")) {
        gint64 with_it = add(lasting, container_amount(line, container), 1);
        peak = MAX(peak, with_it);
        lasting = json_is_at(container, "restartPolicy", "Always") ? with_it : lasting;
    }
    EACH_ITEM(container, json_at(pod, "spec.containers")) {
        lasting = add(lasting, container_amount(line, container), 1);
    }
    return MAX(peak, lasting);
}

static bool is_best_effort(const Line *line, const json_t *pod) {
    Line cpu = line_of(line->quota, "cpu", line->facts);
    Line memory = line_of(line->quota, "memory", line->facts);
    return !pod_amount(&cpu, pod) && !pod_amount(&memory, pod);
}

/* A scope that is not known here is left for the API server to apply. */
static bool is_in_scope(const Line *line, const json_t *pod, const char *scope,
                        const json_t *expression) {
    if (text_is(scope, "Terminating") || text_is(scope, "NotTerminating"))
        return (json_at(pod, "spec.activeDeadlineSeconds") != NULL) ==
               text_is(scope, "Terminating");
    if (text_is(scope, "BestEffort") || text_is(scope, "NotBestEffort"))
        return is_best_effort(line, pod) == text_is(scope, "BestEffort");
    if (!text_is(scope, "PriorityClass"))
        return false;
    const char *class = json_string_or(pod, "spec.priorityClassName", "");
    const char *test = json_string_or(expression, "operator", "Exists");
    if (text_is(test, "In") || text_is(test, "NotIn"))
        return json_has_string(json_at(expression, "values"), class) == text_is(test, "In");
    return (*class != '\0') == text_is(test, "Exists");
}

static gint64 charge_for(const Line *line, const json_t *pod) {
    EACH_ITEM(scope, json_at(line->quota, "spec.scopes")) {
        if (!is_in_scope(line, pod, json_string_value(scope), NULL))
            return 0;
    }
    EACH_ITEM(expression, json_at(line->quota, "spec.scopeSelector.matchExpressions")) {
        if (!is_in_scope(line, pod, json_string_at(expression, "scopeName"), expression))
            return 0;
    }
    return pod_amount(line, pod);
}

static gint64 need_of(const Line *line, const json_t *group) {
    gint64 need = 0, asked = 0;
    gint64 members = json_integer_or(group, "spec.minMember", 1);
    EACH_ITEM(set, json_at(group, "spec.podSets")) {
        gint64 count = MIN(json_integer_or(set, "count", 0), members);
        need = add(need, charge_for(line, json_at(set, "template")), count);
        members -= count;
    }
    if (!line->counts_limits && !json_at(line->quota, "spec.scopes") &&
        !json_at(line->quota, "spec.scopeSelector"))
        read_amount(group, "spec.minResources", line->resource, &asked);
    return MAX(need, asked);
}

/* What is in use, and what admitted groups have a right to and do not use at the moment. */
static gint64 taken(const Line *line) {
    json_auto_t *by_group = json_object();
    gint64 seen = 0, counted = 0;
    EACH_FIELD(uid, pod, line->facts->pods) {
        if (!is_beside(line, pod) || pod_is_finished(pod))
            continue;
        gint64 charge = charge_for(line, pod);
        const char *group = object_label(pod, LABEL_GROUP);
        seen = add(seen, charge, 1);
        if (group)
            json_object_set_new(
                by_group, group,
                json_integer(add(json_integer_value(json_object_get(by_group, group)), charge, 1)));
    }
    read_amount(line->quota, "status.used", line->key, &counted);
    /* News of the quota may lag behind news of the pods. */
    gint64 sum = MAX(seen, counted);
    EACH_FIELD(key, group, line->facts->groups) {
        if (!is_beside(line, group) || !json_is_at(group, "status.phase", "Scheduled"))
            continue;
        gint64 unused = need_of(line, group) -
                        json_integer_value(json_object_get(by_group, object_name(group)));
        sum = add(sum, MAX(unused, 0), 1);
    }
    return sum;
}

static char *format_amount(const Line *line, gint64 milli) {
    bool is_size = text_is(line->resource, "memory") || strstr(line->resource, "storage") ||
                   g_str_has_prefix(line->resource, "hugepages-");
    return is_size ? quantity_format_bytes(milli / 1000) : quantity_format_milli(milli);
}

static json_t *waiting(const char *phase, json_t *message) {
    return json_pack("{s:s, s:s, s:o}", "phase", phase, "reason", "Quota", "message", message);
}

static json_t *short_of(const Line *line, const char *phase, gint64 need, const char *verb,
                        gint64 room) {
    g_autofree char *needed = format_amount(line, need);
    g_autofree char *had = format_amount(line, MAX(room, 0));
    return waiting(phase, json_textf("it needs %s=%s, and the quota %s %s %s", line->key, needed,
                                     object_name(line->quota), verb, had));
}

/* Only the first that waits gets numbers, since they change so often and each change is a write. */
json_t *quota_judge(const json_t *quota, const json_t *group, const QuotaFacts *facts,
                    bool others_are_ahead) {
    json_auto_t *verdict = NULL;
    EACH_FIELD(key, value, json_at(quota, "spec.hard")) {
        Line line = line_of(quota, key, facts);
        gint64 need = need_of(&line, group), hard;
        if (!need || !quantity_from_json(value, &hard))
            continue;
        if (need > hard)
            return short_of(&line, "Unschedulable", need, "allows only", hard);
        if (verdict)
            continue;
        gint64 room = others_are_ahead ? 0 : hard - taken(&line);
        if (others_are_ahead)
            verdict = waiting("Queued", json_textf("other jobs are ahead of it for the quota %s",
                                                   object_name(quota)));
        else if (need > room)
            verdict = short_of(&line, "Queued", need, "has room for", room);
    }
    return json_incref(verdict);
}
