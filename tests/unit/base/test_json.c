#include "support.h"

static void test_readers_accept_anything(void) {
    json_auto_t *root = yaml("{a: {b: text, count: 3, none: null}}");
    g_assert_cmpstr(json_string_at(root, "a.b"), ==, "text");
    g_assert_null(json_at(root, "a.none"));
    g_assert_null(json_at(root, "a.b.c"));
    g_assert_null(json_at(NULL, "a"));
    g_assert_cmpstr(json_string_or(root, "a.count", "other"), ==, "other");
    g_assert_cmpint(json_integer_or(root, "a.b", 7), ==, 7);
}

static void test_edits_spare_shared_values(void) {
    json_auto_t *original = yaml("{a: {b: {c: 1}, list: [1], gone: 1}}");
    json_auto_t *copy = json_copy(original);
    json_put(copy, "a.b.c", json_integer(2));
    json_put(copy, "a.gone", NULL);
    json_put(copy, "absent.too", NULL);
    json_array_append_new(json_edit_array(copy, "a.list"), json_integer(2));
    assert_json(copy, "{a: {b: {c: 2}, list: [1, 2]}}");
    assert_json(original, "{a: {b: {c: 1}, list: [1], gone: 1}}");
}

static void test_text_from_any_bytes(void) {
    json_auto_t *text = json_text("caf\xE9");
    g_assert_cmpstr(json_string_value(text), ==, "caf\uFFFD");
}

static void test_parse_refuses_duplicates(void) {
    static const char TEXT[] = "{\"a\": 1,\n\"a\": 2}";
    g_autoptr(GError) error = NULL;
    g_assert_null(json_parse(TEXT, sizeof TEXT - 1, &error));
    g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_BAD_REQUEST);
    assert_contains(error->message, "line 2");
}

static void test_numbers_are_exact_and_short(void) {
    static const char TEXT[] = "[0.1,-2.0,0.30000000000000004,0.7999999999999999,1e-7,1e300,12,"
                               "\"0.10000000000000001 \\\" 2.50\\\\\",{\"1.50\":0.7}]";
    json_auto_t *value = json_parse(TEXT, sizeof TEXT - 1, NULL);
    g_autofree char *text = json_compact(value);
    g_assert_cmpstr(text, ==, TEXT);
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/json/readers-accept-anything", test_readers_accept_anything);
    g_test_add_func("/json/edits-spare-shared-values", test_edits_spare_shared_values);
    g_test_add_func("/json/text-from-any-bytes", test_text_from_any_bytes);
    g_test_add_func("/json/parse-refuses-duplicates", test_parse_refuses_duplicates);
    g_test_add_func("/json/numbers-are-exact-and-short", test_numbers_are_exact_and_short);
    return g_test_run();
}
