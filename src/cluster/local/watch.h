/* Watches on the local store. */
#pragma once
#include "cluster/cluster.h"
#include "store/objects.h"

Watch *local_watch_start(Database *database, Objects *objects, const Query *query,
                         const char *version, WatchHeard heard, void *data);
void local_watch_stop(Watch *watch);
