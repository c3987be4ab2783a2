/* All that a job takes along to a cluster. docs/running-on-a-cluster.md describes it. */
#pragma once
#include "cli/client.h"

typedef struct Shipment Shipment;

/* A folder of this machine, and its place inside the folder that pods get: "" for the top. */
typedef struct {
    const char *source;
    const char *place;
} Parcel;

typedef struct {
    const char *image;    /* of the containers that get the folder */
    Parcel parcels[2];    /* those with a source; commands start in the first one's place */
    const char *project;  /* a place whose requirements come before the top's, or NULL */
    const json_t *needed; /* an array of places that the job cannot do without, or NULL */
} Load;

/* Packs the folder if any container needs it, and edits `job` to use it. Nothing is sent yet.
 * `variables` is a list such as g_get_environ gives. `client` and `job` must outlive the result. */
Shipment *shipment_new(Client *client, json_t *job, const Load *load, char **variables,
                       GError **error);
void shipment_free(Shipment *shipment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipment, shipment_free)

/* Uploads the folder and makes the claims. Returns the array of Secrets that the job names. */
json_t *shipment_send(Shipment *shipment, GError **error);
