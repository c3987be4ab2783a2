/* What only an ElasticJob has. Free of I/O. */
#pragma once
#include "control/training/training.h"

/* Edits the template of the master or a PS, so that the worker's paths lead to the same files
 * there, as the same user. */
void elastic_inherit_storage(json_t *template, const json_t *worker);

/* A new array, for a worker that has no command of its own. */
json_t *elastic_worker_command(void);

/* The Secret that holds its token. */
json_t *elastic_secret_new(const json_t *job, const char *token);

/* For a cluster that gives pods no $WHERRY_OUTPUT: says which field to mend, and how, if its
 * checkpoints would not outlast a pod. NULL if they would, or it is of another kind. */
char *elastic_find_storage_fault(const Training *training);
