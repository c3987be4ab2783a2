#include "control/training/training.h"

#include "base/text.h"
#include "model/job.h"

static const Framework *const FRAMEWORKS[KIND_COUNT] = {
    [KIND_TF_JOB] = &TENSORFLOW,   [KIND_PYTORCH_JOB] = &PYTORCH, [KIND_XGBOOST_JOB] = &XGBOOST,
    [KIND_JAX_JOB] = &JAX,         [KIND_TRAIN_JOB] = &TRAINER,   [KIND_BATCH_JOB] = &BATCH,
    [KIND_ELASTIC_JOB] = &ELASTIC,
};

static void role_free(void *data) {
    Role *role = data;
    g_free(role->key);
    g_free(role->type);
    json_decref(role->template);
    g_free(role);
}

static void replica_free(void *data) {
    Replica *replica = data;
    g_free(replica->label);
    g_free(replica->pod_name);
    g_free(replica);
}

static char *name_pod(const Training *training, const Role *role, gint64 index) {
    const char *job = object_name(training->job);
    if (training_is_elastic(training))
        return role->first == 0
                   ? g_strdup_printf(ELASTIC_POD_PREFIX "%s-%s", job, role->type)
                   : g_strdup_printf(ELASTIC_POD_PREFIX "%s-%s-%d", job, role->type, (int)index);
    if (training->dialect <= DIALECT_V1ALPHA1)
        return g_strdup_printf("%.40s-%s-%s-%d", job, role->type,
                               json_string_or(training->job, "spec.RuntimeId", "0"), (int)index);
    if (training->dialect == DIALECT_TRAINER)
        return g_strdup_printf("%s-%s-0-%d", job, role->type, (int)index);
    if (training->dialect == DIALECT_BATCH)
        return g_strdup_printf("%s-%d", job, (int)index);
    return g_strdup_printf("%s-%s-%d", job, role->type, (int)index);
}

Role *training_add_role(Training *training, const char *key, gint64 count, json_t *template,
                        Restart restart) {
    Role *role = g_new(Role, 1);
    *role = (Role){
        g_strdup(key),         g_ascii_strdown(key, -1),       count,  training->replicas->len,
        json_incref(template), training->framework->container, restart};
    g_ptr_array_add(training->roles, role);
    for (gint64 index = 0; index < count; index++) {
        Replica *replica = g_new(Replica, 1);
        *replica = (Replica){role, index, g_strdup_printf("%s-%d", role->type, (int)index),
                             name_pod(training, role, index)};
        g_ptr_array_add(training->replicas, replica);
    }
    return role;
}

Restart restart_parse(const char *text, Restart fallback) {
    static const char *const NAMES[] = {"Never", "OnFailure", "Always", "ExitCode"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        if (text_is(text, NAMES[i]))
            return (Restart)i;
    }
    return fallback;
}

static const char *usual_spelling(const char *key) {
    static const char *const KEYS[] = {"Chief", "Master", "Worker", "PS", "Evaluator"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        if (g_ascii_strcasecmp(key, KEYS[i]) == 0)
            return KEYS[i];
    }
    return key;
}

void training_add_roles(Training *training, const char *path, Restart usual_restart,
                        const char *port_name, gint64 usual_port) {
    for (int round = 0; round < 2; round++) {
        EACH_FIELD(written, spec, json_at(training->job, path)) {
            const char *key = usual_spelling(written);
            if ((text_is(key, "Chief") || text_is(key, "Master")) != (round == 0))
                continue;
            Role *role = training_add_role(
                training, key, json_integer_or(spec, "replicas", 1), json_at(spec, "template"),
                restart_parse(json_string_at(spec, "restartPolicy"), usual_restart));
            const json_t *container = pod_container(role->template, training->framework->container);
            role->port = json_integer_or(json_find(json_at(container, "ports"), "name", port_name),
                                         "containerPort", usual_port);
        }
    }
}

Role *training_role(const Training *training, const char *type) {
    for (guint i = 0; i < training->roles->len; i++) {
        Role *role = training->roles->pdata[i];
        if (role->count > 0 && g_ascii_strcasecmp(role->type, type) == 0)
            return role;
    }
    return NULL;
}

Replica *training_replica(const Training *training, const Role *role, gint64 index) {
    return role && index >= 0 && index < role->count
               ? training->replicas->pdata[role->first + index]
               : NULL;
}

void training_let_decide(Training *training, const Role *role) {
    for (gint64 index = 0; role && index < role->count; index++)
        training_replica(training, role, index)->decides = true;
}

