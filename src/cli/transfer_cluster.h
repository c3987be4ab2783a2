/* transfer.h on Kubernetes, where only a pod can open a claim. One archive goes between that pod
 * and this command, through the server's blob store. */
#pragma once
#include "cli/transfer.h"

bool transfer_download_by_pod(Transfer *transfer, const char *remote, const char *local,
                              GError **error);
bool transfer_upload_by_pod(Transfer *transfer, const char *local, const char *remote,
                            GError **error);

/* Removes the outputs of jobs that have stopped, with one pod for each namespace. */
bool outputs_remove_by_pod(Client *client, const json_t *jobs, Micros start_timeout,
                           GError **error);
