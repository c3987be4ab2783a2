/* Follows the unsettled objects of one kind: lists them, watches, and lists again after a failure.
 */
#pragma once
#include "cluster/cluster.h"

typedef struct Mirror Mirror;

/* `object` is the latest state. An object is told of once more when it settles or is deleted, and
 * is then no longer held. */
typedef void (*MirrorHeard)(WatchEvent event, json_t *object, void *data);

/* `heard` may be NULL. What a list finds is told as WATCH_MODIFIED, since it may have a past. */
Mirror *mirror_new(Cluster *cluster, KindId kind, MirrorHeard heard, void *data);
void mirror_free(Mirror *mirror);

/* Borrowed: an object whose keys are uids. Accepts NULL. */
json_t *mirror_objects(const Mirror *mirror);
