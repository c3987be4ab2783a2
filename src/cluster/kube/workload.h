/* Kueue's Workload object, in v1beta1 and v1beta2. Free of I/O; results are new. */
#pragma once
#include "base/json.h"

#define KUEUE_GROUP "kueue.x-k8s.io"

/* `priority_class` may be NULL. */
json_t *workload_new(const char *version, const json_t *group, const json_t *priority_class);

/* False once the job has been edited to ask for something else. */
bool workload_is_for(const json_t *workload, const json_t *group);

bool workload_holds(const json_t *workload, const char *condition);

/* For each pod set, what its pods need to land on the nodes whose quota they were given. NULL if a
 * flavor is not among the values of `flavors`. */
json_t *workload_placements(const json_t *workload, const json_t *flavors);

/* Merge patches of the status, which Kueue leaves to whoever runs the pods. */
json_t *workload_release_patch(const json_t *workload);
json_t *workload_ready_patch(const json_t *workload);
