/* Whether each task's inputs, and each group's outputs, come from something of the right type. */
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"

typedef struct {
    const Pipeline *pipeline;
    const Template *group;
    GHashTable *tasks; /* of the group, by name */
} Place;

static const json_t *declared_by(const Template *template, const char *side, const Sort *sort) {
    return entry_at(template->source, side, sort->name);
}

static const Task *find_task(const Place *place, const char *name, GError **error) {
    const Task *task = g_hash_table_lookup(place->tasks, name);
    if (!task) {
        g_autofree char *hint =
            suggest_key(name, json_at(place->group->source, "dag.tasks"), "tasks");
        kfp_refuse(error, "needs the task %.100s, which is not in %s; %s", name, place->group->name,
                   hint);
    }
    return task;
}

/* Sets `type` to the output's definition, or to NULL if that cannot be relied on. */
static bool find_output(const Place *place, const Sort *sort, const json_t *reference,
                        const char *producer_key, const json_t **type, GError **error) {
    const Task *producer = find_task(place, json_string_at(reference, producer_key), error);
    if (!producer)
        return false;
    const char *key = json_string_at(reference, sort->key);
    const json_t *outputs = declared_by(producer->template, "outputDefinitions", sort);
    const json_t *output = json_object_get(outputs, key);
    *type = producer->template->kind == TEMPLATE_STEP && !producer->loops ? output : NULL;
    if (output)
        return true;
    g_autofree char *hint = suggest_key(key, outputs, sort->name);
    return kfp_refuse(error, "needs the output %.100s of %s, which has none of that name; %s", key,
                      producer->name, hint);
}

static bool find_source(const Place *place, const Sort *sort, const char *name,
                        const json_t *source, const json_t **type, GError **error) {
    const char *key = json_string_at(source, sort->from_group);
    const char *ended = json_string_at(source, "taskFinalStatus.producerTask");
    const json_t *reference = json_at(source, sort->from_task);
    if (!!key + !!ended + !!reference + !!json_at(source, "runtimeValue") != 1)
        return kfp_refuse(error, "needs exactly one source for its input %.100s; give it one",
                          name);
    if (reference)
        return find_output(place, sort, reference, "producerTask", type, error);
    if (!key)
        return !ended || find_task(place, ended, error);
    const json_t *inputs = declared_by(place->group, "inputDefinitions", sort);
    *type = g_str_has_prefix(key, CHANNEL_PREFIX) ? NULL : json_object_get(inputs, key);
    if (json_object_get(inputs, key))
        return true;
    if (g_str_has_prefix(name, CHANNEL_PREFIX))
        return kfp_refuse(
            error,
            "needs %.100s, which kfp's compiler did not pass into %s, as happens when "
            "a loop's item is unused or is in an f-string; pass the item, or its key, "
            "to a component as it is",
            name + strlen(CHANNEL_PREFIX), place->group->name);
    g_autofree char *hint = suggest_key(key, inputs, sort->name);
    return kfp_refuse(error, "takes its input %.100s from %.100s, which is no input of %s; %s",
                      name, key, place->group->name, hint);
}

static bool check_value(const char *name, const json_t *declared, json_t *value, GError **error) {
    if (!value || kfp_has_placeholder(value))
        return true;
    json_auto_t *fitted = kfp_value_fit(declared, value, error);
    g_prefix_error(error, "has an input %s that ", name);
    return fitted != NULL;
}

static bool check_type(const char *name, const json_t *declared, const json_t *source,
                       const json_t *type, GError **error) {
    const char *selector = json_string_or(source, "parameterExpressionSelector", "");
    g_autofree char *key = kfp_selector_key(selector);
    if (*selector)
        return key || kfp_refuse(error,
                                 "picks its input %.100s with `%.300s`, which is not supported; "
                                 "pick one key, as in parseJson(string_value)[\"key\"]",
                                 name, selector);
    if (g_str_has_prefix(name, CHANNEL_PREFIX))
        return true;
    if (!kfp_type_fits(type, declared))
        return kfp_refuse(error,
                          "has an input %s that takes %s, but is given %s; give both one type",
                          name, kfp_type_words(declared), kfp_type_words(type));
    return check_value(name, declared, json_at(source, "runtimeValue.constant"), error);
}

/* The compiler adds inputs of its own, so only a misspelling of one that is left out is refused. */
static bool check_spelling(const char *name, const json_t *given, const json_t *declared,
                           GError **error) {
    enum { MOST_COMPARED = 200 };
    if (json_object_get(declared, name) || g_str_has_prefix(name, CHANNEL_PREFIX) ||
        json_object_size(declared) > MOST_COMPARED)
        return true;
    EACH_FIELD(known, definition, declared) {
        if (!json_object_get(given, known) && text_nearest(name, WORDS(known)))
            return kfp_refuse(error, "has no input %.100s; did you mean %s?", name, known);
    }
    return true;
}

