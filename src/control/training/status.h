/* A job's progress, in the form that its own API version gives a status. Free of I/O. */
#pragma once
#include "control/training/observe.h"

json_t *status_render(const Training *training, const Observation *observation, json_t *progress,
                      Micros now);
