/* Committed changes to objects: tells listeners, and remembers the latest for watches that resume.
 */
#pragma once
#include "model/kinds.h"

/* `before` is NULL for a new object. For a removed one, `after` is its last state. */
typedef struct {
    KindId kind;
    gint64 revision;
    bool removed;
    json_t *before;
    json_t *after;
} StoreChange;

typedef void (*ChangeListener)(const StoreChange *change, void *data);
typedef struct Changes Changes;

Changes *changes_new(gint64 revision);
void changes_free(Changes *changes);

/* Listeners may come and go while being told. */
GHook *changes_listen(Changes *changes, ChangeListener listener, void *data);
void changes_unlisten(Changes *changes, GHook *hook);

/* The texts are the objects' compact JSON, as GRefStrings. `before_text` may be NULL. */
void changes_publish(Changes *changes, const StoreChange *change, char *before_text,
                     char *after_text);

/* The revision of the latest published change. */
gint64 changes_revision(const Changes *changes);

/* The first change to `kind` after `revision`, for the caller to clear. False if there is none. */
bool changes_next(const Changes *changes, KindId kind, gint64 revision, StoreChange *change);
void store_change_clear(StoreChange *change);

/* Whether every change to `kind` after `revision` is still remembered. */
bool changes_reach_back_to(const Changes *changes, KindId kind, gint64 revision);
