/* How values pass between tasks. */
#include "base/limits.h"
#include "control/pipeline/argo/parts.h"

static json_t *listed_items(View *view, const char *written, GError **error) {
    g_autofree char *text = expand_text(view, written, error);
    if (!text)
        return NULL;
    if (view->used && view->bytes)
        return json_pack("[s]", STAND_IN);
    json_auto_t *items = json_loads(text, 0, NULL);
    if (json_is_array(items))
        return json_incref(items);
    json_auto_t *start = json_textf("%.100s", text);
    refuse(error, "loops over `%s`, which is not a list in JSON; write it with json.dumps",
           json_string_value(start));
    return NULL;
}

static json_t *sequence_items(View *view, const json_t *written, GError **error) {
    json_auto_t *sequence = expand_value(view, written, error);
    gint64 start = 0, end = 0, count = 0;
    if (!sequence || !count_read(sequence, "start", &start, error) ||
        !count_read(sequence, "end", &end, error) || !count_read(sequence, "count", &count, error))
        return NULL;
    bool has_end = json_at(sequence, "end") != NULL;
    count = view->used ? 1 : has_end ? ABS(end - start) + 1 : count;
    if (count > limits.tasks) {
        refuse(error, "loops more than %" G_GINT64_FORMAT " times; raise limits.tasks",
               limits.tasks);
        return NULL;
    }
    json_t *items = json_array();
    for (gint64 i = 0; i < count; i++)
        json_array_append_new(items, json_integer(has_end && end < start ? start - i : start + i));
    return items;
}

json_t *flow_items(View *view, GError **error) {
    const json_t *task = view->task->source;
    if (json_at(task, "withItems"))
        return expand_value(view, json_at(task, "withItems"), error);
    if (json_at(task, "withSequence"))
        return sequence_items(view, json_at(task, "withSequence"), error);
    return listed_items(view, json_string_at(task, "withParam"), error);
}

static char *expand_scalar(View *view, const json_t *value, GError **error) {
    g_autofree char *written = json_as_text(value);
    return expand_text(view, written, error);
}

static void set_value(json_t *values, const char *group, const char *name, json_t *value) {
    json_object_set_new(json_edit_object(values, group), name, value);
}

static bool refuse_missing(const char *name, GError **error) {
    return refuse(error, "is not given its input %s; pass it as an argument", name);
}

/* The entrypoint and the exit handler are no task's, and get the workflow's arguments. */
static bool give_parameter(View *view, const json_t *declared, json_t *inputs, GError **error) {
    const char *name = json_string_at(declared, "name");
    const json_t *task = view->task->source;
    g_autofree char *text = task ? NULL : parameter_value(view->scope.run, name);
    const json_t *value =
        json_at(json_find(json_at(task, "arguments.parameters"), "name", name), "value");
    value = value ? value : json_at(declared, "value");
    value = value ? value : json_at(declared, "default");
    if (!text && !value)
        return refuse_missing(name, error);
    if (!text && !(text = expand_scalar(view, value, error)))
        return false;
    set_value(inputs, "parameters", name, json_text(text));
    return true;
}

static bool give_raw(View *view, const char *name, const char *data, json_t *inputs,
                     GError **error) {
    g_autofree char *key = raw_key(name);
    g_autofree char *text = view ? expand_text(view, data, error) : g_strdup(data);
    if (text)
        set_value(inputs, "parameters", key, json_text(text));
    return text != NULL;
}

static bool give_artifact(View *view, const json_t *declared, json_t *inputs, GError **error) {
    const char *name = json_string_at(declared, "name");
    const json_t *given =
        json_find(json_at(view->task->source, "arguments.artifacts"), "name", name);
    bool is_optional = json_true_at(declared, "optional");
    if (json_at(given, "raw.data"))
        return give_raw(view, name, json_string_at(given, "raw.data"), inputs, error);
    if (!json_at(given, "from") && json_at(declared, "raw.data")) {
        View inside = {.scope = {view->scope.run, inputs}};
        return give_raw(&inside, name, json_string_at(declared, "raw.data"), inputs, error);
    }
    if (!json_at(given, "from"))
        return is_optional || refuse_missing(name, error);
    json_t *value = reference_artifact(view, json_string_at(given, "from"),
                                       is_optional && !view->used ? NULL : error);
    if (json_is_string(value))
        return give_raw(NULL, name, json_string_value(value), inputs, error);
    if (value)
        set_value(inputs, "artifacts", name, json_incref(value));
    return value || (is_optional && !view->used);
}

