/* Finds at submission what would otherwise fail half-way through a run. */
#include "control/pipeline/argo/parts.h"
#include "model/admit.h"
#include "model/field_query.h"
#include "model/object.h"

/* Values for all that a template's `inputs` or `outputs` declare. */
static json_t *stand_ins(const json_t *declared, bool has_artifacts) {
    json_t *values = json_pack("{s:s}", "state", STAND_IN);
    EACH_ITEM(parameter, json_at(declared, "parameters")) {
        json_object_set_new(json_edit_object(values, "parameters"),
                            json_string_at(parameter, "name"), json_string(STAND_IN));
    }
    EACH_ITEM(artifact, has_artifacts ? json_at(declared, "artifacts") : NULL) {
        json_object_set_new(json_edit_object(values, "artifacts"), json_string_at(artifact, "name"),
                            json_pack("[{s:s}]", "uri", "/" STAND_IN));
    }
    return values;
}

static bool depends_on_values(const json_t *object, const json_t *finding) {
    const char *field = json_string_at(finding, "field");
    /* A request is judged by its limit. */
    const char *resources = strstr(field, ".resources.");
    g_autofree char *path =
        resources ? g_strndup(field, (size_t)(resources - field) + strlen(".resources"))
                  : g_strdup(field);
    const json_t *value = field_find(path, object);
    g_autofree char *text = value ? json_compact(value) : NULL;
    return !text || strstr(text, STAND_IN);
}

bool rehearse_admission(const Kind *kind, const json_t *object, GError **error) {
    json_auto_t *copy = json_deep_copy(object);
    g_auto(Findings) findings = {0};
    /* A cluster knows more fields of its own kinds. */
    admit(kind, copy, NULL, kind->is_builtin ? UNKNOWN_FIELDS_IGNORE : UNKNOWN_FIELDS_REFUSE,
          &findings);
    EACH_ITEM(finding, findings.errors) {
        if (!depends_on_values(object, finding))
            return refuse(error, "would make a faulty %s: %s: %s", kind->name,
                          json_string_at(finding, "field"), json_string_at(finding, "message"));
    }
    return true;
}

static bool check_pod(const json_t *built, GError **error) {
    json_auto_t *pod = object_new(KIND_POD, "default", "step");
    json_put(pod, "spec", json_incref(json_at(built, "spec")));
    return rehearse_admission(kind_get(KIND_POD), pod, error);
}

static bool rehearse_step(const Template *template, Scope scope, GError **error) {
    Occasion occasion = {scope.run, scope.inputs, STAND_IN, STAND_IN, "/" STAND_IN};
    json_auto_t *used = json_object();
    View view = {scope, .template = template->source, .occasion = &occasion, .used = used};
    json_auto_t *results = json_object();
    EACH_ITEM(declared, json_at(template->source, "outputs.parameters")) {
        if (!json_at(declared, "value"))
            json_object_set_new(json_edit_object(results, "files"),
                                json_string_at(declared, "name"), json_string(STAND_IN));
    }
    g_auto(Step) step = {0};
    if (!step_build(&view, &step, error) || !check_pod(step.pod, error))
        return false;
    json_auto_t *outputs = step_read_outputs(&view, results, error);
    return outputs != NULL;
}

static bool rehearse_task(Task *task, Scope scope, GError **error) {
    json_auto_t *used = json_object();
    View view = {scope, task, .used = used};
    json_auto_t *items = task->loops ? flow_items(&view, error) : json_array();
    if (!items)
        return false;
    /* What an empty loop refers to is never needed. */
    for (size_t i = 0; i < (task->loops ? json_array_size(items) : 1); i++) {
        view = (View){scope, task, .used = used};
        view.scope.item = json_array_get(items, i);
        json_auto_t *inputs = flow_inputs(&view, error);
        if (!inputs)
            return false;
    }
    EACH_FIELD(name, unused, used) {
        json_array_append_new(task->after, json_string(name));
    }
    return true;
}

static bool blame(const char *name, GError **error) {
    g_prefix_error(error, "task %s ", name);
    return false;
}

static bool rehearse_group(const Template *group, Scope scope, GError **error) {
    json_auto_t *outcomes = json_object();
    for (guint i = 0; i < group->tasks->len; i++) {
        const Task *task = group->tasks->pdata[i];
        json_object_set_new(outcomes, task->name,
                            stand_ins(json_at(task->template->source, "outputs"), !task->loops));
    }
    scope.outcomes = outcomes;
    for (guint i = 0; i < group->tasks->len; i++) {
        Task *task = group->tasks->pdata[i];
        if (!rehearse_task(task, scope, error))
            return blame(task->name, error);
    }
    json_auto_t *used = json_object();
    json_auto_t *outputs = flow_group_outputs(&(View){scope, .used = used}, group->source, error);
    return outputs || blame(group->name, error);
}

bool rehearse(Pipeline *pipeline, GError **error) {
    json_auto_t *parameters = json_object();
    EACH_FIELD(name, declared, pipeline->parameters) {
        json_object_set_new(parameters, name, json_string(STAND_IN));
    }
    const RunFacts run = {pipeline, STAND_IN, STAND_IN, STAND_IN,  STAND_IN,
                          "/",      SECOND,   SECOND,   parameters};
    for (guint i = 0; i < pipeline->templates->len; i++) {
        const Template *template = pipeline->templates->pdata[i];
        json_auto_t *inputs = stand_ins(json_at(template->source, "inputs"), true);
        Scope scope = {&run, inputs};
        if (template->kind == TEMPLATE_GROUP
                ? !rehearse_group(template, scope, error)
                : !rehearse_step(template, scope, error) && !blame(template->name, error))
            return false;
    }
    return rehearse_task(pipeline->entry, (Scope){&run}, error) ||
           blame(pipeline->entry->name, error);
}
