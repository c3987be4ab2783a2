/* Checks the model, the data and the first checkpoint of an elastic job before it starts, as far as
 * this machine can see them. */
#pragma once
#include "cli/train_places.h"

typedef struct {
    const char *flag;
    const char *field; /* of the job */
} PathSetting;

extern const PathSetting ZOO, INITIAL_CHECKPOINT;
extern const PathSetting DATA[]; /* ends with {0} */

/* Rewrites ~ in the job's paths, and JOB:PATH in its first checkpoint. */
bool train_inputs_expand(Client *client, json_t *job, GError **error);

/* `may_have_reader` is cleared only if the model surely reads its data as files. */
bool train_inputs_check(const Site *site, bool *may_have_reader, GError **error);

/* Whether a file, a folder or a pattern names anything on this machine. Accepts NULL. */
bool data_is_here(const char *path);
