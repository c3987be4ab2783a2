/* Adds to a diagnosis of `name` what a cluster tells only in the events about `object`: a pod that
 * has not started, or a job for which another operator has made none. */
#pragma once
#include "base/json.h"

void explain_by_events(json_t *why, const char *name, const json_t *object, const json_t *events);
