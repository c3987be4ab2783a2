/* How values pass into tasks, and out of groups and loops. Values are shared, never copied, so an
 * iteration costs the same however long its loop is. */
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"

/* google.rpc.Code.UNKNOWN */
enum { ERROR_CODE = 2 };

static json_t *pipeline_parameter(const Pipeline *pipeline, const char *name, json_t *given,
                                  bool is_text, GError **error) {
    const json_t *declared =
        entry_at(pipeline->entry->template->source, "inputDefinitions.parameters", name);
    json_auto_t *tidy = kfp_value_tidy(given);
    json_t *value = is_text && json_is_string(given)
                        ? kfp_value_read(declared, json_string_value(given), error)
                        : kfp_value_fit(declared, tidy, error);
    g_prefix_error(error, "the parameter %s of the pipeline %s ", name, pipeline->name);
    return value;
}

static json_t *final_status(const Scope *scope, const char *producer) {
    const json_t *outcome = json_object_get(scope->outcomes, producer);
    bool has_failed =
        !json_is_at(outcome, "state", "Succeeded") && !json_is_at(outcome, "state", "Skipped");
    const char *state = has_failed                                ? "FAILED"
                        : json_is_at(outcome, "state", "Skipped") ? "SKIPPED"
                                                                  : "COMPLETE";
    const json_t *first = json_array_get(json_at(outcome, "failures"), 0);
    json_t *fault = json_object();
    if (has_failed) {
        json_put(fault, "code", json_integer(ERROR_CODE));
        json_put(fault, "message",
                 json_textf("%s: %s", json_string_or(first, "task", producer),
                            json_string_or(first, "message", "did not finish")));
    }
    return json_pack("{s:s, s:o, s:s, s:o}", "state", state, "pipelineJobResourceName",
                     kfp_resource_name(scope->run), "pipelineTaskName", producer, "error", fault);
}

const Sort KFP_PARAMETERS = {"parameters", "componentInputParameter", "taskOutputParameter",
                             "outputParameterKey"};
const Sort KFP_ARTIFACTS = {"artifacts", "componentInputArtifact", "taskOutputArtifact",
                            "outputArtifactKey"};

static json_t *output_of(const Scope *scope, const Sort *sort, const json_t *reference,
                         const char *producer_key) {
    const json_t *outcome =
        json_object_get(scope->outcomes, json_string_at(reference, producer_key));
    return entry_at(outcome, sort->name, json_string_at(reference, sort->key));
}

/* Borrowed; NULL if there is none. */
static json_t *follow(const Scope *scope, const Sort *sort, const json_t *source) {
    const json_t *reference = json_at(source, sort->from_task);
    return reference
               ? output_of(scope, sort, reference, "producerTask")
               : entry_at(scope->inputs, sort->name, json_string_at(source, sort->from_group));
}

/* Sets `value` to a new one, or to NULL if there is none. A constant is not filled in. */
static bool resolve(const Scope *scope, const json_t *source, json_t **value, GError **error) {
    const char *producer = json_string_at(source, "taskFinalStatus.producerTask");
    const char *selector = json_string_or(source, "parameterExpressionSelector", "");
    json_t *constant = json_at(source, "runtimeValue.constant");
    json_auto_t *whole =
        producer ? final_status(scope, producer)
                 : json_incref(constant ? constant : follow(scope, &KFP_PARAMETERS, source));
    *value = whole && *selector ? kfp_select(selector, whole, error) : json_incref(whole);
    return *value || !whole;
}

static bool refuse_absent(const Scope *scope, const Sort *sort, const char *name,
                          const json_t *source, GError **error) {
    const json_t *reference = json_at(source, sort->from_task);
    const char *producer = json_string_at(reference, "producerTask");
    if (!producer)
        return kfp_refuse(error, "has no value for its input %s; give it one, or a default", name);
    const json_t *outcome = json_object_get(scope->outcomes, producer);
    return kfp_refuse(error, "needs the output %s of %s, which %s; give its input %s a default",
                      json_string_at(reference, sort->key), producer,
                      json_is_at(outcome, "state", "Skipped")     ? "was skipped"
                      : json_is_at(outcome, "state", "Succeeded") ? "did not give it"
                                                                  : "did not succeed",
                      name);
}

