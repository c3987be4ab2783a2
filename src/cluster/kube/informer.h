/* A cache of one collection: lists it in pages, watches it, and lists again when the watch fails.
 * Whatever happened meanwhile is then told as if it had been watched. */
#pragma once
#include "cluster/kube/connection.h"

typedef struct Informer Informer;

typedef struct {
    /* Returns a new reference to what is to be kept and told of an object, which it may edit. */
    json_t *(*shape)(json_t *object, void *data);

    /* Whether it is worth holding; NULL holds all. One that is not is still told. */
    bool (*holds)(const json_t *object, void *data);

    WatchHeard heard;

    /* The first list is in. */
    void (*synced)(void *data);
} InformerHooks;

/* `route` may have selectors. It runs as long as the server does. */
Informer *informer_new(Connection *connection, const char *route, const char *resource,
                       const InformerHooks *hooks, void *data);

bool informer_is_synced(const Informer *informer);

/* Borrowed: an object whose keys are uids. Accepts NULL. */
json_t *informer_objects(const Informer *informer);
