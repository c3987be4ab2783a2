#include "model/field_query.h"

#include "base/error.h"
#include "base/text.h"

enum { LONGEST_QUERY = 2000 }; /* which bounds the depth of filters too */

static bool test_term(const char *term, const json_t *object, bool *holds);

/* The first of `stops` that is outside quotes and brackets, or the end. NULL if one stays open. */
static const char *skip_to(const char *at, const char *stops) {
    int depth = 0;
    for (; *at && (depth || !strchr(stops, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if ((*at == '"' || *at == '\'') && !(at = strchr(at + 1, *at)))
            return NULL;
        else
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return depth ? NULL : at;
}

static char *unquoted(const char *text, size_t length) {
    char *copy = g_strstrip(g_strndup(text, length));
    length = strlen(copy);
    if (length >= 2 && strchr("\"'", *copy) && copy[length - 1] == *copy) {
        memmove(copy, copy + 1, length - 2);
        copy[length - 2] = '\0';
    }
    return copy;
}

static bool read_index(const char *text, const json_t *array, gint64 *index) {
    if (!g_ascii_string_to_signed(text, 10, G_MININT32, G_MAXINT32, index, NULL))
        return false;
    *index += *index < 0 ? (gint64)json_array_size(array) : 0;
    return true;
}

static void take_member(const char *name, const json_t *node, json_t *found) {
    gint64 index;
    json_t *member = json_is_array(node) && read_index(name, node, &index)
                         ? json_array_get(node, (size_t)index)
                         : json_object_get(node, name);
    if (member && !json_is_null(member))
        json_array_append(found, member);
}

static void take_all(const json_t *node, json_t *found) {
    json_array_extend(found, (json_t *)node);
    EACH_FIELD(key, member, node) {
        json_array_append(found, member);
    }
}

static bool take_slice(const char *range, const json_t *node, json_t *found) {
    g_auto(GStrv) ends = g_strsplit(range, ":", 2);
    gint64 first = 0, last = G_MAXINT32;
    if ((*ends[0] && !read_index(ends[0], node, &first)) ||
        (*ends[1] && !read_index(ends[1], node, &last)))
        return false;
    EACH_ITEM(item, node) {
        if ((gint64)item_index >= first && (gint64)item_index < last)
            json_array_append(found, item);
    }
    return true;
}

static bool take_matches(const char *term, bool only_first, const json_t *node, json_t *found) {
    bool holds = false;
    EACH_ITEM(item, node) {
        if (!test_term(term, item, &holds))
            return false;
        if (holds)
            json_array_append(found, item);
        if (holds && only_first)
            return true;
    }
    return json_array_size(node) || test_term(term, NULL, &holds);
}

/* What is between JSONPath's square brackets. */
static bool take_subscript(const char *inside, const json_t *node, json_t *found) {
    g_autofree char *name = unquoted(inside, strlen(inside));
    gint64 index;
    if (g_str_has_prefix(inside, "?(") && g_str_has_suffix(inside, ")")) {
        g_autofree char *term = g_strndup(inside + 2, strlen(inside) - 3);
        return take_matches(term, false, node, found);
    }
    if (text_is(inside, "*"))
        take_all(node, found);
    else if (strlen(name) < strlen(inside) || read_index(name, node, &index))
        take_member(name, node, found);
    else
        return strchr(inside, ':') && take_slice(inside, node, found);
    return true;
}

static const char *take_name(const char *at, const json_t *node, json_t *found) {
    g_autoptr(GString) name = g_string_new(NULL);
    for (; *at && !strchr(".[", *at); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (strchr("|&(){}]\"' ,", *at))
            return NULL;
        g_string_append_c(name, *at);
    }
    if (text_is(name->str, "*") || (text_is(name->str, "#") && *at))
        take_all(node, found);
    else if (text_is(name->str, "#") && json_is_array(node))
        json_array_append_new(found, json_integer((json_int_t)json_array_size(node)));
    else
        take_member(name->str, node, found);
    return name->len ? at : NULL;
}

/* Follows one step of a path. Returns the rest, or NULL if it cannot be read. */
static const char *take_step(const char *at, const json_t *node, json_t *found) {
    bool is_query = at[0] == '#' && (at[1] == '(' || at[1] == '[');
    if (!is_query && *at != '[')
        return take_name(at, node, found);
    const char *start = at + 1 + is_query;
    const char *end = skip_to(start, start[-1] == '(' ? ")" : "]");
    if (!end || !*end)
        return NULL;
    g_autofree char *inside = g_strndup(start, (size_t)(end - start));
    bool takes_all = is_query && end[1] == '#';
    bool is_read = is_query ? take_matches(inside, !takes_all, node, found)
                            : take_subscript(inside, node, found);
    return is_read ? end + 1 + takes_all : NULL;
}

/* A new array of the values at `path`, or NULL if it cannot be read. */
static json_t *select_values(const char *path, const json_t *object) {
    json_auto_t *nodes = json_array();
    json_array_append(nodes, (json_t *)object);
    path += *path == '$' || *path == '@';
    while (*(path += *path == '.')) {
        json_t *found = json_array();
        const char *rest = json_array_size(nodes) ? NULL : take_step(path, NULL, found);
        EACH_ITEM(node, nodes) {
            rest = take_step(path, node, found);
        }
        json_decref(nodes);
        nodes = found;
        if (!(path = rest))
            return NULL;
    }
    return json_incref(nodes);
}

static bool read_number(const char *text, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return *text && !*end;
}

static bool any_is(const json_t *values, const char *wanted) {
    EACH_ITEM(value, values) {
        g_autofree char *text = json_as_text(value);
        if (text_is(text, wanted))
            return true;
    }
    return false;
}

static bool test_order(const char *sign, const char *operand, const json_t *values, bool *holds) {
    double bound, number;
    if (!read_number(operand, &bound))
        return false;
    EACH_ITEM(value, values) {
        g_autofree char *text = json_as_text(value);
        if (read_number(text, &number))
            *holds |= number == bound ? sign[1] == '=' : (number < bound) == (sign[0] == '<');
    }
    return true;
}

static bool test_set(const char *test, const json_t *values, bool *holds) {
    g_auto(GStrv) parts = g_regex_split_simple("^(in|notin) *\\((.*)\\)$", test, 0, 0);
    if (g_strv_length(parts) < 3)
        return false;
    g_auto(GStrv) choices = g_strsplit(parts[2], ",", -1);
    for (char **choice = choices; *choice; choice++) {
        g_autofree char *wanted = unquoted(*choice, strlen(*choice));
        *holds |= any_is(values, wanted);
    }
    *holds = *holds == text_is(parts[1], "in");
    return true;
}

/* `test` is what follows the path. */
static bool test_values(const char *test, const json_t *values, bool *holds) {
    size_t length = strspn(test, "=!<>");
    if (!length)
        return test_set(test, values, holds);
    g_autofree char *sign = g_strndup(test, length);
    g_autofree char *operand = unquoted(test + length, strlen(test + length));
    const char *stop = skip_to(test + length, "&|=<>");
    if (!stop || *stop)
        return false;
    if (g_strv_contains((const char *[]){"<", "<=", ">", ">=", NULL}, sign))
        return test_order(sign, operand, values, holds);
    *holds = any_is(values, operand) != (*sign == '!');
    return g_strv_contains((const char *[]){"=", "==", "!=", NULL}, sign);
}

static bool test_term(const char *term, const json_t *object, bool *holds) {
    g_autofree char *trimmed = g_strstrip(g_strdup(term));
    bool is_negated = *trimmed == '!' && trimmed[1] != '=';
    const char *start = trimmed + is_negated;
    const char *test = skip_to(start, " =!<>");
    g_autofree char *path = test ? g_strndup(start, (size_t)(test - start)) : NULL;
    json_auto_t *values = path && *start ? select_values(path, object) : NULL;
    if (!values)
        return false;
    test += strspn(test, " ");
    *holds = !*test && (json_array_size(values) > 0) != is_negated;
    return !*test || (!is_negated && test_values(test, values, holds));
}

static bool check_length(const char *text, GError **error) {
    return strlen(text) <= LONGEST_QUERY ||
           error_set(error, WHERRY_ERROR_INVALID,
                     "a condition or JSONPath is longer than %d characters; shorten it",
                     LONGEST_QUERY);
}

bool condition_tally(const char *condition, const json_t *object, Tally *tally, GError **error) {
    *tally = (Tally){0};
    if (!check_length(condition, error))
        return false;
    for (const char *at = condition, *end; *at; at = end + (*end == ',')) {
        end = skip_to(at, ",");
        g_autofree char *term = end ? g_strndup(at, (size_t)(end - at)) : NULL;
        bool holds;
        if (!term || !test_term(term, object, &holds))
            return error_set(error, WHERRY_ERROR_INVALID,
                             "cannot read the condition `%s`; write terms such as `status.phase == "
                             "Done` or `status.succeeded > 0`, joined by commas",
                             condition);
        tally->terms++;
        tally->holding += holds;
    }
    return true;
}

static bool print_action(GString *out, const char *action, const json_t *object) {
    json_auto_t *literal = json_loads(action, JSON_DECODE_ANY, NULL);
    json_auto_t *values =
        json_is_string(literal) ? json_pack("[O]", literal) : select_values(action, object);
    EACH_ITEM(value, values) {
        g_autofree char *text = json_as_text(value);
        g_string_append_printf(out, "%s%s", value_index ? " " : "", text);
    }
    return values != NULL;
}

char *jsonpath_print(const char *template, const json_t *object, GError **error) {
    if (!check_length(template, error))
        return NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    const char *at = template;
    for (const char *open; (open = strchr(at, '{'));) {
        g_string_append_len(out, at, open - at);
        const char *close = skip_to(open + 1, "}");
        g_autofree char *action =
            close && *close ? g_strstrip(g_strndup(open + 1, (size_t)(close - open) - 1)) : NULL;
        if (!action || !print_action(out, action, object)) {
            at = template;
            break;
        }
        at = close + 1;
    }
    if (at != template)
        return g_strconcat(out->str, at, NULL);
    error_set(error, WHERRY_ERROR_INVALID,
              "cannot read the JSONPath `%s`; write it as in {.metadata.name} or "
              "{.status.conditions[-1].type}, without `range` or `..`",
              template);
    return NULL;
}

json_t *field_find(const char *path, const json_t *object) {
    json_auto_t *values = select_values(path, object);
    json_t *first = json_array_get(values, 0);
    /* A count is the only value that `object` does not hold. */
    return first && first->refcount > 1 ? first : NULL;
}