static const json_t *source_of(const Task *task, const Sort *sort, const char *name) {
    return entry_at(json_at(task->source, "inputs"), sort->name, name);
}

static json_t *loop_items(const Task *task, const Scope *scope, GError **error) {
    if (json_at(task->source, "notes.items"))
        return json_incref(json_at(task->source, "notes.items"));
    const char *name = json_string_at(task->source, "artifactIterator.items.inputArtifact");
    const Sort *sort = name ? &KFP_ARTIFACTS : &KFP_PARAMETERS;
    name = name ? name : json_string_at(task->source, "parameterIterator.items.inputParameter");
    const json_t *source = source_of(task, sort, name);
    json_auto_t *given = sort == &KFP_ARTIFACTS ? json_incref(follow(scope, sort, source)) : NULL;
    if (sort == &KFP_PARAMETERS && !resolve(scope, source, &given, error))
        return NULL;
    json_auto_t *items =
        json_is_string(given) ? kfp_value_from_json(json_string_value(given)) : json_incref(given);
    if (json_is_array(items))
        return json_incref(items);
    g_autofree char *text = kfp_value_describe(given);
    kfp_refuse(error, "loops over %s, which is not a list; give it a list, or a list's JSON", text);
    return NULL;
}

static bool gather_parameters(const Task *task, const Scope *scope, json_t *parameters,
                              GError **error) {
    const json_t *sources = json_at(task->source, "inputs.parameters");
    const char *unused = json_string_at(task->source, "notes.unusedInput");
    EACH_FIELD(name, source, sources) {
        json_t *value = NULL;
        if (!text_is(name, unused) && !resolve(scope, source, &value, error))
            return false;
        json_object_set_new(parameters, name, value);
    }
    json_auto_t *unfilled = json_pack("{s:o}", "parameters", json_copy(parameters));
    Filling filling = {task, {scope->run, unfilled, scope->task_id}};
    EACH_FIELD(name, source, sources) {
        json_t *constant =
            json_at(source, "runtimeValue") ? json_object_get(parameters, name) : NULL;
        if (constant &&
            json_object_set_new(parameters, name, kfp_fill_constant(&filling, constant, error)))
            return false;
    }
    json_object_set(parameters, json_string_at(task->source, "parameterIterator.itemInput"),
                    (json_t *)scope->item);
    return true;
}

/* The compiler guesses the types of the inputs that it adds, so those pass as they are. */
static bool fit_parameters(const Task *task, const Scope *scope, json_t *parameters,
                           GError **error) {
    EACH_FIELD(name, declared, json_at(task->template->source, "inputDefinitions.parameters")) {
        if (g_str_has_prefix(name, CHANNEL_PREFIX))
            continue;
        json_t *value = json_object_get(parameters, name);
        value = value && !json_is_null(value) ? value : json_at(declared, "defaultValue");
        if (!value && !json_true_at(declared, "isOptional"))
            return refuse_absent(scope, &KFP_PARAMETERS, name,
                                 source_of(task, &KFP_PARAMETERS, name), error);
        if (value && json_object_set_new(parameters, name, kfp_value_fit(declared, value, error))) {
            g_prefix_error(error, "has an input %s that ", name);
            return false;
        }
    }
    return true;
}

