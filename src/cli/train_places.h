/* Where the paths of an elastic job lead, for its pods and for this command. */
#pragma once
#include "cli/client.h"

typedef struct {
    Client *client;
    json_t *job;
    json_t *claims;      /* by name: those that it mounts and that the user may see */
    bool shares_files;   /* its pods run on this machine */
    bool has_own_folder; /* the `images` table may start its workers in another folder */
} Site;

/* Fails if a claim that the job mounts is missing. `client` and `job` are borrowed. */
bool site_open(Site *site, Client *client, json_t *job, GError **error);
void site_clear(Site *site);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Site, site_clear)

typedef struct {
    const json_t *volume; /* the one that holds it, or NULL */
    /* The same files on this machine, or NULL if they cannot be seen from here. For a cluster, it
     * is the path as this machine reads it, unless a volume holds it. */
    char *here;
} Place;

/* Where `path` leads for a role. */
Place place_find(const Site *site, const char *role, const char *path);
void place_clear(Place *place);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)

/* Such as "--training_data, in the claim data". */
char *place_describe(const Place *place, const char *flag);

/* What is left of an absolute `path` below `folder`: "" for the folder itself, NULL outside it. */
const char *path_below(const char *path, const char *folder);
