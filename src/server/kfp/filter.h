/* The `filter` of a list: JSON with predicates, all of which must hold. */
#pragma once
#include "server/kfp/errand.h"

/* An array of those of `objects` that pass. `filter` may be NULL. */
json_t *filter_apply(Errand *errand, const char *filter, json_t *objects);
