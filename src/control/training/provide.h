/* What a job needs from the cluster before its pods can be planned. Each answers as a call of
 * Cluster does, and holds on to `job` meanwhile. */
#pragma once
#include "cluster/cluster.h"

/* As Cluster.reserve. An ElasticJob first gets the Secret with its token, unless it has one. */
void provide_addresses(Cluster *cluster, KindId kind, json_t *job, json_t *wanted, ClusterDone done,
                       void *data);

/* Notes a TrainJob's runtime in it, as admission would have. */
void provide_runtime(Cluster *cluster, json_t *job, ClusterDone done, void *data);
