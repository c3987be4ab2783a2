/* Batch Jobs and the jobs of Kubeflow's training operator. Each rule is given the job's spec. */
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "model/object.h"
#include "model/rules.h"

enum { LONGEST_ROLE = 30, LONGEST_RUNTIME_ID = 8 };

bool check_replica_total(Walk *walk, const char *below, gint64 total) {
    if (total > limits.replicas)
        walk_refuse(walk, below,
                    "asks for %" G_GINT64_FORMAT " replicas, and the limit is %" G_GINT64_FORMAT
                    "; ask for fewer, or raise limits.replicas in config.yaml",
                    total, limits.replicas);
    return total <= limits.replicas;
}

gint64 count_at(const json_t *object, const char *path) {
    gint64 count = json_integer_or(object, path, 1);
    return count < 0 || count > G_MAXINT32 ? 1 : count;
}

static gint64 replicas_of(const json_t *role) {
    return role ? count_at(role, "replicas") : 0;
}

/* The walk is at the role. */
static void check_main_container(Walk *walk, const json_t *role, const char *name) {
    const json_t *containers = json_at(role, "template.spec.containers");
    if (json_array_size(containers) && !json_find(containers, "name", name))
        walk_refuse(walk, "template.spec.containers[0].name",
                    "a %s needs a container named %s; give that name to the one that trains",
                    walk->kind->name, name);
}

/* The walk is at the role. */
static void check_template_policy(Walk *walk, const json_t *role) {
    static const char FIELD[] = "template.spec.restartPolicy";
    const char *policy = json_string_or(role, "restartPolicy",
                                        walk->kind->id == KIND_PYTORCH_JOB ? "OnFailure" : "Never");
    if (json_string_at(role, FIELD) && !json_is_at(role, FIELD, policy))
        walk_warn(walk, FIELD,
                  "gives way to the role's restartPolicy, which is %.20s; set it beside `replicas` "
                  "instead",
                  policy);
}

static void check_flat_policy(Walk *walk, const json_t *spec) {
    EACH_FIELD(field, value, json_at(spec, "runPolicy")) {
        const json_t *flat = json_object_get(spec, field);
        if (flat && !json_equal(flat, value))
            walk_refuse(walk, field, "disagrees with spec.runPolicy.%s; keep only that one", field);
    }
}

void check_minimum(Walk *walk, const json_t *spec, gint64 total) {
    static const char FIELD[] = "runPolicy.schedulingPolicy.minAvailable";
    if (json_integer_or(spec, FIELD, 0) > total)
        walk_refuse(walk, FIELD,
                    "is more than the job's %" G_GINT64_FORMAT
                    " replica%s, so it could never start; lower it",
                    total, text_plural(total));
}

static bool lists_role(const char *const *roles, const char *name, bool any_case) {
    for (; *roles; roles++) {
        if (any_case ? g_ascii_strcasecmp(*roles, name) == 0 : text_is(*roles, name))
            return true;
    }
    return false;
}

/* The walk is at the role. TFJob alone takes roles in any case, and lets unknown ones pass. */
static bool check_role_name(Walk *walk, const char *name, const char *const *known) {
    bool is_lenient = walk->kind->id == KIND_TF_JOB;
    if (lists_role(known, name, is_lenient))
        return true;
    g_autofree char *lower = g_ascii_strdown(name, -1);
    bool passes = is_lenient && is_label_name(lower) && strlen(lower) <= LONGEST_ROLE;
    const char *nearest = text_nearest(name, known);
    g_autofree char *choices = words_describe(known);
    (passes ? walk_warn : walk_refuse)(walk, NULL, "is not a role of a %s; %s %s%s",
                                       walk->kind->name, nearest ? "did you mean" : "use",
                                       nearest ? nearest : choices, nearest ? "?" : "");
    return passes;
}

