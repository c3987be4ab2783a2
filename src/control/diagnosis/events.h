/* Adds to a diagnosis what a cluster tells only in the events about a pod that has not started. */
#pragma once
#include "base/json.h"

void explain_by_events(json_t *why, const json_t *pod, const json_t *events);
