/* The server's blob store, as commands and pods see it. */
#pragma once
#include "cli/api.h"
#include "store/blobs.h"

/* The caller must be allowed to create objects of `kind` in the blob's namespace. It is NULL for a
 * pod, which has the blob's token instead. */
char *blob_route(Blob blob, const Kind *kind);

/* {exists, readToken, writeToken} */
json_t *blob_reserve(Client *client, Blob blob, const Kind *kind, GError **error);

bool blob_upload(Client *client, Blob blob, const Kind *kind, int fd, GError **error);

/* Removes a parcel, or has the server collect what no job uses. What this misses it finds later. */
void blob_release(Client *client, Blob blob, const Kind *kind);

/* Fails, with the fix, unless pods can reach the server and run Wherry's image. */
bool blob_check_reach(const Client *client, GError **error);

/* A Secret that lets `wherry carry` use one blob. It is not stored yet. */
json_t *blob_secret_new(const Client *client, Blob blob, const char *name, const char *token);

/* The client of a pod that has such a Secret's variables. */
Client *blob_client_open(GError **error);

/* Rewords such a client's error, whose advice is for people at a terminal. */
void blob_explain_lost_server(GError **error);
