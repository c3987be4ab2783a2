/* ElasticJob: a master, parameter servers, and workers that come and go. */
#include "control/training/pods.h"

static void describe(Training *training) {
    training_add_role(training, "Worker", 0, NULL, RESTART_NEW_POD);
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
}

const Framework ELASTIC = {NULL, describe, configure};
