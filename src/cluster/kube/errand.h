/* A short pod that runs `wherry stage` on a run's artifacts. The server itself sees neither the
 * claim nor S3's credentials. */
#pragma once
#include "cluster/kube/parts.h"

typedef enum { ERRAND_FIND, ERRAND_REMOVE } ErrandKind;

/* Gives the pod's report, as a string, once it has succeeded. The report is empty if there is
 * nowhere to look. It fails within minutes if the pod does not end. */
void errand_run(Cluster *cluster, ErrandKind kind, const json_t *run, const json_t *uris,
                ClusterDone done, void *data);
