/* Where the local back end keeps a pod's files in the home. */
#pragma once
#include "cluster/cluster.h"

/* Where a pod with ANNOTATION_SERVES listens, in its folder, which only its owner can enter. */
#define POD_SOCKET "server.sock"

/* A path in the pod's folder, or with NULL the folder itself. */
char *pod_path(const json_t *pod, const char *inside);

/* `extension` is "claim", "log", "usage" or "python". */
char *attempt_path(AttemptRef attempt, const char *extension);

/* Sees that the home's builtin/NAME holds `text`, and returns its path. */
char *builtin_file(const char *name, const char *text, GError **error);
