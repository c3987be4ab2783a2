/* {{$.…}} in a command or a constant, and the arguments IfPresent and Concat. Text is read once, so
 * what is put into it is never taken for a placeholder. */
#include "base/limits.h"
#include "base/text.h"
#include "control/pipeline/kfp/parts.h"
#include "control/pipeline/words.h"
#include "model/step.h"

#define OPENING "{{$"
#define CLOSING "}}"

enum { LONGEST_PLACEHOLDER = 1000 };

/* Such as .inputs.artifacts['name'].field['key']; the last two may be absent. */
typedef struct {
    bool is_input, is_parameter;
    char *name, *field, *key;
} Port;

static void port_clear(Port *port) {
    g_free(port->name);
    g_free(port->field);
    g_free(port->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Port, port_clear)

static bool port_read(const char *text, Port *port) {
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new("^\\.(in|out)puts\\.(parameters|artifacts)"
                                                "\\['([^']*)'\\](?:\\.(\\w+)(?:\\['(.+)'\\])?)?$",
                                                G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return false;
    *port = (Port){text[1] == 'i', strchr(text + 1, '.')[1] == 'p', g_match_info_fetch(match, 3)};
    int count = g_match_info_get_match_count(match);
    port->field = count > 4 ? g_match_info_fetch(match, 4) : NULL;
    port->key = count > 5 ? g_match_info_fetch(match, 5) : NULL;
    return true;
}

static const json_t *definition(const Filling *filling, const char *path, const char *name) {
    return entry_at(filling->task->template->source, path, name);
}

static json_t *value_or_nothing(json_t *value) {
    return value ? json_incref(value) : json_string("");
}

static json_t *input_parameter(const Filling *filling, const Port *port) {
    bool is_known = entry_at(filling->task->source, "inputs.parameters", port->name) ||
                    definition(filling, "inputDefinitions.parameters", port->name);
    return is_known && !port->field
               ? value_or_nothing(entry_at(filling->occasion.inputs, "parameters", port->name))
               : NULL;
}

static json_t *output_parameter(const Filling *filling, const Port *port) {
    if (!definition(filling, "outputDefinitions.parameters", port->name) || port->key ||
        !text_is(port->field, "output_file"))
        return NULL;
    g_autofree char *path = kfp_parameter_file(&filling->occasion, port->name);
    return json_text(path);
}

static json_t *artifact_part(Filling *filling, const Port *port) {
    if (!definition(filling,
                    port->is_input ? "inputDefinitions.artifacts" : "outputDefinitions.artifacts",
                    port->name))
        return NULL;
    json_auto_t *list = port->is_input
                            ? kfp_input_artifacts(&filling->occasion, port->name)
                            : kfp_output_artifacts(filling->task, &filling->occasion, port->name);
    const json_t *first = json_array_get(list, 0);
    if (text_is(port->field, "metadata"))
        return value_or_nothing(port->key ? entry_at(first, "metadata", port->key)
                                          : json_at(first, "metadata"));
    if (port->key)
        return NULL;
    if (text_is(port->field, "uri"))
        return value_or_nothing(json_at(first, "uri"));
    filling->uses_paths |= port->is_input;
    if (!port->field)
        return json_incref(list);
    g_autofree char *path = artifact_path(json_string_or(first, "uri", ""));
    return text_is(port->field, "path") ? json_text(path) : NULL;
}

json_t *kfp_resource_name(const RunFacts *run) {
    g_autofree char *prefix = g_strconcat(run->pipeline->name, "-", NULL);
    return json_textf("%s%s", g_str_has_prefix(run->name, prefix) ? "" : prefix, run->name);
}

static json_t *run_fact(const Filling *filling, const char *name) {
    const RunFacts *run = filling->occasion.run;
    const char *const FACTS[][2] = {
        {".pipeline_job_name", run->display_name ? run->display_name : run->name},
        {".pipeline_job_uuid", run->uid},
        {".pipeline_task_name", filling->task->name},
        {".pipeline_root", run->root},
        {".workspace_path", WORKSPACE_PATH},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(FACTS); i++) {
        if (text_is(name, FACTS[i][0]))
            return json_text(FACTS[i][1]);
    }
    if (text_is(name, ".pipeline_job_resource_name"))
        return kfp_resource_name(run);
    if (text_is(name, ".pipeline_task_uuid") && filling->occasion.task_id)
        return json_textf("%s-%s", run->uid, filling->occasion.task_id);
    if (text_is(name, ".pipeline_job_create_time_utc"))
        return time_json(run->created);
    if (text_is(name, ".pipeline_job_schedule_time_utc"))
        return time_json(run->scheduled ? run->scheduled : run->created);
    return NULL;
}

static json_t *executor_fact(Filling *filling, const char *name) {
    filling->uses_executor_output = true;
    filling->uses_paths |= !*name;
    if (!*name)
        return kfp_executor_input(filling->task, &filling->occasion);
    g_autofree char *path = kfp_executor_output_file(&filling->occasion);
    return json_text(path);
}

/* What follows the $. New, or NULL if it is unknown. */
static json_t *look_up(Filling *filling, const char *name) {
    bool has_folder = filling->occasion.folder != NULL;
    g_auto(Port) port = {0};
    if (!*name || text_is(name, ".outputs.output_file"))
        return has_folder ? executor_fact(filling, name) : NULL;
    if (!port_read(name, &port))
        return run_fact(filling, name);
    if (port.is_input && port.is_parameter)
        return input_parameter(filling, &port);
    if (!has_folder)
        return NULL;
    return port.is_parameter ? output_parameter(filling, &port) : artifact_part(filling, &port);
}

/* What follows the $ of the placeholder that starts at `at`. New, or NULL if that is none. */
static char *name_at(const char *at) {
    const char *name = at + strlen(OPENING);
    const char *end = g_strstr_len(name, LONGEST_PLACEHOLDER, CLOSING);
    return end && (end == name || *name == '.') ? g_strndup(name, (size_t)(end - name)) : NULL;
}

typedef enum { AS_CONSTANT, AS_TEXT, AS_WORD } Manner;

static bool add_filled(Filling *filling, const char *text, Manner manner, GString *out,
                       GError **error) {
    for (const char *at; (at = strstr(text, OPENING));) {
        g_autofree char *name = name_at(at);
        json_auto_t *value = name ? look_up(filling, name) : NULL;
        if (name && !value && manner != AS_CONSTANT)
            return kfp_refuse(error,
                              "uses " OPENING "%.200s" CLOSING ", which is no input or output of "
                              "its component, and no supported placeholder; correct or remove it",
                              name);
        g_string_append_len(out, text, at - text + (value ? 0 : (gssize)strlen(OPENING)));
        text = at + strlen(OPENING) + (value ? strlen(name) + strlen(CLOSING) : 0);
        g_autofree char *piece = kfp_value_text(value);
        if (manner == AS_WORD)
            word_add_value(out, piece);
        else
            g_string_append(out, piece);
        if ((gint64)out->len > limits.manifest_bytes)
            return kfp_refuse(error, "has a value that grows past limits.manifestBytes as it is "
                                     "filled in; pass large values as artifacts");
    }
    g_string_append(out, text);
    return true;
}

static char *fill(Filling *filling, const char *text, Manner manner, GError **error) {
    GString *out = g_string_new(NULL);
    return g_string_free(out, !add_filled(filling, text, manner, out, error));
}

char *kfp_fill_text(Filling *filling, const char *text, GError **error) {
    return fill(filling, text, AS_TEXT, error);
}

json_t *kfp_fill_word(Filling *filling, const char *text, GError **error) {
    g_autofree char *word = fill(filling, text, AS_WORD, error);
    return json_text(word);
}

bool kfp_has_placeholder(const json_t *value) {
    EACH_ITEM(item, value) {
        if (kfp_has_placeholder(item))
            return true;
    }
    EACH_FIELD(key, field, value) {
        if (strstr(key, OPENING) || kfp_has_placeholder(field))
            return true;
    }
    return json_is_string(value) && strstr(json_string_value(value), OPENING);
}

/* In a list or a dict, a parameter that stands alone keeps its type. */
static json_t *fill_member(Filling *filling, json_t *member, GError **error) {
    const char *text = json_string_value(member);
    g_autofree char *name = text && g_str_has_prefix(text, OPENING) ? name_at(text) : NULL;
    bool is_alone = name && strlen(text) == strlen(OPENING CLOSING) + strlen(name);
    json_t *value = is_alone ? look_up(filling, name) : NULL;
    return value ? value : kfp_fill_constant(filling, member, error);
}

json_t *kfp_fill_constant(Filling *filling, json_t *constant, GError **error) {
    if (!kfp_has_placeholder(constant))
        return json_incref(constant);
    if (json_is_string(constant)) {
        g_autofree char *text = fill(filling, json_string_value(constant), AS_CONSTANT, error);
        return json_text(text);
    }
    json_auto_t *filled = json_is_array(constant) ? json_array() : json_object();
    EACH_ITEM(item, constant) {
        if (json_array_append_new(filled, fill_member(filling, item, error)) != 0)
            return NULL;
    }
    EACH_FIELD(key, field, constant) {
        g_autofree char *name = fill(filling, key, AS_CONSTANT, error);
        if (!name || json_object_set_new(filled, name, fill_member(filling, field, error)) != 0)
            return NULL;
    }
    return json_incref(filled);
}

/* Where the parts of an argument go: each into a word of its own, or all into one. */
typedef struct {
    json_t *words;
    GString *joined;
} Sink;

static bool add_part(Filling *filling, const json_t *part, Sink sink, GError **error);

static bool add_joined(Filling *filling, const json_t *parts, Sink sink, GError **error) {
    if (sink.joined)
        return add_part(filling, parts, sink, error);
    g_autoptr(GString) word = g_string_new(NULL);
    return add_part(filling, parts, (Sink){.joined = word}, error) &&
           json_array_append_new(sink.words, json_text(word->str)) == 0;
}

static bool add_choice(Filling *filling, const json_t *choice, Sink sink, GError **error) {
    const char *name = json_string_or(choice, "InputName", "");
    if (!definition(filling, "inputDefinitions.parameters", name) &&
        !definition(filling, "inputDefinitions.artifacts", name))
        return kfp_refuse(error,
                          "has an IfPresent on \"%.100s\", which is no input of its component; "
                          "correct the name",
                          name);
    const json_t *inputs = filling->occasion.inputs;
    bool is_present = entry_at(inputs, "parameters", name) ||
                      json_array_size(entry_at(inputs, "artifacts", name));
    if (filling->is_trial && !add_part(filling, json_at(choice, "Then"), sink, error))
        return false;
    return add_part(filling, json_at(choice, is_present ? "Then" : "Else"), sink, error);
}

static bool add_part(Filling *filling, const json_t *part, Sink sink, GError **error) {
    EACH_ITEM(item, part) {
        if (!add_part(filling, item, sink, error))
            return false;
    }
    if (!part || json_is_array(part))
        return true;
    if (json_at(part, "IfPresent"))
        return add_choice(filling, json_at(part, "IfPresent"), sink, error);
    if (json_at(part, "Concat"))
        return add_joined(filling, json_at(part, "Concat"), sink, error);
    g_autofree char *text = kfp_value_text(part);
    return sink.joined
               ? add_filled(filling, text, AS_WORD, sink.joined, error)
               : json_array_append_new(sink.words, kfp_fill_word(filling, text, error)) == 0;
}

bool kfp_fill_argument(Filling *filling, const char *text, json_t *words, GError **error) {
    bool is_structure =
        g_str_has_prefix(text, "{\"IfPresent\":") || g_str_has_prefix(text, "{\"Concat\":");
    json_auto_t *structure = is_structure ? json_loads(text, 0, NULL) : NULL;
    return structure ? add_part(filling, structure, (Sink){words}, error)
                     : json_array_append_new(words, kfp_fill_word(filling, text, error)) == 0;
}
