/* The pod of a container executor. */
#include "base/quantity.h"
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"
#include "control/pipeline/words.h"
#include "model/names.h"
#include "model/pod.h"
#include "model/step.h"

/* Filled in. In a trial, one that needs a value is "". */
static char *setting_at(Filling *filling, const json_t *root, const char *path, GError **error) {
    g_autofree char *written = kfp_value_text(json_at(root, path));
    char *text = kfp_fill_text(filling, written, error);
    if (text && filling->is_trial && !text_is(text, written))
        *text = '\0';
    return text;
}

static bool put_amount(json_t *container, const char *list, const char *resource,
                       const char *amount, GError **error) {
    gint64 milli = 0;
    if (*amount && !quantity_parse(amount, &milli))
        return kfp_refuse(error,
                          "asks for \"%.60s\" of %.100s, which is not an amount; write it as in 2, "
                          "500m or 4Gi",
                          amount, resource);
    if (milli)
        json_object_set_new(json_edit_object(container, list), resource, json_string(amount));
    return true;
}

static bool add_accelerator(Filling *filling, const json_t *given, json_t *container,
                            GError **error) {
    g_autofree char *type =
        setting_at(filling, given, json_at(given, "resourceType") ? "resourceType" : "type", error);
    const char *key = json_at(given, "resourceCount") ? "resourceCount" : "count";
    g_autofree char *count = type ? setting_at(filling, given, key, error) : NULL;
    if (!count)
        return false;
    /* Vertex AI names the model of a GPU, as in NVIDIA_TESLA_T4. */
    bool is_gpu = !*type || g_str_has_prefix(type, "NVIDIA_");
    return put_amount(container, "resources.limits", is_gpu ? GPU_RESOURCE : type, count, error);
}

static bool add_resources(Filling *filling, const json_t *given, json_t *container,
                          GError **error) {
    static const struct {
        const char *key, *older_key, *older_unit, *list, *resource;
    } AMOUNTS[] = {
        {"resourceCpuRequest", "cpuRequest", "", "resources.requests", "cpu"},
        {"resourceCpuLimit", "cpuLimit", "", "resources.limits", "cpu"},
        {"resourceMemoryRequest", "memoryRequest", "G", "resources.requests", "memory"},
        {"resourceMemoryLimit", "memoryLimit", "G", "resources.limits", "memory"},
    };
    for (size_t i = 0; given && i < G_N_ELEMENTS(AMOUNTS); i++) {
        bool is_older = !json_at(given, AMOUNTS[i].key) && json_at(given, AMOUNTS[i].older_key);
        g_autofree char *text =
            setting_at(filling, given, is_older ? AMOUNTS[i].older_key : AMOUNTS[i].key, error);
        g_autofree char *amount =
            text ? g_strconcat(text, is_older ? AMOUNTS[i].older_unit : "", NULL) : NULL;
        if (!amount || !put_amount(container, AMOUNTS[i].list, AMOUNTS[i].resource, amount, error))
            return false;
    }
    const json_t *accelerator = json_at(given, "accelerator");
    return !accelerator || add_accelerator(filling, accelerator, container, error);
}

static bool add_variables(Filling *filling, const json_t *given, json_t *container,
                          GError **error) {
    EACH_ITEM(variable, given) {
        const char *name = json_string_at(variable, "name");
        const char *text = json_string_or(variable, "value", "");
        if (strstr(text, "{{channel:"))
            return kfp_refuse(error,
                              "sets the variable %.100s from a parameter, which kfp's compiler "
                              "does not pass on; give it to the component as an input",
                              name);
        json_t *value = kfp_fill_word(filling, text, error);
        if (!value)
            return false;
        json_array_append_new(json_edit_array(container, "env"),
                              json_pack("{s:s, s:o}", "name", name, "value", value));
    }
    return true;
}

static void add_own_variables(json_t *container) {
    static const char *const FIELDS[][2] = {{"KFP_POD_NAME", "metadata.name"},
                                            {"KFP_POD_UID", "metadata.uid"}};
    json_t *variables = json_edit_array(container, "env");
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        json_array_insert_new(variables, i,
                              json_pack("{s:s, s:{s:{s:s}}}", "name", FIELDS[i][0], "valueFrom",
                                        "fieldRef", "fieldPath", FIELDS[i][1]));
}

static bool add_words(Filling *filling, const json_t *given, const char *list, json_t *container,
                      GError **error) {
    json_auto_t *words = json_array();
    EACH_ITEM(word, json_at(given, list)) {
        if (!kfp_fill_argument(filling, json_string_value(word), words, error))
            return false;
    }
    if (json_array_size(words))
        json_object_set(container, list, words);
    return true;
}

/* A Python component's command is its source code, which may well mention a placeholder. */
static bool add_command(Filling *filling, const json_t *given, json_t *container, GError **error) {
    if (json_has_string(json_at(given, "args"), "--function_to_execute"))
        json_put(container, "command", json_copy(json_at(given, "command")));
    else if (!add_words(filling, given, "command", container, error))
        return false;
    return add_words(filling, given, "args", container, error);
}

/* The settings that a component takes as a dsl.TaskConfig, for a job that it starts. They leave its
 * own pod unless it asks to keep them. */
