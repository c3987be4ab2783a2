/* Puts volumes at their mount paths with bubblewrap. The rest of the machine looks as it does. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Replaces `argv` and `folder` with those that run the same command with `mounts`, an array of
 * Mount, in place. With no mounts it changes nothing. */
bool sandbox_wrap(const GPtrArray *mounts, GPtrArray **argv, char **folder, GError **error);
