/* A job's progress, in the form that its own API version gives a status. Free of I/O. */
#pragma once
#include "control/training/observe.h"

json_t *status_render(const Training *training, const Observation *observation, json_t *progress,
                      Micros now);

/* For a job whose spec is at fault, which keeps what it has and waits for an edit. */
json_t *status_of_invalid(const json_t *job, const char *fault, Micros now);
