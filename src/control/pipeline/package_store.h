/* The packages that runs, recurring runs and pipelines' versions name in `spec.package`. Each is a
 * blob of their namespace, so any thread may call. */
#pragma once
#include "control/pipeline/pipeline.h"
#include "store/blobs.h"

/* The bytes of that blob, whose SHA-256 is its name. */
char *package_encode(const json_t *package);

/* Returns its name once it is on disk. Slow. */
char *package_save(const char *namespace, const json_t *package, GError **error);

json_t *package_load(const json_t *holder, GError **error);
Pipeline *pipeline_load(const json_t *holder, GError **error);

/* False for an archive, a parcel or a draft. */
bool blob_may_be_package(Blob blob);
