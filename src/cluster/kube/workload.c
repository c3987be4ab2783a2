#include "cluster/kube/workload.h"

#include "base/text.h"
#include "cluster/kube/parts.h"

/* Kueue and the API server both edit pod sets, so those cannot be compared. */
#define ANNOTATION_DIGEST "wherry.dev/group-digest"

static char *digest_of(const json_t *group) {
    g_autofree char *text = json_dumps(json_at(group, "spec"), JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static void set_priority(json_t *workload, const char *version, const json_t *class) {
    json_put(workload, "spec.priority", json_integer(json_integer_or(class, "value", 0)));
    if (class && text_is(version, "v1beta1")) {
        json_put(workload, "spec.priorityClassName", json_string(object_name(class)));
        json_put(workload, "spec.priorityClassSource",
                 json_string("scheduling.k8s.io/priorityclass"));
    } else if (class) {
        json_put(workload, "spec.priorityClassRef",
                 json_pack("{s:s, s:s, s:s}", "group", "scheduling.k8s.io", "kind", "PriorityClass",
                           "name", object_name(class)));
    }
}

json_t *workload_new(const char *version, const json_t *group, const json_t *priority_class) {
    /* Not as its controller, or Kueue's own support for these jobs would take it for its own. */
    json_t *owner = json_copy(object_owner(group));
    json_object_del(owner, "controller");
    json_t *sets = json_deep_copy(json_at(group, "spec.podSets"));
    EACH_ITEM(set, sets) {
        pod_tolerate_gpu_taint(json_at(set, "template"));
    }
    json_t *workload =
        json_pack("{s:o, s:s, s:{s:s, s:[o]}, s:{s:O, s:o}}", "apiVersion",
                  json_textf(KUEUE_GROUP "/%s", version), "kind", "Workload", "metadata", "name",
                  object_name(group), "ownerReferences", owner, "spec", "queueName",
                  json_at(group, "spec.queue"), "podSets", sets);
    g_autofree char *digest = digest_of(group);
    object_set_label(workload, LABEL_OWNER, object_owner_uid(group));
    object_set_annotation(workload, ANNOTATION_DIGEST, digest);
    set_priority(workload, version, priority_class);
    return workload;
}

bool workload_is_for(const json_t *workload, const json_t *group) {
    g_autofree char *digest = digest_of(group);
    return text_is(object_annotation(workload, ANNOTATION_DIGEST), digest);
}

bool workload_holds(const json_t *workload, const char *condition) {
    return json_is_at(object_condition(workload, condition), "status", "True");
}

static void add_placement(json_t *placements, const char *pod_set, const json_t *source,
                          const char *selector_field) {
    json_t *placement = json_edit_object(placements, pod_set);
    json_object_update(json_edit_object(placement, "nodeSelector"),
                       json_at(source, selector_field));
    json_object_update(json_edit_object(placement, "labels"), json_at(source, "labels"));
    json_object_update(json_edit_object(placement, "annotations"), json_at(source, "annotations"));
    json_array_extend(json_edit_array(placement, "tolerations"), json_at(source, "tolerations"));
}

static const json_t *find_flavor(const json_t *flavors, const char *name) {
    EACH_FIELD(uid, flavor, flavors) {
        if (text_is(object_name(flavor), name))
            return flavor;
    }
    return NULL;
}

json_t *workload_placements(const json_t *workload, const json_t *flavors) {
    json_auto_t *placements = json_object();
    EACH_ITEM(assignment, json_at(workload, "status.admission.podSetAssignments")) {
        json_auto_t *seen = json_array();
        EACH_FIELD(resource, name, json_at(assignment, "flavors")) {
            const json_t *flavor = find_flavor(flavors, json_string_value(name));
            if (!flavor)
                return NULL;
            if (!json_has_string(seen, json_string_value(name)))
                add_placement(placements, json_string_or(assignment, "name", "main"),
                              json_at(flavor, "spec"), "nodeLabels");
            json_array_append(seen, name);
        }
    }
    EACH_ITEM(check, json_at(workload, "status.admissionChecks")) {
        EACH_ITEM(update, json_at(check, "podSetUpdates")) {
            add_placement(placements, json_string_or(update, "name", "main"), update,
                          "nodeSelector");
        }
    }
    return json_incref(placements);
}

/* A merge patch replaces the whole list of conditions, so it holds for this version only. */
static json_t *patch_new(const json_t *workload) {
    return json_pack("{s:{s:s}, s:{s:o}}", "metadata", "resourceVersion", object_version(workload),
                     "status", "conditions",
                     json_deep_copy(json_at(workload, "status.conditions")));
}

static void set_condition(json_t *patch, const char *type, bool holds, const char *reason,
                          const char *message) {
    json_t *conditions = json_at(patch, "status.conditions");
    json_auto_t *condition = json_pack("{s:s, s:s, s:s, s:s, s:o}", "type", type, "status",
                                       holds ? "True" : "False", "reason", reason, "message",
                                       message, "lastTransitionTime", time_json(g_get_real_time()));
    json_t *old = json_find(conditions, "type", type);
    if (old)
        json_object_update(old, condition);
    else
        json_array_append(conditions, condition);
}

json_t *workload_release_patch(const json_t *workload) {
    const json_t *eviction = object_condition(workload, "Evicted");
    const char *reason = json_string_or(eviction, "reason", "Evicted");
    const char *message = json_string_or(eviction, "message", "");
    json_t *patch = patch_new(workload);
    json_put(patch, "status.admission", json_null());
    set_condition(patch, "QuotaReserved", false, "Pending", message);
    set_condition(patch, "Admitted", false, "NoReservation", "Its pods have gone");
    set_condition(patch, "PodsReady", false, "WaitForStart", "Its pods have gone");
    /* After any other eviction, it is for Kueue to say when it may queue again. */
    set_condition(patch, "Requeued",
                  text_is(reason, "Preempted") || text_is(reason, "NodeFailures"), reason, message);
    return patch;
}

json_t *workload_ready_patch(const json_t *workload) {
    json_t *patch = patch_new(workload);
    set_condition(patch, "PodsReady", true, "Started", "Its pods have started");
    return patch;
}
