/* A container's volumes, as folders and files on this machine. */
#pragma once
#include "store/objects.h"

typedef struct {
    char *source;
    char *target;
    bool read_only;
} Mount;

/* Makes each source, and returns an array of Mount with outer targets first. NOT_FOUND for a claim,
 * ConfigMap or Secret that does not exist. */
GPtrArray *volumes_prepare(Objects *objects, const json_t *pod, const json_t *container,
                           GError **error);

/* Whether `path` is at or below the target of one of them. */
bool mounts_cover(const GPtrArray *mounts, const char *path);

bool path_is_within(const char *path, const char *folder);