static json_t *failures_text(const json_t *outcome) {
    json_auto_t *failures = json_array();
    EACH_ITEM(failure, json_at(outcome, "failures")) {
        json_array_append_new(failures,
                              json_pack("{s:s, s:s, s:s, s:s, s:s, s:s}", "displayName",
                                        json_string_or(failure, "task", ""), "message",
                                        json_string_or(failure, "message", ""), "templateName",
                                        json_string_or(failure, "task", ""), "phase", "Failed",
                                        "podName", json_string_or(failure, "pod", ""), "finishedAt",
                                        json_string_or(failure, "finishedAt", "")));
    }
    g_autofree char *text = json_compact(failures);
    return json_string(json_array_size(failures) ? text : "null");
}

static void give_final_status(const View *view, json_t *inputs) {
    const json_t *around = json_at(view->scope.inputs, "parameters");
    if (view->task->is_exit) {
        const char *entrypoint = json_string_value(json_array_get(view->task->after, 0));
        const json_t *outcome = json_object_get(view->scope.outcomes, entrypoint);
        bool succeeded = json_is_at(outcome, "state", "Succeeded");
        set_value(inputs, "parameters", WORKFLOW_STATUS,
                  json_string(succeeded ? "Succeeded" : "Failed"));
        set_value(inputs, "parameters", WORKFLOW_FAILURES, failures_text(outcome));
    } else if (json_object_get(around, WORKFLOW_STATUS)) {
        for (const char *const *key = NAMES(WORKFLOW_STATUS, WORKFLOW_FAILURES); *key; key++)
            set_value(inputs, "parameters", *key, json_incref(json_object_get(around, *key)));
    }
}

/* Takes `failure`. Passes it on, unless it is only that a skipped task gave no output. */
static bool passes(GError *failure, GError **error) {
    bool is_harmless = error_is(failure, WHERRY_ERROR_NOT_FOUND);
    g_propagate_error(is_harmless ? NULL : error, failure);
    return is_harmless;
}

/* A condition on the output of a task that was skipped does not hold. */
static bool should_run(View *view, GError **error) {
    const char *when = json_string_or(view->task->source, "when", "");
    GError *failure = NULL;
    bool holds = true;
    if (!*when || when_holds(view, when, &holds, &failure))
        return holds || view->used;
    passes(failure, error);
    return false;
}

json_t *flow_inputs(View *view, GError **error) {
    const json_t *template = view->task->template->source;
    if (!should_run(view, error))
        return NULL;
    json_auto_t *inputs = json_object();
    /* Argo starts the task all the same, and pipelines that join two branches rely on that. */
    view->blanks_skipped = true;
    give_final_status(view, inputs);
    EACH_ITEM(declared, json_at(template, "inputs.parameters")) {
        if (!give_parameter(view, declared, inputs, error))
            return NULL;
    }
    EACH_ITEM(declared, json_at(template, "inputs.artifacts")) {
        if (!give_artifact(view, declared, inputs, error))
            return NULL;
    }
    return json_incref(inputs);
}

/* An output of a task that was skipped is left out, and fails only a task that needs it. */
json_t *flow_group_outputs(View *view, const json_t *template, GError **error) {
    json_auto_t *outputs = json_object();
    EACH_ITEM(declared, json_at(template, "outputs.parameters")) {
        const char *from =
            json_string_or(declared, "valueFrom.parameter", json_string_or(declared, "value", ""));
        GError *failure = NULL;
        g_autofree char *text = expand_text(view, from, &failure);
        if (failure && !passes(failure, error))
            return NULL;
        const char *value = text ? text : json_string_at(declared, "valueFrom.default");
        if (value)
            set_value(outputs, "parameters", json_string_at(declared, "name"), json_text(value));
    }
    EACH_ITEM(declared, json_at(template, "outputs.artifacts")) {
        GError *failure = NULL;
        json_t *value = reference_artifact(view, json_string_or(declared, "from", ""), &failure);
        if (failure && !passes(failure, error))
            return NULL;
        if (json_is_array(value))
            set_value(outputs, "artifacts", json_string_at(declared, "name"), json_incref(value));
    }
    return json_incref(outputs);
}

/* As in Argo, a list of texts; but if each is a list or a mapping in JSON, a list of those. */
static json_t *gather(const json_t *outcomes, const char *name) {
    json_auto_t *texts = json_array();
    json_auto_t *parsed = json_array();
    EACH_ITEM(outcome, outcomes) {
        json_t *value = json_object_get(json_at(outcome, "parameters"), name);
        if (!json_is_string(value))
            continue;
        json_array_append(texts, value);
        json_array_append_new(parsed, json_loads(json_string_value(value), 0, NULL));
    }
    g_autofree char *list =
        json_compact(json_array_size(parsed) == json_array_size(texts) ? parsed : texts);
    return json_string(list);
}

json_t *flow_loop_outputs(const Task *task, const RunFacts *run, const json_t *outcomes,
                          GError **error) {
    json_t *outputs = json_object();
    EACH_ITEM(declared, json_at(task->template->source, "outputs.parameters")) {
        const char *name = json_string_at(declared, "name");
        set_value(outputs, "parameters", name, gather(outcomes, name));
    }
    return outputs;
}
