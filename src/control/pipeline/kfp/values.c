/* Parameters' values and types. */
#include <math.h>

#include "base/text.h"
#include "control/pipeline/kfp/parts.h"

#define BIT(type) (1U << (type))

typedef struct {
    const char *id, *name, *words, *example;
    unsigned shapes; /* a bit for each json_type that it takes */
} Type;

static const Type TYPES[] = {
    {"NUMBER_INTEGER", "int", "a whole number", "3", BIT(JSON_INTEGER)},
    {"NUMBER_DOUBLE", "float", "a number", "0.5", BIT(JSON_INTEGER) | BIT(JSON_REAL)},
    {"BOOLEAN", "bool", "true or false", "true", BIT(JSON_TRUE) | BIT(JSON_FALSE)},
    {"LIST", "list", "a list", "[1, \"a\"]", BIT(JSON_ARRAY)},
    {"STRUCT", "dict", "a dict", "{\"a\": 1}", BIT(JSON_OBJECT)},
    {"TASK_FINAL_STATUS", "status", "a task's status", "{\"state\": \"FAILED\"}", BIT(JSON_OBJECT)},
    {"TASK_CONFIG", "config", "a task's settings", "{}", BIT(JSON_OBJECT)},
    {"STRING", "str", "text", "\"a\"", BIT(JSON_STRING)},
};

static const Type ANY_TYPE = {NULL, "any", "any value", "1", ~0U};

static const Type *type_of(const json_t *declared) {
    const char *id = json_string_at(declared, "parameterType");
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        if (text_is(id, TYPES[i].id))
            return &TYPES[i];
    }
    return &ANY_TYPE;
}

const char *kfp_type_words(const json_t *declared) {
    return type_of(declared)->words;
}

const char *kfp_type_name(const json_t *declared) {
    return type_of(declared)->name;
}

bool kfp_type_fits(const json_t *given, const json_t *declared) {
    unsigned shapes = type_of(declared)->shapes;
    return shapes & (type_of(given)->shapes | BIT(JSON_STRING));
}

static json_t *number_new(double number) {
    return number == trunc(number) && fabs(number) < 9e18 ? json_integer((json_int_t)number)
                                                          : json_real(number);
}

json_t *kfp_value_tidy(const json_t *value) {
    if (json_is_real(value))
        return number_new(json_real_value(value));
    if (!json_is_array(value) && !json_is_object(value))
        return json_incref((json_t *)value);
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    EACH_ITEM(item, value) {
        json_array_append_new(copy, kfp_value_tidy(item));
    }
    EACH_FIELD(key, field, value) {
        json_object_set_new(copy, key, kfp_value_tidy(field));
    }
    return copy;
}

json_t *kfp_value_from_json(const char *text) {
    json_error_t failure;
    json_auto_t *value = json_loads(text, JSON_DECODE_ANY, &failure);
    if (!value && json_error_code(&failure) == json_error_numeric_overflow)
        value = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    return kfp_value_tidy(value);
}

char *kfp_value_text(const json_t *value) {
    if (!value)
        return g_strdup("");
    return json_as_text(value);
}

char *kfp_value_describe(const json_t *value) {
    enum { LONGEST = 60 };
    g_autofree char *text = value ? json_compact(value) : g_strdup("None");
    if (g_utf8_strlen(text, -1) <= LONGEST)
        return g_steal_pointer(&text);
    *g_utf8_offset_to_pointer(text, LONGEST) = '\0';
    return g_strconcat(text, "...", NULL);
}

static bool check_literals(const json_t *literals, const json_t *value, GError **error) {
    EACH_ITEM(literal, literals) {
        if (json_equal(literal, value))
            return true;
    }
    if (!json_array_size(literals))
        return true;
    g_autofree char *choices = json_compact(literals);
    g_autofree char *given = kfp_value_describe(value);
    return kfp_refuse(error, "does not take %s; give one of %s", given, choices);
}

json_t *kfp_value_fit(const json_t *declared, json_t *value, GError **error) {
    const Type *type = type_of(declared);
    json_auto_t *fitted = NULL;
    if (type->shapes & BIT(json_typeof(value))) {
        fitted = json_incref(value);
    } else if (type->shapes == BIT(JSON_STRING)) {
        g_autofree char *text = json_compact(value);
        fitted = json_string(text);
    } else {
        g_autofree char *given = kfp_value_describe(value);
        kfp_refuse(error, "takes %s, not %s; give a value such as %s", type->words, given,
                   type->example);
        return NULL;
    }
    return check_literals(json_at(declared, "literals"), fitted, error) ? json_incref(fitted)
                                                                        : NULL;
}

static json_t *read_number(const char *text) {
    gint64 whole;
    if (g_ascii_string_to_signed(text, 10, G_MININT64, G_MAXINT64, &whole, NULL))
        return json_integer(whole);
    char *end;
    double number = g_ascii_strtod(text, &end);
    return *text && !*end && isfinite(number) ? number_new(number) : NULL;
}

static json_t *read_truth(const char *text) {
    if (!g_ascii_strcasecmp(text, "true") || text_is(text, "1"))
        return json_true();
    return !g_ascii_strcasecmp(text, "false") || text_is(text, "0") ? json_false() : NULL;
}

json_t *kfp_value_read(const json_t *declared, const char *text, GError **error) {
    unsigned shapes = type_of(declared)->shapes;
    json_auto_t *value = NULL;
    if (!(shapes & BIT(JSON_STRING))) {
        g_autofree char *trimmed = g_strstrip(g_strdup(text));
        value = shapes & BIT(JSON_INTEGER) ? read_number(trimmed)
                : shapes & BIT(JSON_TRUE)  ? read_truth(trimmed)
                                           : kfp_value_from_json(trimmed);
    }
    if (!value)
        value = json_text(text);
    return kfp_value_fit(declared, value, error);
}

json_t *kfp_values_new(json_t *parameters, json_t *artifacts) {
    return json_pack("{s:O*, s:O*}", "parameters", json_object_size(parameters) ? parameters : NULL,
                     "artifacts", json_object_size(artifacts) ? artifacts : NULL);
}
