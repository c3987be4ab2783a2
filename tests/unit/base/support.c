#include "support.h"

#include <string.h>

void tests_start(int *argc, char ***argv) {
    json_set_alloc_funcs(g_malloc, g_free);
    g_test_init(argc, argv, NULL);
}

json_t *yaml(const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) documents = documents_parse("test", text, strlen(text), &error);
    g_assert_no_error(error);
    g_assert_cmpuint(documents->len, ==, 1);
    return json_incref(document_value(documents->pdata[0]));
}

json_t *yamlf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return yaml(text);
}

void check_json(const json_t *value, const char *expected, const char *place) {
    json_auto_t *wanted = expected ? yaml(expected) : NULL;
    if (!json_same(value, wanted))
        g_error("%s: got %s, not %s", place, value ? json_compact(value) : "nothing",
                expected ? expected : "nothing");
}

void check_contains(const char *text, const char *part, const char *place) {
    if (!text || !strstr(text, part))
        g_error("%s: \"%s\" is not in: %s", place, part, text ? text : "(null)");
}

static char *random_text(GRand *random) {
    // clang-format off
    static const char *const PIECES[] = {
        "a", "yes", "N", "null", "~", "1", "0", "e", ".", "_", "x", "-", "+", " ", "\n", "\t", "\r",
        ":", "#", "'", "\"", "\\", "{{", "}}", "[", ",", "*", "&", "!", "%", "|", ">", "?", "<<",
        "---", "...", "//", "<html", "\x1b", "\u00E9", "\u00A0", "\u201C", "\u2013", "\u2028",
        "\uFEFF", "\xC2\x85", "\U0001F680"};
    // clang-format on
    GString *text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, 0, 4); count > 0; count--)
        g_string_append(text, PIECES[g_rand_int_range(random, 0, G_N_ELEMENTS(PIECES))]);
    return g_string_free(text, FALSE);
}

static json_t *random_value(GRand *random, int depth, bool with_nulls) {
    switch (g_rand_int_range(random, with_nulls ? 0 : 1, depth > 0 ? 9 : 6)) {
    case 0:
        return json_null();
    case 1:
        return json_boolean(g_rand_boolean(random));
    case 2:
        return json_integer(g_rand_int_range(random, -1000, 1000));
    case 3:
        return json_real(g_rand_int_range(random, -1000, 1000) + 0.25);
    case 4:
    case 5: {
        g_autofree char *text = random_text(random);
        return json_string(text);
    }
    case 6: {
        json_t *list = json_array();
        for (int count = g_rand_int_range(random, 0, 3); count > 0; count--)
            json_array_append_new(list, random_value(random, depth - 1, with_nulls));
        return list;
    }
    default:
        return random_object(random, depth - 1, with_nulls);
    }
}

json_t *random_object(GRand *random, int depth, bool with_nulls) {
    json_t *object = json_object();
    for (int count = g_rand_int_range(random, 0, 5); count > 0; count--) {
        g_autofree char *key = g_rand_boolean(random)
                                   ? g_strnfill(1, (char)g_rand_int_range(random, 'a', 'd'))
                                   : random_text(random);
        json_object_set_new(object, key, random_value(random, depth, with_nulls));
    }
    return object;
}
