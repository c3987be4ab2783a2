/* The pod of one attempt at a step: its name, its making and its end. Free of I/O. */
#pragma once
#include "control/pipeline/graph.h"

/* The same for the same attempt. `round` counts the retries of the whole run. */
char *step_pod_name(const json_t *run, const Node *node, gint64 round);
char *step_folder(const RunFacts *run, const Node *node, const char *pod_name);

/* Refuses, in words that follow the step's name, a pod that could never be made. */
json_t *step_pod_new(const json_t *run, const Node *node, const Step *step, gint64 round,
                     GError **error);

/* Equal for steps that do the same work. NULL if its result is not to be cached. */
char *step_cache_key(const json_t *run, const RunFacts *facts, const Node *node, Micros *freshness);

typedef enum {
    ENDING_NONE,
    ENDING_SUCCEEDED,
    ENDING_FAILED,
    ENDING_LOST,      /* through no fault of its own */
    ENDING_DISPLACED, /* the same, and it spends no retry */
} EndingKind;

typedef struct {
    EndingKind kind;
    const char *reason;
    char *message; /* the caller frees it */
} Ending;

Ending step_ending(const json_t *pod, bool is_gone);
