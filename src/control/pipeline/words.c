#include "control/pipeline/words.h"

#include "base/quantity.h"
#include "base/text.h"
#include "model/names.h"
#include "model/pod.h"
#include "model/step.h"

enum { LONGEST_WORD = 128 * 1024 - 1 }; /* Linux's MAX_ARG_STRLEN, less the NUL */

typedef enum { AFTER_TEXT, AFTER_DOLLAR, INSIDE_REFERENCE } Ending;

static Ending ending_of(const GString *word) {
    const char *closed = memrchr(word->str, ')', word->len);
    for (const char *at = closed ? closed : word->str; (at = strchr(at, '$')); at += 2) {
        if (at[1] == '(')
            return INSIDE_REFERENCE;
        if (!at[1])
            return AFTER_DOLLAR;
    }
    return AFTER_TEXT;
}

void word_add_value(GString *word, const char *value) {
    Ending ending = *value ? ending_of(word) : AFTER_TEXT;
    if (ending == AFTER_DOLLAR)
        g_string_append_c(word, '$');
    /* What is in a shell's $(…) names no variable, so Kubernetes copies it as it is. */
    size_t verbatim = ending == INSIDE_REFERENCE ? strcspn(value, ")") : 0;
    g_string_append_len(word, value, (gssize)verbatim);
    for (value += verbatim; *value; value++) {
        if (*value == '$')
            g_string_append_c(word, '$');
        g_string_append_c(word, *value);
    }
}

static const char *word_at(const json_t *words, size_t index) {
    return json_string_value(json_array_get(words, index));
}

static bool is_prelude(const char *script) {
    g_autofree char *trimmed = g_strchomp(g_strdup(script ? script : ""));
    return strstr(trimmed, "PIP_DISABLE_PIP_VERSION_CHECK=1") && strstr(trimmed, "pip install") &&
           g_str_has_suffix(trimmed, "&& \"$0\" \"$@\"");
}

void words_take_install(json_t *container, json_t *staging) {
    const json_t *command = json_at(container, "command");
    if (!word_at(command, 3) || !text_is(word_at(command, 0), "sh") ||
        !text_is(word_at(command, 1), "-c") || !is_prelude(word_at(command, 2)))
        return;
    json_object_set(staging, "install", json_array_get(command, 2));
    json_t *rest = json_edit_array(container, "command");
    for (int i = 0; i < 3; i++)
        json_array_remove(rest, 0);
}

static size_t expanded_length(const char *word) {
    size_t length = 0;
    for (; *word; length++)
        word += word[0] == '$' && word[1] == '$' ? 2 : 1;
    return length;
}

/* The longest that `word` holds as it is; or else the longest of all, since it may be quoted. */
static const char *largest_parameter(const char *word, const json_t *parameters, size_t *size) {
    const char *largest = NULL;
    bool is_held = false;
    EACH_FIELD(name, value, parameters) {
        g_autofree char *text = json_as_text(value);
        size_t length = strlen(text);
        bool holds = length > LONGEST_WORD / 16 && strstr(word, text);
        if (holds > is_held || (holds == is_held && length > *size)) {
            largest = name;
            is_held = holds;
            *size = length;
        }
    }
    return largest;
}

static bool check_word(const char *word, size_t extra, const json_t *parameters, GError **error) {
    size_t length = word ? expanded_length(word) + extra : 0;
    if (length <= LONGEST_WORD)
        return true;
    size_t size = 0;
    const char *name = largest_parameter(word, parameters, &size);
    g_autofree char *whole = bytes_describe((gint64)length);
    g_autofree char *part = bytes_describe((gint64)size);
    if (size < length - LONGEST_WORD)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "has an argument or variable of %s, and Linux's limit is 128 KiB; pass "
                         "large values as artifacts, and keep long code in a file",
                         whole);
    return error_set(error, WHERRY_ERROR_INVALID,
                     "cannot be given its parameter %s, of %s: Linux's limit for one argument or "
                     "variable is 128 KiB; pass it as an artifact",
                     name, part);
}

bool words_check_size(const json_t *container, const json_t *parameters, GError **error) {
    static const char *const LISTS[] = {"command", "args"};
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        EACH_ITEM(word, json_at(container, LISTS[i])) {
            if (!check_word(json_string_value(word), 0, parameters, error))
                return false;
        }
    }
    EACH_ITEM(variable, json_at(container, "env")) {
        size_t name = strlen(json_string_or(variable, "name", "")) + strlen("=");
        if (!check_word(json_string_at(variable, "value"), name, parameters, error))
            return false;
    }
    return true;
}

static void add_flag(json_t *command, const char *flag, const char *value) {
    if (!value || !*value)
        return;
    json_array_append_new(command, json_string(flag));
    json_array_append_new(command, literal_new(value));
}

json_t *resource_pod_new(const ResourceOrder *order, const RunFacts *run) {
    json_t *command = json_pack("[s, s, s]", "wherry", "resource", order->action);
    add_flag(command, "--manifest", order->manifest);
    add_flag(command, "--success", order->success);
    add_flag(command, "--failure", order->failure);
    EACH_FIELD(path, query, order->outputs) {
        g_autofree char *output = g_strconcat(path, "=", json_string_value(query), NULL);
        add_flag(command, "--output", output);
    }
    g_autofree char *owner = order->is_owned ? g_strconcat(run->name, ":", run->uid, NULL) : NULL;
    add_flag(command, "--owner", owner);
    add_flag(command, "--type", order->patch_type);
    add_flag(command, "-n", run->namespace);
    return json_pack("{s:{}, s:{s:[{s:s, s:s, s:o}]}}", "metadata", "spec", "containers", "name",
                     STEP_CONTAINER, "image", OWN_IMAGE, "command", command);
}
