/* What to do about a step that failed. A job's fixes name the flags of `wherry run`. */
#pragma once
#include "control/diagnosis/failure.h"

/* `record` is its attempt, with `logEnd`. New, or NULL if a job's fix will do. */
json_t *step_fix(const Failure *failure, const json_t *record, const char *run_name);
