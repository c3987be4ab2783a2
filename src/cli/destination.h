/* Writes below a folder that may hold links, and never through one. Folders are descriptors. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    gint64 files, bytes;
} Tally;

/* Makes and opens a folder that the user named, so links on the way are followed. */
int destination_open(const char *path, GError **error);

/* Makes and opens the first `count` of `steps` below `root`. */
int destination_open_below(int root, char **steps, guint count, GError **error);

/* Writes a file's bytes to `fd`. */
typedef bool (*FillFunction)(int fd, const char *name, void *data, GError **error);

/* Both replace what has the name, whole or not at all. */
bool destination_save_file(int folder, const char *name, mode_t mode, FillFunction fill, void *data,
                           GError **error);
bool destination_save_link(int folder, const char *name, const char *target, GError **error);

/* NULL if the path stands for a folder's contents rather than for the folder. */
char *path_last_step(const char *path);
