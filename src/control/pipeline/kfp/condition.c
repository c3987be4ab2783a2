/* The expressions that kfp's compiler writes: conditions, and selectors of a key.
 * A condition is read into terms, {left, operator, right, isNegated}, all of which must hold. An
 * operand is {input} or {value}, with `cast`: "int" or "double". */
#include <math.h>

#include "base/text.h"
#include "control/pipeline/kfp/parts.h"

#define INPUT_START "inputs.parameter_values['"
#define SELECTOR_START "parseJson(string_value)[\""
#define SELECTOR_END "\"]"

static const char *const OPERATORS[] = {"==", "!=", "<=", ">=", "<", ">"};

static bool take(const char **at, const char *word) {
    const char *start = *at + strspn(*at, " ");
    if (strncmp(start, word, strlen(word)) != 0)
        return false;
    *at = start + strlen(word);
    return true;
}

static const char *take_operator(const char **at) {
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATORS); i++) {
        if (take(at, OPERATORS[i]))
            return OPERATORS[i];
    }
    return NULL;
}

static bool starts_input(const char *at) {
    take(&at, "!(");
    while (take(&at, "int(") || take(&at, "double("))
        continue;
    return take(&at, INPUT_START);
}

/* Compilers before 2.18 leave quotes in a string unescaped, so only what follows tells its end. */
static bool can_follow_string(const char *at) {
    if (take_operator(&at))
        return starts_input(at);
    take(&at, ")");
    return !*at || (take(&at, "&&") && starts_input(at));
}

static json_t *take_raw_string(const char **at) {
    const char *first = strchr(*at, '\'');
    const char *end = first;
    while (end && !can_follow_string(end + 1))
        end = strchr(end + 1, '\'');
    if (!end)
        return NULL;
    g_autofree char *text = g_strndup(*at, (size_t)(end - *at));
    /* That is an expression of some other form, and no string. */
    if (end != first && (strstr(text, INPUT_START) || strstr(text, "' ||") || strstr(text, "' +")))
        return NULL;
    *at = end + 1;
    return json_string(text);
}

static json_t *take_constant(const char **at) {
    if (take(at, "'"))
        return take_raw_string(at);
    json_error_t place;
    json_auto_t *value = json_loads(*at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &place);
    if (!value || json_is_array(value) || json_is_object(value) || json_is_null(value))
        return NULL;
    *at += place.position;
    return kfp_value_tidy(value);
}

static json_t *take_input(const char **at) {
    const char *start = *at;
    const char *end = strstr(start, "']");
    if (!end)
        return NULL;
    *at = end + strlen("']");
    return json_pack("{s:s%}", "input", start, (size_t)(end - start));
}

static json_t *take_operand(const char **at) {
    bool is_double = take(at, "double(");
    bool is_int = take(at, "int(");
    json_auto_t *operand =
        take(at, INPUT_START) ? take_input(at) : json_pack("{s:o}", "value", take_constant(at));
    if (!operand || (is_int && !take(at, ")")) || (is_double && !take(at, ")")))
        return NULL;
    if (is_int || is_double)
        json_put(operand, "cast", json_string(is_int ? "int" : "double"));
    return json_incref(operand);
}

static json_t *take_term(const char **at) {
    bool is_negated = take(at, "!(");
    json_auto_t *left = take_operand(at);
    const char *sign = left ? take_operator(at) : NULL;
    json_auto_t *right = sign ? take_operand(at) : NULL;
    if (!right || (is_negated && !take(at, ")")))
        return NULL;
    return json_pack("{s:O, s:s, s:O, s:b}", "left", left, "operator", sign, "right", right,
                     "isNegated", is_negated);
}

static bool check_operand(const json_t *operand, const json_t *inputs, GError **error) {
    const char *name = json_string_at(operand, "input");
    return !name || json_object_get(inputs, name) ||
           kfp_refuse(error,
                      "has a condition on %.100s, which is not among its inputs; compile the "
                      "pipeline again",
                      name);
}

json_t *kfp_condition_read(const char *text, const json_t *inputs, GError **error) {
    json_auto_t *terms = json_array();
    const char *at = text;
    json_t *term;
    do {
        term = take_term(&at);
        json_array_append_new(terms, term);
    } while (term && take(&at, "&&"));
    if (!term || at[strspn(at, " ")]) {
        kfp_refuse(error,
                   "has the condition `%.300s`, which is not supported; compare two values of one "
                   "type with ==, !=, <, <=, > or >=, and join comparisons with &&",
                   text);
        return NULL;
    }
    EACH_ITEM(each, terms) {
        if (!check_operand(json_at(each, "left"), inputs, error) ||
            !check_operand(json_at(each, "right"), inputs, error))
            return NULL;
    }
    return json_incref(terms);
}

