/* Lets one server act at a time. The Lease is taken and renewed only when there is something to
 * write, so an idle server writes nothing, and whichever server next has work may take it over. */
#pragma once
#include "cluster/kube/connection.h"

typedef struct Lease Lease;

Lease *lease_new(Connection *connection);

/* Like connection_send, but only while this server holds the Lease; else it fails as UNAVAILABLE.
 */
void lease_send(Lease *lease, Exchange exchange, ClusterDone done, void *data);

/* Why the last try to take it failed, or NULL. */
const char *lease_trouble(const Lease *lease);
