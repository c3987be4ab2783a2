/* `wherry stage`, which Wherry's own containers run for pipelines on a cluster. People do not. */
#pragma once
#include "cli/command.h"

extern const Command STAGE_COMMAND;

/* The rest is for its own files. */

/* One of the files in POD_FACTS. */
char *pod_fact(const char *name, GError **error);

/* Where the launcher leaves the result with that place in the staging's `results`. */
char *result_path(size_t index);

/* Before the step's command: its inputs, the launcher and its orders, and what installs. */
bool stage_inputs(const json_t *staging, GError **error);

/* Waits for the launcher to end, stores the outputs, and sends the results to the server. */
bool stage_outputs(const json_t *staging, GError **error);
