#include "model/walk.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"

static void walk_value(Walk *walk, const Schema *schema, json_t *value);

size_t path_push(GString *path, const char *key) {
    size_t length = path->len;
    if (length && *key != '[')
        g_string_append_c(path, '.');
    g_string_append(path, key);
    return length;
}

size_t path_push_index(GString *path, size_t index) {
    char text[24];
    g_snprintf(text, sizeof text, "[%zu]", index);
    return path_push(path, text);
}

char *words_describe(const char *const *words) {
    GString *text = g_string_new(*words);
    while (*words && *++words)
        g_string_append_printf(text, "%s%s", words[1] ? ", " : " or ", *words);
    return g_string_free(text, FALSE);
}

G_GNUC_PRINTF(4, 0)
static void report(Walk *walk, typeof(findings_warn) *add, const char *below, const char *format,
                   va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    size_t length = below ? path_push(walk->path, below) : walk->path->len;
    add(walk->findings, walk->path->str, "%s", message);
    g_string_truncate(walk->path, length);
}

void walk_refuse(Walk *walk, const char *below, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(walk, findings_refuse, below, format, arguments);
    va_end(arguments);
}

void walk_warn(Walk *walk, const char *below, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(walk, findings_warn, below, format, arguments);
    va_end(arguments);
}

bool walk_refuse_template(Walk *walk, const char *below, const char *text) {
    if (!text || !strstr(text, "{{"))
        return false;
    walk_refuse(walk, below,
                "\"%.80s\" holds an unfilled {{ template }}; render the file with the tool that "
                "it was written for, such as Helm or Jinja, or write the value in",
                text);
    return true;
}

static char *describe(const json_t *value) {
    if (json_is_object(value) || json_is_array(value) || json_is_null(value))
        return g_strdup(json_is_object(value) ? "a mapping"
                        : json_is_null(value) ? "empty"
                                              : "a list");
    g_autofree char *text = json_compact(value);
    return strlen(text) > 60 ? g_strdup_printf("%.60s...", text) : g_steal_pointer(&text);
}

G_GNUC_PRINTF(3, 4)
static bool refuse_value(Walk *walk, const json_t *value, const char *format, ...) {
    if (walk_refuse_template(walk, NULL, json_string_value(value)))
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *given = describe(value);
    walk_refuse(walk, NULL, "is %s%s", given, rest);
    return false;
}

static bool check_string(Walk *walk, const Schema *schema, const json_t *value) {
    const char *text = json_string_value(value);
    if (schema->choices && !(text && (!*text || g_strv_contains(schema->choices, text)))) {
        g_autofree char *choices = words_describe(schema->choices);
        return refuse_value(walk, value, "; use %s", choices);
    }
    if (json_is_boolean(value))
        return refuse_value(walk, value,
                            ", not text, as YAML reads words such as yes and off; put quotes "
                            "around it");
    return text || refuse_value(walk, value, ", not text; %s",
                                json_is_number(value)   ? "put quotes around it"
                                : json_is_object(value) ? "if it holds `: `, put quotes around it"
                                                        : "give one value, or \"\" for none");
}

static bool check_integer(Walk *walk, const Schema *schema, const json_t *value) {
    json_int_t number = json_integer_value(value);
    if (json_is_integer(value) && number >= schema->least && number <= schema->most)
        return true;
    const char *text = json_string_value(value);
    if (text && g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, NULL, NULL))
        return refuse_value(walk, value, ", which is text; remove the quotes");
    if (schema->least == G_MININT64)
        return refuse_value(walk, value, "; use a whole number");
    if (schema->most == G_MAXINT32 && number <= schema->most)
        return refuse_value(walk, value, "; use a whole number, %d or more", (int)schema->least);
    return refuse_value(walk, value,
                        "; use a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                        schema->least, schema->most);
}

static bool check_quantity(Walk *walk, const json_t *value) {
    gint64 milli;
    const char *path = walk->path->str;
    return quantity_from_json(value, &milli) ||
           refuse_value(walk, value, ", which is not an amount; write %s",
                        g_str_has_suffix(path, "cpu")   ? "CPUs as in 2, 0.5 or 500m"
                        : g_str_has_suffix(path, "gpu") ? "a whole number, such as 1"
                                                        : "a size as in 512Mi, 4Gi or 1e9");
}

/* The value is never repeated, since it may be a secret. */
static bool check_bytes(Walk *walk, const json_t *value) {
    const char *text = json_string_value(value);
    size_t length = 0, padding = 0;
    bool valid = text != NULL;
    for (; valid && *text; text++) {
        if (*text == '\n' || *text == '\r')
            continue;
        length++;
        padding += *text == '=';
        valid = *text == '=' || (!padding && (g_ascii_isalnum(*text) || strchr("+/", *text)));
    }
    if (valid && length % 4 == 0 && padding <= 2)
        return true;
    walk_refuse(walk, NULL,
                "is not base64; encode it, or give it as text under a Secret's stringData or a "
                "ConfigMap's data");
    return false;
}

