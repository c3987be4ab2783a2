/* Files and descriptors. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* A walk gives up below this, since users make trees as deep as they like. */
enum { DEEPEST_TREE = 1000 };

/* `AUTO_FD int fd = -1;` closes it at the end of its scope. */
void fd_clear(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_clear)))

/* False, with errno set, unless every byte was written. */
bool fd_write_all(int fd, const void *data, size_t length);

/* Lets this process open as many descriptors as its hard limit allows. */
void fd_raise_limit(void);

/* Makes a folder and its parents, for the owner alone, or in a namespace's folder on a system
 * service, for its editors. The second sets errno. */
bool folder_make(const char *path, GError **error);
bool folder_make_with_mode(const char *path, mode_t mode);

/* Puts a folder's list of names on the disk. False, with errno set, if that fails. One that may be
 * written but not read, as a drop box, cannot be opened for it, and passes. */
bool folder_sync(const char *path);

/* Removes a file or a whole folder, following no link. What is already gone is no failure. */
bool tree_remove(const char *path);

/* The same, on a thread. Takes `path`. */
void tree_remove_later(char *path);

/* The first 64 KiB of a file, or NULL. A pipe or a device in its place holds nobody up. */
char *file_read_small(const char *path);

/* Replaces a file atomically and durably. Only the owner can read it. */
bool file_write_private(const char *path, const char *text, gssize length, GError **error);

/* False if it is absolute, or has a step "..". */
bool path_stays_inside(const char *path);

/* Both follow links, and answer for whoever this thread acts as. */
bool path_exists(const char *path);
bool path_is_runnable(const char *path);

/* Writes a new file and renames it, so that it opens no link or FIFO that is at `path`. */
bool file_write(const char *path, const char *text, int mode, GError **error);

/* Fails with ELOOP if any step of the path is a link. */
int open_without_links(const char *path, int flags);