static JobDialect dialect_of(KindId kind, const json_t *job) {
    if (kind != KIND_TF_JOB)
        return kind == KIND_TRAIN_JOB   ? DIALECT_TRAINER
               : kind == KIND_BATCH_JOB ? DIALECT_BATCH
                                        : DIALECT_V1;
    const char *written = object_annotation(job, ANNOTATION_API_VERSION);
    if (json_at(job, "spec.replicaSpecs"))
        return text_is(written, "tensorflow.org/v1alpha1") ? DIALECT_2017 : DIALECT_V1ALPHA1;
    if (text_is(written, "kubeflow.org/v1alpha2"))
        return DIALECT_V1ALPHA2;
    if (text_is(written, "kubeflow.org/v1beta1"))
        return DIALECT_V1BETA1;
    if (text_is(written, "kubeflow.org/v1beta2"))
        return DIALECT_V1BETA2;
    bool is_flat = json_at(job, "spec.cleanPodPolicy") || json_at(job, "spec.backoffLimit") ||
                   json_at(job, "spec.ttlSecondsAfterFinished") ||
                   json_at(job, "spec.activeDeadlineSeconds");
    return is_flat ? DIALECT_V1_FLAT : DIALECT_V1;
}

static Cleaning cleaning_of(const json_t *job, JobDialect dialect) {
    const char *policy = json_string_or(job, "spec.cleanupPodPolicy",
                                        json_string_value(job_policy(job, "cleanPodPolicy")));
    if (policy && *policy)
        return text_is(policy, "All")       ? CLEAN_ALL
               : text_is(policy, "Running") ? CLEAN_RUNNING
                                            : CLEAN_NONE;
    if (dialect == DIALECT_V1ALPHA1)
        return CLEAN_ALL;
    return dialect >= DIALECT_V1ALPHA2 && dialect <= DIALECT_V1_FLAT ? CLEAN_RUNNING : CLEAN_NONE;
}

static void let_all_workers_decide(Training *training) {
    training->one_success_suffices = false;
    bool any = false;
    for (guint i = 0; i < training->replicas->len; i++) {
        Replica *replica = training->replicas->pdata[i];
        replica->decides = !replica->role->serves;
        any |= replica->decides;
    }
    for (guint i = 0; !any && i < training->roles->len; i++)
        training_let_decide(training, training->roles->pdata[i]);
}

static bool has_decider(const Training *training) {
    for (guint i = 0; i < training->replicas->len; i++) {
        if (((const Replica *)training->replicas->pdata[i])->decides)
            return true;
    }
    return false;
}

static void mark_spares(Training *training, const json_t *scheduling) {
    gint64 asked = json_integer_or(scheduling, "minAvailable", 0);
    training->least_members = MIN(MAX(asked, training->least_members), training->replicas->len);
    for (guint i = (guint)training->least_members; i < training->replicas->len; i++)
        ((Replica *)training->replicas->pdata[i])->is_spare = true;
}

Training *training_describe(KindId kind, const json_t *job) {
    const json_t *limit = job_policy(job, "backoffLimit");
    const char *together = object_annotation(job, ANNOTATION_RESTART);
    Training *training = g_new(Training, 1);
    *training = (Training){
        .job = job,
        .kind = kind,
        .framework = FRAMEWORKS[kind],
        .dialect = dialect_of(kind, job),
        .roles = g_ptr_array_new_with_free_func(role_free),
        .replicas = g_ptr_array_new_with_free_func(replica_free),
        .least_members = G_MAXINT32,
        .most_active = G_MAXINT32,
        .processes = object_annotation_number(job, ANNOTATION_PROCESSES, 0),
        .backoff_limit = limit ? json_integer_value(limit) : -1,
        .together = text_is(together, "group")           ? TOGETHER_ALWAYS
                    : text_is(together, "group-if-lost") ? TOGETHER_IF_LOST
                                                         : TOGETHER_NEVER,
    };
    training->cleaning = cleaning_of(job, training->dialect);
    training->framework->describe(training);

    const json_t *scheduling = job_policy(job, "schedulingPolicy");
    if (training_is_elastic(training)) {
        mark_spares(training, scheduling);
        return training;
    }
    gint64 least = json_integer_or(scheduling, "minAvailable", training->least_members);
    training->least_members = MIN(least, training->replicas->len);
    if (training->replicas->len == 1 && !scheduling)
        training->least_members = 0;
    else if (json_at(scheduling, "queue"))
        training->least_members = MAX(training->least_members, 1); /* only a group can queue */
    if (text_is(object_annotation(job, ANNOTATION_SUCCESS), "all-workers") ||
        !has_decider(training))
        let_all_workers_decide(training);
    return training;
}

void training_free(Training *training) {
    g_ptr_array_unref(training->replicas);
    g_ptr_array_unref(training->roles);
    g_free(training);
}

Resources training_least_resources(const Training *training) {
    Resources together = {0};
    Resources largest = {0};
    gint64 members = training->least_members;
    for (guint i = 0; i < training->roles->len; i++) {
        const Role *role = training->roles->pdata[i];
        Resources each = role->count ? pod_requests(role->template) : (Resources){0};
        together = resources_add(together, each, MIN(role->count, members));
        members -= MIN(role->count, members);
        largest = resources_max(largest, each);
    }
    const json_t *asked = json_at(job_policy(training->job, "schedulingPolicy"), "minResources");
    return resources_max(resources_max(together, largest), resources_from_json(asked));
}
