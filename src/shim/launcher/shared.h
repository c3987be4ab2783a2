/* Files and folders that steps of any user share. Call with a umask of 0. A failure sets errno. */
#pragma once
#include <stdbool.h>

bool shared_make_parents(const char *path);

/* Links to files are followed, since their targets may not last. */
bool shared_copy(const char *from, const char *to);

/* Flushes it to disk, and lets everyone read and remove it, as far as this user may. */
void shared_publish(const char *path);
