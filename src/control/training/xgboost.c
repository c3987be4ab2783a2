/* XGBoostJob. */
#include "control/training/pods.h"

static void describe(Training *training) {
    training_add_roles(training, "spec.xgbReplicaSpecs", RESTART_NEVER, "xgboostjob-port", 9999);
    const Role *masters = training_role(training, "master");
    training->leader = training_replica(training, masters, 0);
    training_let_decide(training, masters);
    for (guint i = 0; i < training->replicas->len; i++)
        ((Replica *)training->replicas->pdata[i])->listens = true;
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    const Replica *master = training->replicas->pdata[0];
    pod_add_variable(pod, NULL, "PYTHONUNBUFFERED", "1");
    pod_add_variable(pod, NULL, "MASTER_ADDR", "%s", address_host(addresses, master));
    pod_add_variable(pod, NULL, "MASTER_PORT", "%d", address_port(addresses, master));
    pod_add_variable(pod, NULL, "WORLD_SIZE", "%u", training->replicas->len);
    pod_add_variable(pod, NULL, "RANK", "%d", (int)(replica->role->first + replica->index));
    const Role *workers = training_role(training, "worker");
    if (!workers)
        return;
    g_autoptr(GString) hosts = g_string_new(NULL);
    for (gint64 index = 0; index < workers->count; index++)
        g_string_append_printf(hosts, "%s%s", index ? "," : "",
                               address_host(addresses, training_replica(training, workers, index)));
    const Replica *worker =
        replica->role == workers ? replica : training_replica(training, workers, 0);
    pod_add_variable(pod, NULL, "WORKER_PORT", "%d", address_port(addresses, worker));
    pod_add_variable(pod, NULL, "WORKER_ADDRS", "%s", hosts->str);
}

const Framework XGBOOST = {"xgboost", describe, configure};
