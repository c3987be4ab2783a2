/* TFJob, in every version. */
#include "base/text.h"
#include "control/training/pods.h"

#define CONTAINER "tensorflow"
enum { USUAL_PORT = 2222 };

extern const char embedded_parameter_server[];

static json_t *stock_server_template(const json_t *job) {
    return json_pack("{s:{s:[{s:s, s:s, s:[s, s, s]}]}}", "spec", "containers", "name", CONTAINER,
                     "image", json_string_or(job, "spec.tfImage", "tensorflow/tensorflow:1.3.0"),
                     "command", "python", "-c", embedded_parameter_server);
}

static Replica *add_listed_roles(Training *training) {
    const json_t *job = training->job;
    EACH_ITEM(spec, json_at(job, "spec.replicaSpecs")) {
        json_auto_t *template = json_at(spec, "template") ? json_incref(json_at(spec, "template"))
                                                          : stock_server_template(job);
        Role *role =
            training_add_role(training, json_string_or(spec, "tfReplicaType", "MASTER"),
                              json_integer_or(spec, "replicas", 1), template, RESTART_EXIT_CODE);
        role->port = json_integer_or(spec, "tfPort", USUAL_PORT);
    }
    const json_t *named = json_at(job, "spec.terminationPolicy.chief");
    Replica *chief = training_replica(
        training, training_role(training, json_string_or(named, "replicaName", "MASTER")),
        json_integer_or(named, "replicaIndex", 0));
    for (guint i = 0; chief && i < training->roles->len; i++) {
        Role *role = training->roles->pdata[i];
        role->may_fail = role != chief->role;
        /* The chief's exit code decides whatever its template says; nobody reads the others'. */
        if (role->may_fail)
            role->restart =
                restart_parse(json_string_at(role->template, "spec.restartPolicy"), role->restart);
    }
    return chief;
}

static Replica *add_mapped_roles(Training *training) {
    training_add_roles(training, "spec.tfReplicaSpecs", RESTART_NEVER, "tfjob-port", USUAL_PORT);
    const Role *chief = training_role(training, "chief");
    return training_replica(training, chief ? chief : training_role(training, "master"), 0);
}

static bool has_config(const Training *training) {
    return training->replicas->len > 1 || training->dialect < DIALECT_V1_FLAT;
}

static bool is_dynamic(const Training *training) {
    return json_true_at(training->job, "spec.enableDynamicWorker");
}

static void describe(Training *training) {
    bool is_listed = training->dialect <= DIALECT_V1ALPHA1;
    Replica *chief = is_listed ? add_listed_roles(training) : add_mapped_roles(training);
    Role *workers = training_role(training, "worker");
    Role *servers = training_role(training, "ps");
    Replica *leader = chief ? chief : training_replica(training, workers, 0);
    training->leader = leader;
    if (!chief && (is_listed || json_is_at(training->job, "spec.successPolicy", "AllWorkers")))
        training_let_decide(training, workers);
    else if (leader)
        leader->decides = true;
    if (servers)
        servers->serves = true;
    if (workers) {
        /* Under a coordinator, workers wait for orders and never exit. */
        workers->serves = servers && chief && chief->role != workers;
        workers->may_fail |= is_dynamic(training);
    }
    for (guint i = 0; i < training->replicas->len; i++)
        ((Replica *)training->replicas->pdata[i])->listens = has_config(training);
}

static json_t *address_of(const Training *training, const Replica *replica,
                          const json_t *addresses) {
    const char *host = training->dialect >= DIALECT_V1BETA2 ? "fullHost" : "host";
    return json_textf("%s:%d",
                      json_string_or(json_object_get(addresses, replica->pod_name), host, ""),
                      address_port(addresses, replica));
}

static json_t *addresses_of(const Training *training, const Role *role, const json_t *addresses) {
    json_t *list = json_array();
    for (gint64 index = 0; index < role->count; index++)
        json_array_append_new(
            list, address_of(training, training_replica(training, role, index), addresses));
    return list;
}

