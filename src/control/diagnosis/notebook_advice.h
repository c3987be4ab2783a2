/* As diagnose.h, for a Notebook or a Tensorboard. */
#pragma once
#include "base/json.h"

json_t *notebook_suspects(const json_t *notebook, const json_t *attempts);
json_t *diagnose_notebook(const json_t *notebook, const json_t *suspects);
