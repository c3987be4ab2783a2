/* Puts values in the place of {{references}}, in one pass. */
#include "base/document.h"
#include "base/limits.h"
#include "base/quantity.h"
#include "control/pipeline/argo/parts.h"
#include "control/pipeline/words.h"

typedef struct {
    const char *open, *close;
} Braces;

static const Braces PLAIN = {"{{", "}}"};

/* Private-use characters, which YAML and JSON take for letters. */
static const Braces MASKED = {"\xee\x80\x80", "\xee\x80\x81"};

typedef enum {
    AS_TEXT,
    AS_WORD,
    AS_MASK, /* a value that could change a document's structure is left for later */
} Manner;

static bool is_harmless(const char *value) {
    return g_regex_match_simple("^(-?[0-9]+(\\.[0-9]+)?|true|false)\\z", value, 0, 0);
}

static bool add_value(View *view, GString *out, const char *name, Manner manner, GError **error) {
    g_autofree char *value = reference_value(view, name, error);
    if (!value)
        return false;
    if ((view->bytes += (gint64)strlen(value)) > limits.manifest_bytes) {
        g_autofree char *most = bytes_describe(limits.manifest_bytes);
        return refuse(error, "grows past %s with {{%s}}; pass large values as artifacts", most,
                      name);
    }
    if (manner == AS_WORD)
        word_add_value(out, value);
    else if (manner == AS_MASK && !is_harmless(value))
        g_string_append_printf(out, "%s%s%s", MASKED.open, name, MASKED.close);
    else
        g_string_append(out, value);
    return true;
}

static char *expand(View *view, const char *text, Braces braces, Manner manner, GError **error) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *close; (close = strstr(text, braces.close));) {
        const char *open = g_strrstr_len(text, close - text, braces.open);
        const char *start = open ? open + strlen(braces.open) : close;
        g_autofree char *name = g_strstrip(g_strndup(start, (size_t)(close - start)));
        const char *end = close + strlen(braces.close);
        bool is_reference = reference_is_argos(view, name);
        g_string_append_len(out, text, (is_reference ? open : end) - text);
        if (is_reference && !add_value(view, out, name, manner, error))
            return NULL;
        text = end;
    }
    return g_strconcat(out->str, text, NULL);
}

char *expand_text(View *view, const char *text, GError **error) {
    return expand(view, text, PLAIN, AS_TEXT, error);
}

/* `holder` is the key of the list that has the mapping with `key`. */
static Manner manner_of(const char *holder, const char *key, const json_t *value) {
    bool is_words = json_is_array(value) && (text_is(key, "command") || text_is(key, "args"));
    return is_words || (text_is(holder, "env") && text_is(key, "value")) ? AS_WORD : AS_TEXT;
}

static json_t *expand_tree(View *view, const json_t *value, Braces braces, const char *holder,
                           Manner manner, GError **error) {
    if (json_is_string(value)) {
        g_autofree char *text = expand(view, json_string_value(value), braces, manner, error);
        return json_text(text);
    }
    json_auto_t *copy = json_is_object(value)  ? json_object()
                        : json_is_array(value) ? json_array()
                                               : json_deep_copy(value);
    EACH_ITEM(item, value) {
        if (json_array_append_new(copy, expand_tree(view, item, braces, holder, manner, error)))
            return NULL;
    }
    EACH_FIELD(key, member, value) {
        g_autofree char *name = expand(view, key, braces, AS_TEXT, error);
        json_t *expanded =
            name ? expand_tree(view, member, braces, key, manner_of(holder, key, member), error)
                 : NULL;
        if (!expanded)
            return NULL;
        json_object_set_new(copy, name, expanded);
    }
    return json_incref(copy);
}

json_t *expand_value(View *view, const json_t *value, GError **error) {
    return expand_tree(view, value, PLAIN, NULL, AS_TEXT, error);
}

json_t *expand_document(View *view, const char *text, const char *what, GError **error) {
    g_autofree char *masked = expand(view, text, PLAIN, AS_MASK, error);
    if (!masked)
        return NULL;
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) documents = documents_parse(what, masked, strlen(masked), &failure);
    if (failure)
        refuse(error, "cannot read its %s", failure->message);
    else if (documents->len != 1 || !json_is_object(document_value(documents->pdata[0])))
        refuse(error, "has a %s that is not one object; give one, and use a step for each", what);
    else
        return expand_tree(view, document_value(documents->pdata[0]), MASKED, NULL, AS_TEXT, error);
    return NULL;
}
