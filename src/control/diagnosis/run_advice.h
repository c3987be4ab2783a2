/* Says why a pipeline's run is as it is, in the form of diagnose.h. Free of I/O. */
#pragma once
#include "base/json.h"

/* Of the attempts of the first step that failed, those that have ended, in a new array. */
json_t *run_suspects(const json_t *attempts);

json_t *diagnose_run(const json_t *run, const json_t *suspects);
