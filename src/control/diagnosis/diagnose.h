/* Says why a job or a pod is as it is, in the form that docs/api.md gives. Free of I/O. */
#pragma once
#include "base/json.h"

/* The records of `attempts` that may explain the subject's state, in a new array. */
json_t *diagnosis_suspects(const json_t *subject, const json_t *attempts);

/* Each of `suspects` has been given `logEnd`, the text at the end of its log. `pending_pod` is one
 * of its pods that has not started, or NULL. */
json_t *diagnose(const json_t *subject, const json_t *suspects, const json_t *pending_pod);
