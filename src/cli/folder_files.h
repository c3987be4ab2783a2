/* Which files of a folder travel to a cluster: all but what git ignores, in a repository
 * or not, and never .git or a Python environment. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Sorted relative paths of files and links. Over `most_bytes`, the error names the largest. */
GPtrArray *folder_files_list(const char *folder, gint64 most_bytes, GError **error);

/* Whether the list has this file, or anything in this folder. */
bool folder_files_include(const GPtrArray *paths, const char *path);
