/* What the files of the kfp 2 reader share. Errors are in words that follow the task's name.
 *
 * The reader works on a copy of the package, in Pipeline.notes, whose shape has been checked and
 * whose whole numbers are integers. It adds `notes` to what a `source` points at:
 *   a component's  {container or importer, platform, platformInputs}
 *   a task's       {terms, items, isCached, unusedInput} */
#pragma once
#include "control/pipeline/pipeline.h"
#include "model/schema.h"

/* How the compiler names the inputs that only carry a value to where it is used. */
#define CHANNEL_PREFIX "pipelinechannel--"

#define WORKSPACE_PATH "/kfp-workspace"

#define kfp_refuse(error, ...) error_set(error, WHERRY_ERROR_INVALID, __VA_ARGS__)

/* For a key that may hold a dot, or be NULL. */
static inline json_t *entry_at(const json_t *root, const char *path, const char *key) {
    json_t *value = json_object_get(json_at(root, path), key);
    return json_is_null(value) ? NULL : value;
}

/* A task whose placeholders are being filled in. */
typedef struct {
    const Task *task;
    Occasion occasion; /* without a folder, only parameters and the run's facts are known */
    bool is_trial;     /* while the pipeline is read: there are no values, and all is checked */

    /* What the text has asked for so far. */
    bool uses_paths, uses_executor_output;
} Filling;

/* shape.c */
extern const Schema KFP_PIPELINE_SPEC, KFP_PLATFORM_SPEC;

/* Drops nulls from `value`. The error is the first fault, after its path. */
bool kfp_check_shape(const Schema *schema, json_t *value, GError **error);

/* values.c. Each returns a new value. */
json_t *kfp_value_tidy(const json_t *value);   /* a deep copy in which 2.0 is 2 */
json_t *kfp_value_from_json(const char *text); /* tidy; NULL if it is no JSON */
char *kfp_value_text(const json_t *value);     /* a string as it is, NULL as "", else JSON */
char *kfp_value_describe(const json_t *value); /* short, for a message */

/* Values, without a part that is NULL or empty. */
json_t *kfp_values_new(json_t *parameters, json_t *artifacts);

/* As a parameter that is `declared` so takes it. The error reads "takes a list, not 3; …". */
json_t *kfp_value_fit(const json_t *declared, json_t *value, GError **error);
json_t *kfp_value_read(const json_t *declared, const char *text, GError **error);

/* Borrowed: "a whole number", and "int". */
const char *kfp_type_words(const json_t *declared);
const char *kfp_type_name(const json_t *declared);
bool kfp_type_fits(const json_t *given, const json_t *declared);

/* condition.c */
json_t *kfp_condition_read(const char *text, const json_t *inputs, GError **error);
bool kfp_condition_test(const json_t *terms, const json_t *parameters, bool *holds, GError **error);

/* The key that a selector picks, new, or NULL if it is of another form. */
char *kfp_selector_key(const char *selector);
json_t *kfp_select(const char *selector, const json_t *value, GError **error);

/* placeholders.c */
bool kfp_has_placeholder(const json_t *value);

/* The run's name, made to begin with its pipeline's, which components count on. New. */
json_t *kfp_resource_name(const RunFacts *run);

/* Fills in the strings of a constant, and leaves as text what it does not know. */
json_t *kfp_fill_constant(Filling *filling, json_t *constant, GError **error);
char *kfp_fill_text(Filling *filling, const char *text, GError **error);

/* These escape values for Kubernetes. An argument may give any number of words. */
json_t *kfp_fill_word(Filling *filling, const char *text, GError **error);
bool kfp_fill_argument(Filling *filling, const char *text, json_t *words, GError **error);

/* executor.c */
char *kfp_parameter_file(const Occasion *occasion, const char *name);
char *kfp_executor_output_file(const Occasion *occasion);
json_t *kfp_input_artifacts(const Occasion *occasion, const char *name);
json_t *kfp_output_artifacts(const Task *task, const Occasion *occasion, const char *name);
json_t *kfp_executor_input(const Task *task, const Occasion *occasion);
json_t *kfp_staging_new(const Filling *filling);
json_t *kfp_step_outputs(const Task *task, const Occasion *occasion, const json_t *results,
                         GError **error);

/* container.c */
bool kfp_step(const Task *task, const Occasion *occasion, Step *step, GError **error);
bool kfp_try_step(const Pipeline *pipeline, const Task *task, GError **error);

/* platform.c and placement.c */

/* Names each setting of `platform` that comes from a parameter, and returns them as a task's
 * inputs. */
json_t *kfp_platform_take_inputs(json_t *platform);

/* Whether the values that those inputs have come to are of the right types. */
bool kfp_platform_check(const json_t *sources, const json_t *inputs, GError **error);

/* The value of such a setting, or of a constant one. Borrowed; NULL if it has none. */
json_t *kfp_platform_value(const json_t *setting, const json_t *inputs);

/* The name at `key`, or that which the parameter beside it gives. NULL if there is none. */
const char *kfp_platform_name(const json_t *entry, const char *key, const json_t *inputs);

/* Protobuf writes a 64-bit number as text. New, or NULL. */
json_t *kfp_long_at(const json_t *root, const char *path);

/* Takes `volume`, which lacks only its name. */
void kfp_mount(json_t *pod, const char *name, json_t *volume, const char *path,
               const char *sub_path);
void kfp_platform_apply(const json_t *platform, const json_t *inputs, json_t *pod);
void kfp_placement_apply(const json_t *platform, const json_t *inputs, json_t *pod);

/* claims.c: the steps that make and delete claims. */
bool kfp_is_claim_step(const Task *task);
bool kfp_claim_step(const Task *task, const Occasion *occasion, Step *step, GError **error);
json_t *kfp_claim_outputs(const Task *task, const Occasion *occasion);
void kfp_add_workspace(Pipeline *pipeline, json_t *workspace);
void kfp_mount_workspace(const RunFacts *run, json_t *pod);

/* flow.c */
extern const Dialect KFP_DIALECT;

/* How parameters and artifacts are spelled. */
typedef struct {
    const char *name, *from_group, *from_task, *key;
} Sort;

extern const Sort KFP_PARAMETERS, KFP_ARTIFACTS;

/* checks.c: all that can be known of a group's tasks and outputs before it runs. */
bool kfp_check_group(const Pipeline *pipeline, const Template *group, GError **error);
