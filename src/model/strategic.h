/* Kubernetes' strategic merge: a merge patch in which some lists merge item by item. */
#pragma once
#include "model/schema.h"

/* Edits the object `target`, even on failure. It shares nothing with `patch` afterwards. Lists
 * that `schema` does not describe are replaced. */
bool strategic_merge(const Schema *schema, json_t *target, const json_t *patch, GError **error);
