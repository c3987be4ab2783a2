/* Fits torchrun, accelerate and deepspeed to the job that runs them. */
#pragma once
#include "base/json.h"
#include "cli/script.h"

/* Appends to the array `flags` what the launcher needs in order to use the job's port, its replicas
 * and one process a GPU, apart from what the user gave it. They hold $(VAR) references. Sets
 * `processes` to the count in each replica. Refuses, with advice, what could only hang. */
bool launcher_fit(const Script *script, gint64 workers, gint64 gpus, json_t *flags,
                  gint64 *processes, GError **error);
