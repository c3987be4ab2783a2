/* The parts of `describe` that only a run has. */
#pragma once
#include "cli/client.h"

/* Its parameters and outputs, the tree of its tasks, and its artifacts. */
bool run_print_contents(Client *client, const json_t *run, GError **error);
