/* The two syntaxes behind document.h. */
#pragma once
#include <jansson.h>

#include "base/source.h"

/* Each appends every top-level value to the array `values`, and its place to `places`. No part of
 * a value is shared with another. */
bool read_yaml(Source *source, json_t *values, GPtrArray *places, GError **error);
bool read_json(Source *source, json_t *values, GPtrArray *places, GError **error);
