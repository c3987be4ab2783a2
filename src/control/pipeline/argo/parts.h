/* What the files of this folder share. Every parameter is text. Errors are in words that follow a
 * task's name.
 *
 * A workflow is checked by rehearsing it: each task is worked out once, by the code that will run
 * it, with STAND_IN for every value. */
#pragma once
#include "base/text.h"
#include "control/pipeline/pipeline.h"
#include "model/kinds.h"

#define KFP_PREFIX "pipelines.kubeflow.org/"

/* A number, so that it is of the right form nearly anywhere. */
#define STAND_IN "7357"

/* Inputs that no template declares, which an exit handler passes down to its steps. */
#define WORKFLOW_STATUS "workflow.status"
#define WORKFLOW_FAILURES "workflow.failures"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define refuse(error, ...) error_set(error, WHERRY_ERROR_INVALID, __VA_ARGS__)

/* What {{references}} can see from one place. */
typedef struct {
    Scope scope;
    const Task *task;         /* whose arguments are worked out; or NULL */
    const json_t *template;   /* of a step that is built; or NULL */
    const Occasion *occasion; /* with `template` */
    json_t *used;             /* only in a rehearsal: the set of the tasks referred to */
    gint64 bytes;             /* substituted so far */
    bool blanks_skipped;      /* an output parameter of a skipped task is empty text */
} View;

static inline const json_t *workflow_spec(const Pipeline *pipeline) {
    return json_at(pipeline->package, "spec");
}

/* references.c */

/* Whether what stands between the braces is Argo's here, rather than plain text. */
bool reference_is_argos(const View *view, const char *name);
char *reference_value(View *view, const char *name, GError **error);

/* For a `from`: an array of one artifact, or a string of raw data. Borrowed. */
json_t *reference_artifact(View *view, const char *from, GError **error);

/* The key among the parameters of an input artifact that is raw data. */
char *raw_key(const char *artifact);

/* expand.c. What a reference gives is never looked at again. */

char *expand_text(View *view, const char *text, GError **error);

/* A copy, with its strings and keys expanded; those of a container's words as words.h asks. */
json_t *expand_value(View *view, const json_t *value, GError **error);

/* Reads YAML or JSON text of one mapping, whose structure no value can change. */
json_t *expand_document(View *view, const char *text, const char *what, GError **error);

/* parameters.c */

bool parameters_declare(Pipeline *pipeline, GError **error);
json_t *parameter_check(const Pipeline *pipeline, const char *name, json_t *given, bool is_text,
                        GError **error);

/* NULL if the workflow has no such parameter. */
char *parameter_value(const RunFacts *run, const char *name);

/* when.c */

bool when_holds(View *view, const char *when, bool *holds, GError **error);

/* flow.c: the Dialect's members of these names. */

json_t *flow_items(View *view, GError **error);
json_t *flow_inputs(View *view, GError **error);
json_t *flow_group_outputs(View *view, const json_t *template, GError **error);
json_t *flow_loop_outputs(const Task *task, const RunFacts *run, const json_t *outcomes,
                          GError **error);

/* step.c */

bool step_build(View *view, Step *step, GError **error);
json_t *step_read_outputs(View *view, const json_t *results, GError **error);

/* pod.c: the parts of a step. */

json_t *pod_of_container(View *view, GError **error);

/* Adds what the template and the workflow say of the pod as a whole. */
bool pod_complete(View *view, json_t **pod, GError **error);

/* resource.c */

/* Whether it is a resource template, or the container that ResourceOp.delete() compiles to. */
bool template_makes_objects(const json_t *template);
json_t *pod_of_resource(View *view, GError **error);

/* Where `wherry resource` writes an output. */
char *resource_output_path(const char *name);

/* shape.c: refuses a field that is unknown, not supported, or of the wrong type. */

bool shape_check_spec(const json_t *spec, GError **error);
bool shape_check_template(const json_t *template, GError **error);
bool shape_check_task(const json_t *task, GError **error);

/* policy.c */

/* Leaves `number` alone if the field is absent. Argo also takes digits in quotes. */
bool count_read(const json_t *holder, const char *path, gint64 *number, GError **error);
bool policy_read_retry(const json_t *template, RetryPolicy *retry, GError **error);
bool policy_read_cache(const json_t *template, Step *step, GError **error);

/* rehearse.c */

/* Also makes each task wait for those whose outputs it uses. */
bool rehearse(Pipeline *pipeline, GError **error);

/* Refuses those faults of an object that no value could mend. */
bool rehearse_admission(const Kind *kind, const json_t *object, GError **error);
