/* All that a job of `run` takes along to a cluster. docs/running-on-a-cluster.md describes it. */
#pragma once
#include "cli/client.h"

typedef struct Shipment Shipment;

/* Packs the folder if any container has `image`, and edits `job` to use it. Nothing is sent yet.
 * `variables` is a list such as g_get_environ gives. `client` and `job` must outlive the result. */
Shipment *shipment_new(Client *client, json_t *job, const char *image, char **variables,
                       GError **error);
void shipment_free(Shipment *shipment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipment, shipment_free)

/* Uploads the folder and makes the claims. Returns the array of Secrets that the job names. */
json_t *shipment_send(Shipment *shipment, GError **error);