/* A number, from itself or from its text. New, or NULL. */
static json_t *as_number(json_t *value) {
    json_auto_t *read =
        json_is_string(value) ? kfp_value_from_json(json_string_value(value)) : json_incref(value);
    return json_is_number(read) ? json_incref(read) : NULL;
}

/* Null for an input without a value. What cannot be cast is left as it is. */
static json_t *operand_value(const json_t *operand, const json_t *parameters) {
    const char *name = json_string_at(operand, "input");
    json_t *value = name ? json_object_get(parameters, name) : json_at(operand, "value");
    json_auto_t *number = json_at(operand, "cast") ? as_number(value) : NULL;
    if (json_is_real(number) && json_is_at(operand, "cast", "int"))
        return json_real(trunc(json_real_value(number)));
    return json_incref(number ? number : value ? value : json_null());
}

static int order_numbers(const json_t *a, const json_t *b) {
    if (json_is_integer(a) && json_is_integer(b))
        return (json_integer_value(a) > json_integer_value(b)) -
               (json_integer_value(a) < json_integer_value(b));
    return (json_number_value(a) > json_number_value(b)) -
           (json_number_value(a) < json_number_value(b));
}

/* False if neither comes before the other, though `order` still says whether they are equal. The
 * compiler takes each key of a loop's item for text, and so compares a number there with '5'. */
static bool compare(json_t *a, json_t *b, int *order) {
    bool has_number = json_is_number(a) || json_is_number(b);
    json_auto_t *x = has_number ? as_number(a) : NULL;
    json_auto_t *y = has_number ? as_number(b) : NULL;
    if (x && y) {
        *order = order_numbers(x, y);
        return true;
    }
    g_autofree char *first = kfp_value_text(a);
    g_autofree char *second = kfp_value_text(b);
    *order = json_is_null(a) != json_is_null(b) ? 1 : strcmp(first, second);
    return (json_is_string(a) && json_is_string(b)) || (json_is_boolean(a) && json_is_boolean(b));
}

static bool test_term(const json_t *term, const json_t *parameters, bool *holds, GError **error) {
    const char *sign = json_string_at(term, "operator");
    json_auto_t *left = operand_value(json_at(term, "left"), parameters);
    json_auto_t *right = operand_value(json_at(term, "right"), parameters);
    int order;
    if (!compare(left, right, &order) && strpbrk(sign, "<>")) {
        g_autofree char *first = kfp_value_describe(left);
        g_autofree char *second = kfp_value_describe(right);
        return kfp_refuse(error, "cannot tell whether %s %s %s; compare two numbers or two strings",
                          first, sign, second);
    }
    bool is_true = text_is(sign, "!=") ? order != 0
                   : order == 0        ? strchr(sign, '=') != NULL
                                       : sign[0] == (order < 0 ? '<' : '>');
    *holds = is_true != json_true_at(term, "isNegated");
    return true;
}

bool kfp_condition_test(const json_t *terms, const json_t *parameters, bool *holds,
                        GError **error) {
    *holds = true;
    for (size_t i = 0; *holds && i < json_array_size(terms); i++) {
        if (!test_term(json_array_get(terms, i), parameters, holds, error))
            return false;
    }
    return true;
}

char *kfp_selector_key(const char *selector) {
    const char *end = take(&selector, SELECTOR_START) ? strchr(selector, '"') : NULL;
    return text_is(end, SELECTOR_END) ? g_strndup(selector, (size_t)(end - selector)) : NULL;
}

json_t *kfp_select(const char *selector, const json_t *value, GError **error) {
    g_autofree char *key = kfp_selector_key(selector);
    json_auto_t *read =
        json_is_string(value) ? kfp_value_from_json(json_string_value(value)) : NULL;
    json_t *selected = json_object_get(read ? read : value, key);
    if (!selected) {
        g_autofree char *given = kfp_value_describe(value);
        kfp_refuse(error, "needs the key %.100s of %s, which has none; give each item that key",
                   key, given);
    }
    return json_incref(selected);
}
