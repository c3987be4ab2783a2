/* Files and folders in S3. A `place` is BUCKET/KEY, and names an object or all that are below it.
 */
#pragma once
#include "cli/stage/s3.h"

/* NOT_FOUND if nothing is there. */
bool s3_tree_fetch(S3 *s3, const char *place, const char *path, GError **error);

/* Links to files are followed, and other links are left out. */
bool s3_tree_store(S3 *s3, const char *path, const char *place, GError **error);

/* False also if that cannot be told. */
bool s3_tree_exists(S3 *s3, const char *place, GError **error);

/* Removes what is below it. */
bool s3_tree_remove(S3 *s3, const char *place, GError **error);
