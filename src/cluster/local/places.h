/* Where the local back end keeps a pod's files in the home. */
#pragma once
#include "cluster/cluster.h"

/* A path in the pod's folder, or with NULL the folder itself. */
char *pod_path(const json_t *pod, const char *inside);

/* `extension` is "claim" or "log". */
char *attempt_path(AttemptRef attempt, const char *extension);
