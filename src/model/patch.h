/* Kubernetes' patch formats. Arguments are not changed; a result shares nothing with them. */
#pragma once
#include "model/kinds.h"

typedef enum { PATCH_JSON, PATCH_MERGE, PATCH_STRATEGIC } PatchType;

json_t *patch_apply(const Kind *kind, PatchType type, const json_t *object, const json_t *patch,
                    GError **error);

/* The merge patch that `apply` sends: it sets what `wanted` has and `live` lacks or has otherwise,
 * and removes what `last_applied` (which may be NULL) had and `wanted` has not. Empty if nothing
 * would change. */
json_t *patch_three_way(const json_t *last_applied, const json_t *wanted, const json_t *live);
