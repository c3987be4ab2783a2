/* An elastic job's progress and results, for people. `training` is its status.training. */
#pragma once
#include "cli/client.h"

/* Both give "" where there is nothing to tell yet. */
char *training_describe_progress(const json_t *training);
char *training_describe_evaluation(const json_t *training);

/* Says where a job that has succeeded left its model and its checkpoints. */
void training_say_results(Client *client, const json_t *job);
