/* Who is calling, and what they may do. Every route passes through `authorize`. */
#pragma once
#include "cluster/cluster.h"

typedef struct {
    const char *name; /* NULL for a caller who is not known, or not yet */
    bool owns_home;
    const char *token; /* one that only the cluster can judge */
} Principal;

Principal principal_of_socket(int unix_socket);

/* `header` is the value of Authorization, or NULL. It must outlive the principal. */
Principal principal_of_bearer(const char *header, const char *owner_token);

/* In Kubernetes' terms. Without a kind, it is enough to be known. */
typedef struct {
    const char *verb; /* "administer" is for the home's owner alone */
    const Kind *kind;
    const char *namespace;
    const char *name;
    const char *subresource;
} Action;

/* `user` is the caller's name if `error` is NULL. Called at once, unless the cluster must be asked.
 */
typedef void (*Authorized)(const char *user, const GError *error, void *data);
void authorize(Cluster *cluster, Principal principal, Action action, Authorized done, void *data);
