/* JSON Patch, RFC 6902. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* A patched copy. BAD_REQUEST for what is no patch, and INVALID for one that does not fit. */
json_t *json_patch_apply(const json_t *object, const json_t *operations, GError **error);
