/* What keeps a job's replicas from starting. Free of I/O. */
#pragma once
#include "control/diagnosis/wait.h"
#include "control/training/observe.h"

/* A job that `is_running` with its least members is not said to wait for room for its other
 * replicas. */
Wait find_wait(const Observation *observation, bool is_running, Micros now);

/* {"workers", "message"} about those that wait while the job goes on without them, or NULL. */
json_t *find_waiting_workers(const Observation *observation, Micros now);
