/* One run of a pipeline. Its `status.progress` is a job's, so model/job.h reads its state too; it
 * has one state more, Terminating. docs/api.md lists the fields. */
#pragma once
#include "base/json.h"

/* Reasons of a run that has failed. */
#define REASON_TERMINATED "Terminated"
#define REASON_STEP_FAILED "StepFailed"

/* The reason of a step whose pod tells the rest. */
#define REASON_POD_FAILED "PodFailed"

bool is_run(const json_t *object);
bool is_run_pod(const json_t *pod);

/* True from when a failed run is asked to try again until its controller has begun. */
bool run_awaits_retry(const json_t *run);

/* Whether it has ended, and has no pod left. */
bool run_is_finished(const json_t *run);

/* Merge patches. Each returns NULL, with CONFLICT, if the run's state does not allow it. */
json_t *run_retry_patch(const json_t *run, GError **error);
json_t *run_terminate_patch(const json_t *run, GError **error);
