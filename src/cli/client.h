/* Requests to the server, which is started if it is this home's and does not answer.
 * A call that waits turns the main loop meanwhile, so other requests, timers and signals go on.
 * Arguments are borrowed, and results are the caller's. */
#pragma once
#include <gio/gio.h>

#include "base/json.h"
#include "cli/target.h"

/* Replies to writes wait for a sync to disk, which the server shares among concurrent requests. */
enum { WRITES_IN_FLIGHT = 16 };

#define STATUS_ROUTE "/wherry/v1/status"

typedef struct Client Client;
typedef struct Request Request;

/* A NULL target is this home's server. */
Client *client_open(const Target *target, GError **error);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

bool client_is_local(const Client *client);

/* Keeps the server's warnings that contain `text` from being printed, as it has been said. */
void client_mute_warning(Client *client, const char *text);

/* Returns the JSON reply. A PATCH is a merge patch. */
json_t *client_call(Client *client, const char *method, const char *route, const json_t *body,
                    GError **error);
json_t *client_get(Client *client, const char *route, GError **error);
json_t *client_get_as(Client *client, const char *route, const char *accept, GError **error);

/* client_call in two halves. Finishing frees the request; if the server refused it, `status`
 * (which may be NULL) receives the Status. */
Request *request_start(Client *client, const char *method, const char *route, const json_t *body);
json_t *request_finish(Request *request, json_t **status, GError **error);

/* A GET whose body is read as it comes. `is_json` may be NULL. */
GInputStream *client_download(Client *client, const char *route, bool *is_json, GError **error);
bool client_upload(Client *client, const char *route, GInputStream *body, gssize length,
                   GError **error);

/* All that is left of a body, as JSON. */
json_t *body_read_json(GInputStream *body, GError **error);

/* Closes a body by dropping its connection, instead of reading on to its end. */
void body_abandon(GInputStream *body);
