#include "server/kfp/filter.h"

#include "base/text.h"
#include "server/kfp/fields.h"

/* How a value stands to a predicate's. */
enum { LESS = 1, SAME = 2, GREATER = 4, CONTAINS = 8 };

typedef struct {
    const char *name;
    json_int_t number;
    int passes;
} Operation;

static const Operation OPERATIONS[] = {
    {"EQUALS", 1, SAME},
    {"NOT_EQUALS", 2, LESS | GREATER},
    {"GREATER_THAN", 3, GREATER},
    {"GREATER_THAN_EQUALS", 5, GREATER | SAME},
    {"LESS_THAN", 6, LESS},
    {"LESS_THAN_EQUALS", 7, LESS | SAME},
    {"IN", 8, SAME},
    {"IS_SUBSTRING", 9, CONTAINS},
};

static const Operation *read_operation(Errand *errand, const json_t *predicate) {
    const json_t *given = json_at(predicate, json_at(predicate, "op") ? "op" : "operation");
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATIONS); i++) {
        if (text_is(json_string_value(given), OPERATIONS[i].name) ||
            json_integer_value(given) == OPERATIONS[i].number)
            return &OPERATIONS[i];
    }
    errand_refuse(errand, WHERRY_ERROR_BAD_REQUEST,
                  "a predicate of the filter has no known operation; use EQUALS, NOT_EQUALS, "
                  "GREATER_THAN[_EQUALS], LESS_THAN[_EQUALS], IN or IS_SUBSTRING");
    return NULL;
}

/* In the form that field_value gives, or NULL. A number that is a time counts seconds. */
static json_t *operand_of(const Field *field, const json_t *given) {
    enum { LATEST_YEAR = 9000, YEAR_SECONDS = 365 * 24 * 3600 };
    g_autofree char *text =
        json_is_integer(given) ? json_compact(given) : g_strdup(json_string_value(given));
    if (!text || !field_is_time(field))
        return json_text(text);
    gint64 seconds;
    if (g_ascii_string_to_signed(text, 10, 0, (gint64)(LATEST_YEAR - 1970) * YEAR_SECONDS, &seconds,
                                 NULL))
        return seconds ? time_json(seconds * SECOND) : json_string("");
    return time_parse(text) ? time_json(time_parse(text)) : NULL;
}

/* An empty string is a value here, so message_at will not do. */
static json_t *given_values(const json_t *predicate) {
    static const char *const NAMES[][2] = {{"string_value", "stringValue"},
                                           {"timestamp_value", "timestampValue"},
                                           {"int_value", "intValue"},
                                           {"long_value", "longValue"}};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        for (size_t spelling = 0; spelling < 2; spelling++) {
            g_autofree char *plural = g_strconcat(NAMES[i][spelling], "s.values", NULL);
            if (json_at(predicate, NAMES[i][spelling]))
                return json_pack("[O]", json_at(predicate, NAMES[i][spelling]));
            if (json_is_array(json_at(predicate, plural)))
                return json_incref(json_at(predicate, plural));
        }
    }
    return NULL;
}

static json_t *read_operands(Errand *errand, const Field *field, const json_t *predicate) {
    json_auto_t *given = given_values(predicate);
    json_auto_t *operands = json_array();
    EACH_ITEM(value, given) {
        json_array_append_new(operands, operand_of(field, value));
    }
    if (given && json_array_size(given) == json_array_size(operands))
        return json_incref(operands);
    return errand_refuse(errand, WHERRY_ERROR_BAD_REQUEST,
                         "the filter has no fit value for %.80s; give it %s",
                         json_string_at(predicate, "key"),
                         field_is_time(field) ? "a timestamp_value such as 2030-01-31T12:00:00Z"
                                              : "a string_value, or string_values for IN");
}

static bool holds(const Operation *operation, const char *value, const char *operand) {
    if (operation->passes == CONTAINS)
        return strcasestr(value, operand) != NULL;
    int order = strcmp(value, operand);
    return operation->passes & (order < 0 ? LESS : order > 0 ? GREATER : SAME);
}

static json_t *apply_predicate(Errand *errand, const json_t *predicate, const json_t *objects) {
    const char *key = json_string_or(predicate, "key", "");
    const Field *field = field_for_key(errand, key);
    const Operation *operation = field ? read_operation(errand, predicate) : NULL;
    json_auto_t *operands = operation ? read_operands(errand, field, predicate) : NULL;
    if (!operands)
        return NULL;
    json_t *kept = json_array();
    EACH_ITEM(object, objects) {
        json_auto_t *value = field_value(field, key, object, errand->version);
        bool passes = false;
        EACH_ITEM(operand, operands) {
            passes =
                passes || holds(operation, json_string_value(value), json_string_value(operand));
        }
        if (passes)
            json_array_append(kept, object);
    }
    return kept;
}

json_t *filter_apply(Errand *errand, const char *filter, json_t *objects) {
    if (!filter)
        return json_incref(objects);
    /* Some clients escape it twice. */
    g_autofree char *unescaped = *filter == '%' ? g_uri_unescape_string(filter, NULL) : NULL;
    filter = unescaped ? unescaped : filter;
    json_auto_t *parsed = json_parse(filter, strlen(filter), NULL);
    if (!json_is_object(parsed) ||
        (json_object_size(parsed) && !json_is_array(json_at(parsed, "predicates"))))
        return errand_refuse(errand, WHERRY_ERROR_BAD_REQUEST,
                             "the filter cannot be read; send JSON such as {\"predicates\": "
                             "[{\"key\": \"name\", \"operation\": \"EQUALS\", \"string_value\": "
                             "\"a\"}]}");
    json_t *kept = json_incref(objects);
    EACH_ITEM(predicate, json_at(parsed, "predicates")) {
        json_auto_t *before = kept;
        kept = apply_predicate(errand, predicate, before);
        if (!kept)
            return NULL;
    }
    return kept;
}
