/* The server's own credential, renewed off the main loop, and the sessions that use it. */
#pragma once
#include <libsoup/soup.h>

#include "model/kubeconfig.h"

typedef struct Identity Identity;

/* A NULL `path` means the pod's service account. */
Identity *identity_new(const char *path, const char *context, GError **error);
const Kubeconfig *identity_config(const Identity *identity);

/* Calls back once there is a credential that has not expired, which may be at once. */
typedef void (*IdentityReady)(const GError *error, void *data);
void identity_when_ready(Identity *identity, IdentityReady ready, void *data);

/* The API server has refused it, so the kubeconfig is read again before the next request. */
void identity_distrust(Identity *identity);

/* Prepares a message to go with a caller's token, or with NULL as the server itself. Returns the
 * session to send it in, borrowed. */
SoupSession *identity_sign(Identity *identity, SoupMessage *message, const char *caller_token,
                           bool is_stream);
