/* The command, arguments and variables of a step, as both readers build them. */
#pragma once
#include "control/pipeline/pipeline.h"

/* Appends `value` so that Kubernetes, which expands $(VAR) and $$, passes it on unchanged. */
void word_add_value(GString *word, const char *value);

/* Moves kfp's `sh -c '… pip install … && "$0" "$@"'` from the container's command to the `install`
 * of `staging`. Does nothing if the command begins otherwise. */
void words_take_install(json_t *container, json_t *staging);

/* Fails if Linux would refuse an argument or variable of `container`. It blames one of
 * `parameters`, which is {NAME: value}, in words that follow the task's name. */
bool words_check_size(const json_t *container, const json_t *parameters, GError **error);

/* All are plain text. Only the first two are needed. */
typedef struct {
    const char *action, *manifest;
    const char *success, *failure;
    const json_t *outputs; /* {PATH: JSONPath} */
    bool is_owned;         /* the object goes when the run does */
    const char *patch_type;
} ResourceOrder;

/* A new Step.pod that runs `wherry resource`. */
json_t *resource_pod_new(const ResourceOrder *order, const RunFacts *run);
