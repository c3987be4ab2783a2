/* Runs Notebooks and Tensorboards: the shell around plan.h. */
#pragma once
#include "cluster/cluster.h"
#include "store/database.h"

typedef struct NotebookController NotebookController;

NotebookController *notebook_controller_new(Cluster *cluster, Database *database,
                                            const json_t *config, GError **error);

/* Borrowed until the loop turns. All are NULL if Wherry runs no such object. */
typedef struct {
    json_t *notebook;
    json_t *pod;       /* NULL unless it answers */
    const char *token; /* which its server asks for */
} Endpoint;

Endpoint notebook_endpoint(const NotebookController *controller, Ref ref);
