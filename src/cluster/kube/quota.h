/* Whether a ResourceQuota has room for a whole pod group, counted as the API server will count its
 * pods. Free of I/O. */
#pragma once
#include "base/json.h"

/* Objects whose values are the groups, pods and LimitRanges of all namespaces. */
typedef struct {
    const json_t *groups, *pods, *limit_ranges;
} QuotaFacts;

/* The new status of a group that has to wait for `quota`, or NULL if it need not. */
json_t *quota_judge(const json_t *quota, const json_t *group, const QuotaFacts *facts,
                    bool others_are_ahead);
