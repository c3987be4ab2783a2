/* Uploaded pipelines, their versions and experiments, under the names that kfp's client shows. */
#pragma once
#include "cli/api.h"

/* Borrowed. */
const char *catalog_name(const json_t *object);

/* Makes a pipeline, or if one has that name another version of it. */
bool catalog_upload(Client *client, const char *namespace, const char *name, json_t *package,
                    bool *is_new, GError **error);

/* The PipelineVersion that was uploaded last. */
json_t *catalog_latest_version(Client *client, const char *namespace, const char *name,
                               GError **error);

/* Makes the experiment if there is none. */
char *catalog_experiment_uid(Client *client, const char *namespace, const char *name,
                             GError **error);
