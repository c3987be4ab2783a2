/* Gathers what history knows of a job or a pod, and gives its diagnosis. */
#pragma once
#include "history/history.h"

void why_explain(History *history, json_t *subject, ClusterDone done, void *data);
