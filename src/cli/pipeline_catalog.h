/* Uploaded pipelines, their versions and experiments, under the names that kfp's client shows. */
#pragma once
#include "cli/api.h"

/* The PipelineVersion that was uploaded last. */
json_t *catalog_latest_version(Client *client, const char *namespace, const char *name,
                               GError **error);

/* Makes the experiment if there is none. */
char *catalog_experiment_uid(Client *client, const char *namespace, const char *name,
                             GError **error);