static void check_roles(Walk *walk, const json_t *spec, const char *field, const char *container) {
    check_flat_policy(walk, spec);
    const json_t *roles = json_at(spec, field);
    const char *const *known = schema_child(walk->schema, field)->choices;
    if (!json_is_object(roles))
        return;
    if (!json_object_size(roles))
        walk_refuse(walk, field, "has no role; add `%s` under it", *known);
    gint64 total = 0;
    char longest_suffix[LONGEST_ROLE + 16] = "";
    json_auto_t *seen = json_object();
    EACH_FIELD(name, role, roles) {
        size_t length = path_push(walk->path, field);
        path_push(walk->path, name);
        if (check_role_name(walk, name, known)) {
            g_autofree char *lower = g_ascii_strdown(name, -1);
            if (json_object_get(seen, lower))
                walk_refuse(walk, NULL, "is given twice, in different case; keep one of the two");
            json_object_set_new(seen, lower, json_true());
            char suffix[sizeof longest_suffix];
            g_snprintf(suffix, sizeof suffix, "-%s-%d", lower, (int)MAX(replicas_of(role) - 1, 0));
            if (strlen(suffix) > strlen(longest_suffix))
                memcpy(longest_suffix, suffix, sizeof suffix);
        }
        check_main_container(walk, role, container);
        check_template_policy(walk, role);
        total += replicas_of(role);
        g_string_truncate(walk->path, length);
    }
    if (json_object_size(roles) && total == 0)
        walk_warn(walk, field, "has no replicas, so nothing will run; give a role 1 or more");
    if (check_replica_total(walk, field, total))
        check_pod_name(walk, "", longest_suffix);
    check_minimum(walk, spec, total);
}

void rule_tf_job(Walk *walk, json_t *spec) {
    check_roles(walk, spec, "tfReplicaSpecs", "tensorflow");
    bool has_chief = false, has_master = false;
    EACH_FIELD(name, role, json_at(spec, "tfReplicaSpecs")) {
        bool is_chief = g_ascii_strcasecmp(name, "Chief") == 0;
        bool is_master = g_ascii_strcasecmp(name, "Master") == 0;
        has_chief |= is_chief;
        has_master |= is_master;
        if ((is_chief || is_master) && replicas_of(role) > 1) {
            g_autofree char *field = g_strdup_printf("tfReplicaSpecs.%s.replicas", name);
            walk_warn(walk, field, "TensorFlow allows one %s; make the others Workers", name);
        }
    }
    if (has_chief && has_master)
        walk_refuse(walk, "tfReplicaSpecs", "has both a Chief and a Master; keep one of the two");
}

void rule_process_count(Walk *walk, json_t *value) {
    const char *text = json_string_value(value);
    json_int_t number = json_integer_value(value);
    bool valid = text ? g_strv_contains(WORDS("auto", "cpu", "gpu"), text) ||
                            g_ascii_string_to_signed(text, 10, 1, G_MAXINT32, NULL, NULL)
                      : number >= 1 && number <= G_MAXINT32;
    if (!valid && !walk_refuse_template(walk, NULL, text))
        walk_refuse(walk, NULL, "is no number of processes; use 1 or more, auto, cpu or gpu");
}

static void check_elastic_policy(Walk *walk, const json_t *spec) {
    const json_t *policy = json_at(spec, "elasticPolicy");
    if (json_at(spec, "pytorchReplicaSpecs") && !json_at(spec, "pytorchReplicaSpecs.Worker"))
        walk_refuse(walk, "elasticPolicy", "needs workers; add a Worker under pytorchReplicaSpecs");
    if (json_integer_or(policy, "minReplicas", 0) >
        json_integer_or(policy, "maxReplicas", G_MAXINT64))
        walk_refuse(walk, "elasticPolicy.minReplicas", "is above maxReplicas; lower it");
    if (!json_at(policy, "nProcPerNode"))
        return;
    if (json_at(spec, "nprocPerNode"))
        walk_refuse(walk, "elasticPolicy.nProcPerNode",
                    "is given along with spec.nprocPerNode; keep only that one");
    else
        walk_warn(walk, "elasticPolicy.nProcPerNode", "is deprecated; use spec.nprocPerNode");
}

void rule_pytorch_job(Walk *walk, json_t *spec) {
    check_roles(walk, spec, "pytorchReplicaSpecs", "pytorch");
    const json_t *master = json_at(spec, "pytorchReplicaSpecs.Master");
    const json_t *worker = json_at(spec, "pytorchReplicaSpecs.Worker");
    if (json_is_object(master) && (!json_at(master, "replicas") || replicas_of(master) != 1))
        walk_refuse(walk, "pytorchReplicaSpecs.Master.replicas",
                    "a job has exactly one Master; write `replicas: 1`");
    if (worker && replicas_of(worker) == 0)
        walk_refuse(walk, "pytorchReplicaSpecs.Worker.replicas",
                    "is 0; use 1 or more, or remove the Worker");
    if (json_at(spec, "elasticPolicy"))
        check_elastic_policy(walk, spec);
}

void rule_xgboost_job(Walk *walk, json_t *spec) {
    check_roles(walk, spec, "xgbReplicaSpecs", "xgboost");
    if (json_object_size(json_at(spec, "xgbReplicaSpecs")) &&
        replicas_of(json_at(spec, "xgbReplicaSpecs.Master")) != 1)
        walk_refuse(walk, "xgbReplicaSpecs.Master",
                    "a job has exactly one Master; give it that role, with `replicas: 1`");
}

