/* Copies files and folders between this machine and a job's output or a claim, as `cp -r` would.
 * Nothing is held in memory. */
#pragma once
#include "cli/client.h"

typedef struct {
    Client *client;
    const json_t *holder; /* the job or claim */
    gint64 files, bytes;  /* copied so far */
} Transfer;

/* `remote` is relative, and "" for everything. A `local` of "-" is standard output. Nothing is
 * written outside `local`, whatever paths and links the server lists. */
bool transfer_download(Transfer *transfer, const char *remote, const char *local, GError **error);
bool transfer_upload(Transfer *transfer, const char *local, const char *remote, GError **error);
