/* What a TrainJob runs: its runtime, as admission recorded it, under the job's own settings. */
#pragma once
#include <jansson.h>

/* The runtime's spec from ANNOTATION_RUNTIME, as a new reference. NULL if the job has none. */
json_t *train_job_runtime(const json_t *job);

/* The replicated job of a runtime's spec that trains, borrowed. NULL if there is none. */
json_t *runtime_trainer(const json_t *runtime_spec);

/* A new pod template for the nodes, whose container `node` trains: the runtime's, with the job's
 * labels, annotations, overrides and `spec.trainer` applied. NULL if the job has no runtime. */
json_t *train_job_pod_template(const json_t *job);