void rule_jax_job(Walk *walk, json_t *spec) {
    check_roles(walk, spec, "jaxReplicaSpecs", "jax");
}

/* The walk is at the role. */
static void check_listed_role(Walk *walk, const json_t *role, const char *type, bool is_2017) {
    check_main_container(walk, role, "tensorflow");
    if (!json_at(role, "template") && !(is_2017 && text_is(type, "PS")))
        walk_refuse(walk, "template", "is missing; add it, with `spec` under it");
    if (is_2017 && text_is(type, "MASTER") && replicas_of(role) != 1)
        walk_refuse(walk, "replicas", "a job has exactly one MASTER; write `replicas: 1`");
}

static void check_listed_chief(Walk *walk, const json_t *spec, const json_t *by_type,
                               bool is_2017) {
    const json_t *chief = json_at(spec, "terminationPolicy.chief");
    const char *type = json_string_or(chief, "replicaName", "MASTER");
    json_int_t index = json_integer_or(chief, "replicaIndex", 0);
    if (index < replicas_of(json_object_get(by_type, type)))
        return;
    if (is_2017 && !chief)
        walk_warn(walk, "replicaSpecs", "has no MASTER, whose exit ends the job; add one");
    else
        walk_refuse(walk, chief ? "terminationPolicy.chief" : "replicaSpecs",
                    "the job ends with %.20s %" JSON_INTEGER_FORMAT
                    ", and has no such replica; add it, or name another in terminationPolicy.chief",
                    type, index);
}

void rule_listed_tf_job(Walk *walk, json_t *spec) {
    const char *id = json_string_or(spec, "RuntimeId", "");
    if (*id && (!is_label_name(id) || strlen(id) > LONGEST_RUNTIME_ID))
        walk_refuse(walk, "RuntimeId", "cannot be part of a pod's name; remove it");
    const json_t *cleaning = json_at(spec, "runPolicy.cleanPodPolicy");
    if (cleaning && json_at(spec, "cleanupPodPolicy") &&
        !json_equal(cleaning, json_at(spec, "cleanupPodPolicy")))
        walk_refuse(walk, "cleanupPodPolicy",
                    "disagrees with spec.runPolicy.cleanPodPolicy; keep only that one");
    const json_t *roles = json_at(spec, "replicaSpecs");
    if (!json_is_array(roles))
        return;
    if (!json_array_size(roles)) {
        walk_refuse(walk, "replicaSpecs", "has no role; add one, with `tfReplicaType: MASTER`");
        return;
    }
    bool is_2017 = text_is(walk->kind->group, "tensorflow.org");
    json_auto_t *by_type = json_object();
    gint64 total = 0;
    EACH_ITEM(role, roles) {
        size_t length = path_push(walk->path, "replicaSpecs");
        path_push_index(walk->path, role_index);
        const char *type = json_string_or(role, "tfReplicaType", "MASTER");
        if (json_object_get(by_type, type))
            walk_refuse(walk, "tfReplicaType", "%.20s is given twice; keep one of the two", type);
        json_object_set(by_type, type, role);
        check_listed_role(walk, role, type, is_2017);
        total += replicas_of(role);
        g_string_truncate(walk->path, length);
    }
    check_replica_total(walk, "replicaSpecs", total);
    check_minimum(walk, spec, total);
    check_listed_chief(walk, spec, by_type, is_2017);
}

void rule_batch_job(Walk *walk, json_t *spec) {
    const json_t *pod = json_at(spec, "template.spec");
    if (json_is_object(pod) &&
        (!json_at(pod, "restartPolicy") || json_is_at(pod, "restartPolicy", "Always")))
        walk_refuse(walk, "template.spec.restartPolicy",
                    "a Job's pods must be able to end; write Never or OnFailure");
    if (json_is_at(spec, "completionMode", "Indexed") && !json_at(spec, "completions") &&
        json_at(spec, "parallelism"))
        walk_refuse(walk, "completions", "is missing; an Indexed Job needs its number of indexes");
    const char *field = json_at(spec, "completions") ? "completions" : "parallelism";
    char suffix[16];
    g_snprintf(suffix, sizeof suffix, "-%d", (int)MAX(count_at(spec, field) - 1, 0));
    if (check_replica_total(walk, field, count_at(spec, field)))
        check_pod_name(walk, "", suffix);
}
