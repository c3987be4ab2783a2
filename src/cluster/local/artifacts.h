/* Artifacts on this machine, whose URIs are plain paths. The last two may run on any thread. */
#pragma once
#include "base/json.h"

char *artifacts_root(const json_t *run, const char *wanted);

/* Both take an array of URIs, and give a new array: of those that exist, or that were removed. */
json_t *artifacts_find(const json_t *uris, GError **error);
json_t *artifacts_remove(const json_t *uris, GError **error);
