/* What the back ends' `dial` is made of. Each answers as that does. */
#pragma once
#include "cluster/cluster.h"

/* A unix socket, however long its folder's path is. */
void dial_socket(const char *folder, const char *name, ClusterDialled done, void *data);

/* `address` is a numeric one. */
void dial_port(const char *address, int port, ClusterDialled done, void *data);

void dial_refuse(WherryError code, const char *message, ClusterDialled done, void *data);
