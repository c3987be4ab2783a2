/* Copies and flushes files, on any thread. */
#pragma once
#include <stdbool.h>

/* Copies a file, a link or a whole folder to a new name; each folder is a descriptor or AT_FDCWD.
 * It follows no link, and leaves out FIFOs, sockets and devices. False, with errno set. */
bool tree_copy(int from_folder, const char *from, int to_folder, const char *to);

/* Puts a folder, with its name and all that it holds, on the disk. False, with errno set. */
bool tree_flush(const char *folder);
