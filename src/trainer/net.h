/* The trainer's sockets. A failure returns -1 and sets `error`. */
#pragma once
#include "base/error.h"

/* At $WHERRY_MASTER's port: on loopback if that is its host, and otherwise everywhere. */
int net_listen_as_master(GError **error);

/* One attempt, which blocks for a few seconds at most. */
int net_dial_master(GError **error);

/* At any port of the address from which `connected` was dialled. Adds host and port to `where`. */
int net_listen_beside(int connected, json_t *where, GError **error);

/* On an abstract unix socket, which only this network namespace can reach. Adds its name. */
int net_listen_locally(json_t *where, GError **error);

/* Takes `listener`, and calls `accepted` with each connection. Removing the source closes it. */
guint net_accept(int listener, void (*accepted)(int fd, void *data), void *data);
