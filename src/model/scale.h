/* The `scale` subresource, which counts a job's workers. */
#pragma once
#include "model/kinds.h"

bool kind_has_scale(const Kind *kind);

/* Where the counts are, as a CRD gives them. */
json_t *scale_paths(const Kind *kind);

/* The job as an autoscaling/v1 Scale. */
json_t *scale_of_job(const Kind *kind, const json_t *job);

/* A copy of `job` with the Scale's count, and its name and preconditions. It is yet to be admitted.
 */
json_t *scale_apply(const Kind *kind, const json_t *job, const json_t *scale, GError **error);
