/* JAXJob. */
#include "control/training/pods.h"

static void describe(Training *training) {
    training_add_roles(training, "spec.jaxReplicaSpecs", RESTART_NEVER, "jaxjob-port", 6666);
    const Role *workers = training_role(training, "worker");
    Replica *coordinator = training_replica(training, workers, 0);
    training_let_decide(training, workers);
    training->leader = coordinator;
    if (coordinator)
        coordinator->listens = true;
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    const Replica *coordinator = training->replicas->pdata[0];
    pod_add_variable(pod, NULL, "PYTHONUNBUFFERED", "1");
    pod_add_variable(pod, NULL, "COORDINATOR_ADDRESS", "%s", address_host(addresses, coordinator));
    pod_add_variable(pod, NULL, "COORDINATOR_PORT", "%d", address_port(addresses, coordinator));
    pod_add_variable(pod, NULL, "NUM_PROCESSES", "%u", training->replicas->len);
    pod_add_variable(pod, NULL, "PROCESS_ID", "%d", (int)replica->index);
}

const Framework JAX = {"jax", describe, configure};
