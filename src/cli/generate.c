#include "cli/output.h"
#include "cli/saved.h"

static json_t *read_parameters(const Invocation *invocation, const Prototype *prototype,
                               GError **error) {
    json_auto_t *values = prototype_defaults(prototype);
    json_object_set_new(values, "name", json_string(invocation_word(invocation, 1)));
    g_autofree const char **flags =
        (const char **)g_hash_table_get_keys_as_array(invocation->flags, NULL);
    for (const char **flag = flags; *flag; flag++) {
        g_autofree char *key = g_strdelimit(g_strdup(*flag), "-", '_');
        json_auto_t *text = json_text(flag_text(invocation, *flag));
        json_t *value = prototype_read_value(prototype, key, text, error);
        if (!value)
            return NULL;
        json_object_set_new(values, key, value);
    }
    return json_incref(values);
}

static bool run_generate(Invocation *invocation, GError **error) {
    if (invocation->words->len != 2)
        return usage_error(error, "generate takes a prototype and a name; write, for example, "
                                  "`wherry generate tf-cnn resnet`");
    const char *name = invocation_word(invocation, 1);
    const Prototype *prototype = prototype_find(invocation_word(invocation, 0), error);
    if (!prototype || !saved_check_name(SAVED_COMPONENT, name, error))
        return false;
    json_t *values = read_parameters(invocation, prototype, error);
    if (!values)
        return false;
    json_auto_t *component =
        json_pack("{s:s, s:o}", "prototype", prototype->name, "parameters", values);
    if (!component_check(name, component, NULL, error))
        return false;
    g_autofree char *path = saved_path(SAVED_COMPONENT, name);
    if (saved_exists(SAVED_COMPONENT, name))
        return error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                         "%s already exists; change it with `wherry param set %s KEY VALUE`, or "
                         "remove the file",
                         path, name);
    if (!saved_store(SAVED_COMPONENT, name, component, error))
        return false;
    printf("wrote %s\n", path);
    return true;
}

const Command GENERATE_COMMAND = {
    .name = "generate",
    .summary = "Save a job with parameters, as a component in this folder",
    .usage = "generate PROTOTYPE COMPONENT [--PARAMETER=VALUE]...",
    .details = "Each prototype takes name, namespace, image, image_gpu, num_workers and num_gpus.\n"
               "  tf-cnn        an image benchmark; also model, batch_size, num_batches, num_ps\n"
               "  tf-job        your TensorFlow program; also args, num_masters, num_ps\n"
               "  pytorch-job   your PyTorch program; also command, args, nproc_per_node\n"
               "Put commas between the words of command and args.",
    .examples = "generate tf-cnn resnet --batch_size=16\n"
                "generate pytorch-job mnist --command=python,train.py --num_workers=2",
    .flags = (const Flag[]){{"namespace", 'n', "NAME"}, {0}},
    .takes_words = true,
    .takes_any_flag = true,
    .run = run_generate,
};
