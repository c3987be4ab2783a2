/* A watch that reconnects by itself from the last version that it saw, bookmarks included. It gives
 * up only when that version is too old, or the request is refused; it waits for a CRD. */
#pragma once
#include "cluster/kube/connection.h"

typedef struct Feed Feed;

/* `exchange.route` is a collection's, perhaps with selectors. A NULL `version` means from now on.
 * Objects are as the API server sent them, and `heard` may edit them. */
Feed *feed_start(Connection *connection, Exchange exchange, const char *version, WatchHeard heard,
                 void *data);

/* May be called from `heard`. */
void feed_stop(Feed *feed);

/* The wait before try number `failures` + 1, with jitter, so that not all come back at once. */
guint retry_milliseconds(int failures);
