/* Copies files and folders between this machine and a job's output or a claim, as `cp -r` would.
 * Nothing is held in memory. */
#pragma once
#include "base/clock.h"
#include "cli/client.h"
#include "cli/destination.h"

typedef struct {
    Client *client;
    const json_t *holder;   /* the job, claim or run */
    Micros start_timeout;   /* of the pod that a cluster needs */
    Tally tally;            /* copied so far */
    const char *task, *uri; /* of a run: the artifact at hand, and the id of its task */
} Transfer;

/* `remote` is relative, and "" for everything. A `local` of "-" is standard output. Nothing is
 * written outside `local`, whatever paths and links the server lists. */
bool transfer_download(Transfer *transfer, const char *remote, const char *local, GError **error);
bool transfer_upload(Transfer *transfer, const char *local, const char *remote, GError **error);

/* Makes and opens the folder that a download goes in, and gives its name there: NULL if its
 * contents go straight in. */
int transfer_open_local(const char *remote, const char *local, bool is_folder, char **name,
                        GError **error);

/* Whether it can go to standard output. */
bool transfer_check_pourable(bool is_folder, GError **error);
