/* Lets go of a deleted run once its recurring run can no longer create it again. */
#pragma once
#include "cluster/cluster.h"

/* Does nothing to any other run. It tries again until it is done, or the run has changed. */
void release_if_deleted(Cluster *cluster, json_t *run);