/* A step would drop such a value without a word. */
static bool check_known(const Task *task, const char *name, const json_t *declared,
                        GError **error) {
    const json_t *notes = json_at(task->template->source, "notes");
    if (!json_at(notes, "container") || json_object_get(declared, name) ||
        g_str_has_prefix(name, CHANNEL_PREFIX) || entry_at(notes, "platformInputs", name) ||
        g_strv_contains(WORDS("cpu_request", "cpu_limit", "memory_request", "memory_limit",
                              "accelerator_type", "accelerator_count", "base_image"),
                        name))
        return true;
    g_autofree char *hint = suggest_key(name, declared, "inputs");
    return kfp_refuse(error, "has no input %.100s; %s", name, hint);
}

static bool check_left_out(const Task *task, const char *name, const json_t *declared,
                           GError **error) {
    json_t *fallback = json_at(declared, "defaultValue");
    if (fallback)
        return check_value(name, declared, fallback, error);
    return json_true_at(declared, "isOptional") ||
           json_is_at(task->source, "parameterIterator.itemInput", name) ||
           json_is_at(task->source, "artifactIterator.itemInput", name) ||
           kfp_refuse(error, "is not given its input %s; pass it a value", name);
}

static bool check_inputs(const Place *place, const Task *task, const Sort *sort, GError **error) {
    const json_t *given = entry_at(task->source, "inputs", sort->name);
    const json_t *declared = declared_by(task->template, "inputDefinitions", sort);
    EACH_FIELD(name, source, given) {
        const json_t *type = NULL;
        if (!check_spelling(name, given, declared, error) ||
            !check_known(task, name, declared, error) ||
            !find_source(place, sort, name, source, &type, error) ||
            !check_type(name, json_object_get(declared, name), source, type, error))
            return false;
    }
    EACH_FIELD(name, definition, declared) {
        if (!json_object_get(given, name) && !check_left_out(task, name, definition, error))
            return false;
    }
    return true;
}

/* Each becomes a file in the step's folder. */
static bool check_output_names(const Task *task, const Sort *sort, GError **error) {
    enum { LONGEST_FILE_NAME = 240 };
    EACH_FIELD(name, definition, declared_by(task->template, "outputDefinitions", sort)) {
        if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > LONGEST_FILE_NAME)
            return kfp_refuse(
                error, "has an output called \"%.100s\", which cannot name a file; rename it",
                name);
    }
    return true;
}

static bool check_task(const Place *place, const Task *task, GError **error) {
    if (!check_inputs(place, task, &KFP_PARAMETERS, error) ||
        !check_inputs(place, task, &KFP_ARTIFACTS, error))
        return false;
    return task->template->kind != TEMPLATE_STEP ||
           (check_output_names(task, &KFP_PARAMETERS, error) &&
            check_output_names(task, &KFP_ARTIFACTS, error) &&
            kfp_try_step(place->pipeline, task, error));
}

static bool check_outputs(const Place *place, const Sort *sort, GError **error) {
    EACH_FIELD(name, definition, declared_by(place->group, "outputDefinitions", sort)) {
        const json_t *output =
            entry_at(json_at(place->group->source, "dag.outputs"), sort->name, name);
        json_auto_t *selectors = json_array();
        json_array_append(selectors, json_at(output, "valueFromParameter"));
        json_array_extend(selectors, json_at(output, "valueFromOneof.parameterSelectors"));
        json_array_extend(selectors, json_at(output, "artifactSelectors"));
        if (!json_array_size(selectors))
            return kfp_refuse(error, "has an output %s that no task gives; return one for it",
                              name);
        EACH_ITEM(selector, selectors) {
            const json_t *type;
            if (!find_output(place, sort, selector, "producerSubtask", &type, error))
                return false;
        }
    }
    return true;
}

bool kfp_check_group(const Pipeline *pipeline, const Template *group, GError **error) {
    g_autoptr(GHashTable) tasks = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < group->tasks->len; i++)
        g_hash_table_insert(tasks, ((Task *)group->tasks->pdata[i])->name, group->tasks->pdata[i]);
    Place place = {pipeline, group, tasks};
    for (guint i = 0; i < group->tasks->len; i++) {
        const Task *task = group->tasks->pdata[i];
        if (!check_task(&place, task, error)) {
            g_prefix_error(error, "task %s ", task->name);
            return false;
        }
    }
    if (check_outputs(&place, &KFP_PARAMETERS, error) &&
        check_outputs(&place, &KFP_ARTIFACTS, error))
        return true;
    g_prefix_error(error, "%s ", group->name);
    return false;
}