static int compare_types(const void *a, const void *b) {
    return strcmp((*(Role *const *)a)->type, (*(Role *const *)b)->type);
}

static json_t *whole_cluster(const Training *training, const json_t *addresses) {
    g_autoptr(GPtrArray) roles = g_ptr_array_new();
    g_ptr_array_extend(roles, training->roles, NULL, NULL);
    g_ptr_array_sort(roles, compare_types);
    json_t *cluster = json_object();
    for (guint i = 0; i < roles->len; i++) {
        const Role *role = roles->pdata[i];
        if (role->count && (training->dialect == DIALECT_V1 || !text_is(role->type, "evaluator")))
            json_object_set_new(cluster, role->type, addresses_of(training, role, addresses));
    }
    return cluster;
}

/* Each replica is told only what stays true as workers come and go. */
static json_t *sparse_cluster(const Training *training, const Replica *replica,
                              const json_t *addresses) {
    json_t *cluster = json_pack("{s:{}, s:[]}", "worker", "ps");
    const Role *servers = training_role(training, "ps");
    if (replica->role == servers) {
        json_array_append_new(json_at(cluster, "ps"), address_of(training, replica, addresses));
    } else if (text_is(replica->role->type, "worker")) {
        g_autofree char *index = g_strdup_printf("%d", (int)replica->index);
        json_object_set_new(json_at(cluster, "worker"), index,
                            address_of(training, replica, addresses));
        json_object_set_new(cluster, "ps",
                            servers ? addresses_of(training, servers, addresses) : json_null());
    }
    return cluster;
}

static void add_labels_of_version(const Training *training, const Replica *replica, json_t *pod) {
    const char *job = object_name(training->job);
    const char *role = replica == training->leader ? "master" : NULL;
    JobDialect dialect = training->dialect;
    if (dialect <= DIALECT_V1BETA1)
        object_set_label(pod, "tf_job_name", job);
    if (dialect <= DIALECT_V1ALPHA1) {
        object_set_label(pod, dialect == DIALECT_2017 ? "tensorflow.org" : "kubeflow.org", "");
        object_set_label(pod, "job_type", replica->role->key);
        object_set_label(pod, "runtime_id", json_string_at(training->job, "spec.RuntimeId"));
        pod_add_label(pod, "task_index", "%d", (int)replica->index);
        return;
    }
    object_set_label(pod, "tf-replica-type", replica->role->type);
    pod_add_label(pod, "tf-replica-index", "%d", (int)replica->index);
    if (dialect <= DIALECT_V1BETA1)
        object_set_label(pod, "group_name", "kubeflow.org");
    if (dialect >= DIALECT_V1BETA1) {
        object_set_label(pod, "group-name", "kubeflow.org");
        object_set_label(pod, "tf-job-name", job);
        object_set_label(pod, "tf-job-role", role);
    }
    if (dialect == DIALECT_V1_FLAT) {
        object_set_label(pod, "job-name", job);
        object_set_label(pod, "job-role", role);
        object_set_label(pod, "controller-name", "tf-operator");
    }
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    if (training->dialect < DIALECT_V1)
        add_labels_of_version(training, replica, pod);
    if (!has_config(training))
        return;
    json_auto_t *config =
        json_pack("{s:o, s:{s:s, s:I}, s:s*}", "cluster",
                  is_dynamic(training) ? sparse_cluster(training, replica, addresses)
                                       : whole_cluster(training, addresses),
                  "task", "type", replica->role->type, "index", (json_int_t)replica->index,
                  "environment", is_dynamic(training) ? NULL : "cloud");
    g_autofree char *text = json_compact(config);
    pod_add_variable(pod, CONTAINER, "TF_CONFIG", "%s", text);
}

const Framework TENSORFLOW = {CONTAINER, describe, configure};