static bool has_shape(Walk *walk, const Schema *schema, const json_t *value) {
    switch (schema->shape) {
    case SHAPE_STRING:
        return check_string(walk, schema, value);
    case SHAPE_INTEGER:
        return check_integer(walk, schema, value);
    case SHAPE_QUANTITY:
        return check_quantity(walk, value);
    case SHAPE_BYTES:
        return check_bytes(walk, value);
    case SHAPE_TIME:
        return time_parse(json_string_value(value)) ||
               refuse_value(walk, value, ", not a time; write it as in 2024-01-31T12:00:00Z");
    case SHAPE_BOOLEAN:
        return json_is_boolean(value) ||
               refuse_value(walk, value, "; use true or false, without quotes");
    case SHAPE_INTEGER_OR_STRING:
        return json_is_integer(value) || json_is_string(value) ||
               refuse_value(walk, value, "; use a whole number or a word");
    case SHAPE_LIST:
        return json_is_array(value) ||
               refuse_value(walk, value, ", not a list; %s",
                            schema->item->shape == SHAPE_STRING
                                ? "write each word as an item, as in [\"python\", \"train.py\"]"
                                : "start each item with `- `");
    default:
        return json_is_object(value) ||
               refuse_value(walk, value, ", not a mapping; %s",
                            json_is_array(value) ? "remove the `- ` before its fields"
                                                 : "write its fields as `name: value` lines");
    }
}

/* JSON may spell a whole number as 2.0 or 1e9. NULL if `value` is not such a number. */
static json_t *as_integer(const json_t *value) {
    double number = json_real_value(value);
    return json_is_real(value) && number == trunc(number) && fabs(number) < 9e18
               ? json_integer((json_int_t)number)
               : NULL;
}

static void report_unknown(Walk *walk, const char *key) {
    Findings *findings = walk->findings;
    bool refuses = walk->unknown == UNKNOWN_FIELDS_REFUSE;
    if (walk->unknown == UNKNOWN_FIELDS_IGNORE ||
        findings_are_full(refuses ? findings->errors : findings->warnings))
        return;
    g_autofree char *fix = suggest_for_unknown(walk, key);
    if (!refuses) {
        walk_warn(walk, key, "unknown field, which is ignored; %s", fix);
        return;
    }
    bool only_unknown = findings->only_unknown_fields || !json_array_size(findings->errors);
    walk_refuse(walk, key, "unknown field; %s", fix);
    findings->only_unknown_fields = only_unknown;
}

static void refuse_missing(Walk *walk, const Member *member) {
    const Schema *schema = member->schema;
    EACH_MEMBER(inner, schema) {
        if (inner->required) {
            walk_refuse(walk, member->name, "is missing; add it, with `%s` under it", inner->name);
            return;
        }
    }
    if (schema->shape == SHAPE_MAP && schema->choices)
        walk_refuse(walk, member->name, "is missing; add it, with `%s` under it", *schema->choices);
    else if (schema == &RUNNABLE_POD_SPEC)
        walk_refuse(walk, member->name, "is missing; add it, with `containers` under it");
    else
        walk_refuse(walk, member->name, "is missing; add it");
}

static void check_required(Walk *walk, const Schema *schema, const json_t *object) {
    for (; schema; schema = schema->base) {
        for (const Member *member = schema->members; member && member->name; member++) {
            const json_t *value = member->required ? json_object_get(object, member->name) : NULL;
            if (member->required && (!value || text_is(json_string_value(value), "")))
                refuse_missing(walk, member);
        }
    }
}

static void walk_fields(Walk *walk, const Schema *schema, json_t *object) {
    Level level = {schema, object, walk->path->len, walk->level};
    walk->level = &level;
    g_autoptr(GSList) dropped = NULL;
    EACH_FIELD(key, value, object) {
        const Schema *child = schema_child(schema, key);
        if (!child)
            report_unknown(walk, key);
        bool is_unset =
            json_is_null(value) || (child && child->shape == SHAPE_STRING && child->choices &&
                                    text_is(json_string_value(value), ""));
        if (!child || is_unset) {
            dropped = g_slist_prepend(dropped, (char *)key);
            continue;
        }
        json_t *integer = as_integer(value);
        if (integer)
            json_object_set_new(object, key, value = integer);
        path_push(walk->path, key);
        walk_value(walk, child, value);
        g_string_truncate(walk->path, level.path_length);
    }
    for (const GSList *key = dropped; key; key = key->next)
        json_object_del(object, key->data);
    check_required(walk, schema, object);
    walk->level = level.outer;
}

static void walk_value(Walk *walk, const Schema *schema, json_t *value) {
    if (schema->shape == SHAPE_ANY || !has_shape(walk, schema, value))
        return;
    if (schema->shape == SHAPE_OBJECT || schema->shape == SHAPE_MAP)
        walk_fields(walk, schema, value);
    EACH_ITEM(item, value) {
        size_t length = path_push_index(walk->path, item_index);
        walk_value(walk, schema->item, item);
        g_string_truncate(walk->path, length);
    }
    walk->schema = schema;
    if (schema->rule)
        schema->rule(walk, value);
}

void walk_start(Walk *walk, const char *path, const Schema *schema, json_t *value) {
    g_autoptr(GString) text = g_string_new(path);
    walk->path = text;
    walk_value(walk, schema, value);
    walk->path = NULL;
}
