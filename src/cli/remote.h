/* What a client needs for a server on another machine: a token, trust in its certificate, and the
 * sentence for each way in which those can fail. */
#pragma once
#include <libsoup/soup.h>

#include "cli/target.h"

typedef struct Remote Remote;

/* Copies `target`, gets its token, and makes `session` trust what it does. */
Remote *remote_new(const Target *target, SoupSession *session, GError **error);
void remote_free(Remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_free)

const Target *remote_target(const Remote *remote);

/* For each message, before it is sent. */
void remote_prepare(Remote *remote, SoupMessage *message);

/* After a 401: true if there is a newer token than the one that `message` had. */
bool remote_renew_token(Remote *remote, SoupMessage *message);

/* True if it was the server's certificate that made a message fail. */
bool remote_is_distrusted(const Remote *remote, const GError *failure);

/* Both set `error` and return false. */
bool remote_report_lost(const Remote *remote, const GError *failure, GError **error);
bool remote_report_refused_token(const Remote *remote, GError **error);
