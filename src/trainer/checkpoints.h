/* A folder of checkpoints. Each is written as a hidden draft, and renamed to version-N when it is
 * whole. docs/formats.md describes the manifest. Any thread may call these. */
#pragma once
#include "base/error.h"
#include "base/json.h"

enum { CHECKPOINT_FORMAT = 1 };

char *checkpoint_path(const char *folder, gint64 version);

/* The manifest, with its folder added as `path`. */
json_t *checkpoint_read(const char *path, GError **error);

/* The same for `path`, or for the newest checkpoint in it. */
json_t *checkpoint_read_newest(const char *path, GError **error);

/* The {version, job, kept} of each in `folder`, oldest first. */
json_t *checkpoints_list(const char *folder, GError **error);

/* Makes an empty draft, in place of any that `job` left, and returns its path. */
char *checkpoint_begin(const char *folder, const char *job, GError **error);

bool checkpoint_publish(const char *folder, const char *draft, const json_t *manifest,
                        GError **error);
void checkpoint_remove(const char *folder, const char *job, gint64 version);
