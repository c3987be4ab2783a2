/* The record of a task, as history keeps it and docs/api.md describes it. Free of I/O. */
#pragma once
#include "control/pipeline/graph.h"

const char *task_state_name(TaskState state);
TaskState record_state(const json_t *record);

json_t *record_of_node(const Node *node);

/* A new object of the facts in a record, which may be NULL. */
json_t *record_facts(const json_t *record);

/* What it becomes when a failed run is retried: a new reference, or NULL if it is forgotten. */
json_t *record_for_retry(json_t *record);
