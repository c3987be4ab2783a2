/* What a step sees of the machine: all of it, but for a /tmp of its own and the paths that it
 * declares, which are in its pod's folder. */
#pragma once
#include "cluster/local/volumes.h"

typedef struct {
    const json_t *pod;
    GPtrArray *mounts; /* the container's volumes to begin with */
    json_t *own;       /* sets: paths that are the step's alone, */
    json_t *named;     /* and the entries of the machine's /tmp that it names */
} View;

View view_begin(const json_t *pod, GPtrArray *mounts);
void view_clear(View *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

/* Keeps in sight what `text` names in the machine's /tmp. */
void view_notice(View *view, const char *text);

/* The same for a path, and for where its links lead. */
void view_notice_path(View *view, const char *path);

/* Makes a path the step's own, unless it is in a volume. Returns it with its parent's links
 * followed. */
char *view_declare(View *view, const char *path);

/* Adds the mounts for all of the above. */
bool view_plan(View *view, GError **error);

/* After that, the mount that holds the step's `path`, or NULL, and where on the machine it is. */
const Mount *view_holder(const View *view, const char *path);
char *view_locate(const View *view, const char *path);

/* Last, orders the mounts and makes a place for each. */
bool view_finish(View *view, GError **error);
