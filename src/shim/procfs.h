/* The kernel's small text files. */
#pragma once
#include <stdbool.h>

/* The number after `key` at the start of a line, or the file's first number if `key` is "".
 * 0 if there is none. */
long long procfs_number(const char *folder, const char *name, const char *key);

__attribute__((format(printf, 3, 4))) bool procfs_write(const char *folder, const char *name,
                                                        const char *format, ...);