static bool gather_artifacts(const Task *task, const Scope *scope, json_t *artifacts,
                             GError **error) {
    const char *unused = json_string_at(task->source, "notes.unusedInput");
    EACH_FIELD(name, source, json_at(task->source, "inputs.artifacts")) {
        json_t *list = follow(scope, &KFP_ARTIFACTS, source);
        const json_t *declared =
            entry_at(task->template->source, "inputDefinitions.artifacts", name);
        if (!list && !json_true_at(declared, "isOptional") &&
            !g_str_has_prefix(name, CHANNEL_PREFIX))
            return refuse_absent(scope, &KFP_ARTIFACTS, name, source, error);
        if (!text_is(name, unused))
            json_object_set(artifacts, name, list);
    }
    const char *item = json_string_at(task->source, "artifactIterator.itemInput");
    if (item)
        json_object_set_new(artifacts, item, json_pack("[O]", scope->item));
    return true;
}

static json_t *task_inputs(const Task *task, const Scope *scope, GError **error) {
    if (task == scope->run->pipeline->entry)
        return kfp_values_new((json_t *)scope->run->parameters, NULL);
    json_auto_t *parameters = json_object();
    json_auto_t *artifacts = json_object();
    bool holds = false;
    if (!gather_parameters(task, scope, parameters, error) ||
        !kfp_condition_test(json_at(task->source, "notes.terms"), parameters, &holds, error) ||
        !holds || !fit_parameters(task, scope, parameters, error) ||
        !gather_artifacts(task, scope, artifacts, error))
        return NULL;
    return kfp_values_new(parameters, artifacts);
}

/* Of several, that of the branch that ran. */
static json_t *first_output(const Scope *inside, const Sort *sort, const json_t *selectors) {
    EACH_ITEM(selector, selectors) {
        json_t *value = output_of(inside, sort, selector, "producerSubtask");
        if (value)
            return value;
    }
    return NULL;
}

/* An output whose task was skipped is left out. */
static json_t *group_outputs(const Task *task, const Scope *inside, GError **error G_GNUC_UNUSED) {
    const json_t *outputs = json_at(task->template->source, "dag.outputs");
    json_auto_t *parameters = json_object();
    json_auto_t *artifacts = json_object();
    EACH_FIELD(name, output, json_at(outputs, "parameters")) {
        const json_t *single = json_at(output, "valueFromParameter");
        json_object_set(parameters, name,
                        single
                            ? output_of(inside, &KFP_PARAMETERS, single, "producerSubtask")
                            : first_output(inside, &KFP_PARAMETERS,
                                           json_at(output, "valueFromOneof.parameterSelectors")));
    }
    EACH_FIELD(name, output, json_at(outputs, "artifacts")) {
        json_object_set(artifacts, name,
                        first_output(inside, &KFP_ARTIFACTS, json_at(output, "artifactSelectors")));
    }
    return kfp_values_new(parameters, artifacts);
}

/* Nested loops give nested lists of parameters, but one list of artifacts. */
static json_t *collect(const Task *task, const Sort *sort, const json_t *outcomes) {
    json_t *collected = json_object();
    EACH_FIELD(name, declared, entry_at(task->template->source, "outputDefinitions", sort->name)) {
        json_t *list = json_array();
        EACH_ITEM(outcome, outcomes) {
            json_t *value = entry_at(outcome, sort->name, name);
            if (sort == &KFP_ARTIFACTS)
                json_array_extend(list, value);
            else
                json_array_append(list, value);
        }
        json_object_set_new(collected, name, list);
    }
    return collected;
}

static json_t *loop_outputs(const Task *task, const RunFacts *run G_GNUC_UNUSED,
                            const json_t *outcomes, GError **error G_GNUC_UNUSED) {
    json_auto_t *parameters = collect(task, &KFP_PARAMETERS, outcomes);
    json_auto_t *artifacts = collect(task, &KFP_ARTIFACTS, outcomes);
    return kfp_values_new(parameters, artifacts);
}

const Dialect KFP_DIALECT = {
    .name = "kfp",
    .parameter = pipeline_parameter,
    .items = loop_items,
    .inputs = task_inputs,
    .group_outputs = group_outputs,
    .loop_outputs = loop_outputs,
    .step = kfp_step,
    .step_outputs = kfp_step_outputs,
};