static json_t *take_task_config(const json_t *passthroughs, json_t *pod) {
    static const struct {
        const char *field, *key;
        bool is_container;
    } PARTS[] = {
        {"RESOURCES", "resources", true},
        {"ENV", "env", true},
        {"KUBERNETES_AFFINITY", "affinity"},
        {"KUBERNETES_TOLERATIONS", "tolerations"},
        {"KUBERNETES_NODE_SELECTOR", "nodeSelector"},
        {"KUBERNETES_VOLUMES", "volumes"},
        {"KUBERNETES_VOLUMES", "volumeMounts", true},
        {"KUBERNETES_RESOURCE_CLAIMS", "resourceClaims"},
    };
    json_t *config = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++) {
        const json_t *asked = json_find(passthroughs, "field", PARTS[i].field);
        json_t *holder = PARTS[i].is_container ? pod_first_container(pod) : json_at(pod, "spec");
        if (asked)
            json_object_set(config, PARTS[i].key, json_at(holder, PARTS[i].key));
        if (asked && !json_true_at(asked, "applyToTask"))
            json_object_del(holder, PARTS[i].key);
    }
    return config;
}

static json_t *inputs_with_task_config(const Filling *filling, json_t *pod) {
    const json_t *component = filling->task->template->source;
    json_auto_t *config = take_task_config(json_at(component, "taskConfigPassthroughs"), pod);
    json_t *inputs = json_copy((json_t *)filling->occasion.inputs);
    EACH_FIELD(name, declared, json_at(component, "inputDefinitions.parameters")) {
        if (json_is_at(declared, "parameterType", "TASK_CONFIG"))
            json_object_set(json_edit_object(inputs, "parameters"), name, config);
    }
    return inputs;
}

static bool mentions_workspace(const json_t *values) {
    g_autofree char *text = json_compact(values);
    return text && strstr(text, WORKSPACE_PATH);
}

static bool uses_workspace(const Filling *filling, const json_t *given) {
    if (!json_at(filling->occasion.run->pipeline->notes, "workspace"))
        return false;
    g_autofree char *written = json_compact(given);
    return strstr(written, "{{$.workspace_path}}") || mentions_workspace(given) ||
           mentions_workspace(filling->occasion.inputs);
}

static json_t *pod_new(Filling *filling, const json_t *given, GError **error) {
    g_autofree char *image = setting_at(filling, given, "image", error);
    if (!image)
        return NULL;
    json_auto_t *pod =
        json_pack("{s:{}, s:{s:[{s:s, s:s}]}}", "metadata", "spec", "containers", "name",
                  STEP_CONTAINER, "image", filling->is_trial && !*image ? HOST_IMAGE : image);
    if (!add_resources(filling, json_at(given, "resources"), pod_first_container(pod), error) ||
        !add_variables(filling, json_at(given, "env"), pod_first_container(pod), error))
        return NULL;
    const json_t *notes = json_at(filling->task->template->source, "notes");
    if (!kfp_platform_check(json_at(notes, "platformInputs"), filling->occasion.inputs, error))
        return NULL;
    const json_t *platform = json_at(notes, "platform");
    if (platform) {
        kfp_platform_apply(platform, filling->occasion.inputs, pod);
        kfp_placement_apply(platform, filling->occasion.inputs, pod);
    }
    if (uses_workspace(filling, given))
        kfp_mount_workspace(filling->occasion.run, pod);
    return json_incref(pod);
}

static json_t *identity_of(const Task *task) {
    const char *key = json_string_or(task->source, "cachingOptions.cacheKey", "");
    return *key ? json_pack("[s, s, O?]", key, task->template->name,
                            json_at(task->template->source, "outputDefinitions"))
                : NULL;
}

static bool build_step(Filling filling, Step *step, GError **error) {
    const json_t *given = json_at(filling.task->template->source, "notes.container");
    json_auto_t *pod = pod_new(&filling, given, error);
    if (!pod)
        return false;
    json_auto_t *inputs = inputs_with_task_config(&filling, pod);
    filling.occasion.inputs = inputs;
    json_t *container = pod_first_container(pod);
    add_own_variables(container);
    if (!add_command(&filling, given, container, error) ||
        !words_check_size(container, json_at(inputs, "parameters"), error))
        return false;
    *step = (Step){json_incref(pod), kfp_staging_new(&filling),
                   json_true_at(filling.task->source, "notes.isCached"),
                   .identity = identity_of(filling.task)};
    words_take_install(container, step->staging);
    return true;
}

bool kfp_step(const Task *task, const Occasion *occasion, Step *step, GError **error) {
    return kfp_is_claim_step(task) ? kfp_claim_step(task, occasion, step, error)
                                   : build_step((Filling){task, *occasion}, step, error);
}

bool kfp_try_step(const Pipeline *pipeline, const Task *task, GError **error) {
    if (kfp_is_claim_step(task))
        return true;
    RunFacts run = {pipeline, "run", "run", "uid", "default", "/root", SECOND};
    json_auto_t *inputs = json_object();
    Filling trial = {task, {&run, inputs, "id", "pod", "/folder"}, .is_trial = true};
    g_auto(Step) step = {0};
    if (!build_step(trial, &step, error))
        return false;
    if (kfp_check_shape(&RUNNABLE_POD_TEMPLATE, step.pod, error))
        return true;
    g_prefix_error(error, "would have a faulty pod, at ");
    return false;
}
