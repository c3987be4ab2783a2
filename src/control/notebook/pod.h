/* The pod of a Notebook or a Tensorboard, and what it needs. Free of I/O. */
#pragma once
#include "model/notebook.h"

/* Of python/wherry/notebook, when the environment lacks the program. */
enum { EXIT_NOT_INSTALLED = 78 };

/* Its ANNOTATION_SERVES. It follows only what the user wrote, so an upgrade restarts nothing. */
char *notebook_revision(const json_t *notebook, const char *token);

/* Whether its first container has a command or arguments of its own. */
bool notebook_has_command(const json_t *notebook);

/* The objects to create, in order, with the pod last. `shares_files` says whether a pod sees the
 * user's own folders. */
json_t *notebook_children(const json_t *notebook, const char *token, bool shares_files);
