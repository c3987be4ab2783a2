/* Loopback ports for replicas. Each lies outside the ephemeral range, lasts across restarts of the
 * server, and is locked machine-wide, because gRPC's SO_REUSEPORT would hide a clash. */
#pragma once
#include "store/database.h"

typedef struct Ports Ports;

/* Takes up the ports that were reserved before, and drops those whose owner is no longer at work.
 */
Ports *ports_new(Database *database, GHashTable *live_owner_uids);
void ports_free(Ports *ports);

/* The pod's port, reserved now if it has none. 0 with `error` set if none is free. */
int ports_reserve(Ports *ports, const char *owner_uid, const char *pod, GError **error);
void ports_release(Ports *ports, const char *owner_uid);

/* Borrowed: the descriptor that locks the pod's port, or -1. */
int ports_lock_of(Ports *ports, const char *owner_uid, const char *pod);
