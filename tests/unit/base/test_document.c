#include "base/limits.h"
#include "support.h"

static const char CLEAN[] = "kind: A\nnote: caf\u00E9\nscript: |\n  one\n  two\n";

static GPtrArray *parse(const char *text) {
    g_autoptr(GError) error = NULL;
    GPtrArray *documents = documents_parse("f", text, strlen(text), &error);
    g_assert_no_error(error);
    return documents;
}

static void assert_too_large(const char *text, const char *limit) {
    g_autoptr(GError) error = NULL;
    g_assert_null(documents_parse("f", text, strlen(text), &error));
    g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_TOO_LARGE);
    assert_contains(error->message, limit);
}

static void assert_saved_as(const char *encoding, const char *mark, const char *line_end) {
    g_autoptr(GString) text = g_string_new(CLEAN);
    g_string_replace(text, "\n", line_end, 0);
    g_string_prepend(text, mark);
    gsize length;
    g_autofree char *bytes = g_convert(text->str, -1, encoding, "UTF-8", NULL, &length, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) documents = documents_parse("f", bytes, length, &error);
    g_assert_no_error(error);
    assert_json(document_value(documents->pdata[0]), CLEAN);
    g_assert_cmpint(document_line(documents->pdata[0], "script"), ==, 3);
}

static void test_encodings_and_line_ends(void) {
    static const char *const ENCODINGS[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE",
                                            "UTF-32BE"};
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r", "\r\r\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(ENCODINGS); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(LINE_ENDS); j++) {
            assert_saved_as(ENCODINGS[i], "", LINE_ENDS[j]);
            assert_saved_as(ENCODINGS[i], "\uFEFF", LINE_ENDS[j]);
        }
    }
}

static void test_old_encoding_in_a_comment(void) {
    json_auto_t *value = yaml("# Ren\xE9\na: 1\n\x1A");
    assert_json(value, "{a: 1}");
}

static void test_several_documents(void) {
    g_autoptr(GPtrArray) documents = parse("---\n# empty\n---\na: 1\n\uFEFF---\nb: 2\n...\n---\n");
    g_assert_cmpuint(documents->len, ==, 2);
    assert_json(document_value(documents->pdata[1]), "{b: 2}");
    g_assert_cmpint(document_line(documents->pdata[1], ""), ==, 6);
    g_autoptr(GPtrArray) none = parse("");
    g_assert_cmpuint(none->len, ==, 0);
}

static void test_lists(void) {
    g_autoptr(GPtrArray) documents = parse("kind: List\nitems:\n- kind: A\n"
                                           "- {kind: PodList, apiVersion: v1, items: [{a: 1}]}\n");
    g_assert_cmpuint(documents->len, ==, 2);
    assert_json(document_value(documents->pdata[1]), "{a: 1, kind: Pod, apiVersion: v1}");
    g_assert_cmpint(document_line(documents->pdata[0], "kind"), ==, 3);
}

static void test_scalars(void) {
    json_auto_t *values =
        yaml("[0.5, 1e9, 2.0, 0644, 0x10, 1_000, yes, Off, ~, '1', !!str 2, 1.2.3, 4Gi]");
    g_autofree char *text = json_compact(values);
    g_assert_cmpstr(text, ==,
                    "[0.5,1000000000,2,420,16,1000,true,false,null,\"1\",\"2\",\"1.2.3\",\"4Gi\"]");
}

static void test_merge_keys(void) {
    json_auto_t *value = yaml("a: &a {p: 1, q: 1, deep: {z: 1}}\n"
                              "b: &b {q: 2, r: 2}\n"
                              "c: {p: 0, <<: [*a, *b]}\n");
    assert_json(json_at(value, "c"), "{p: 0, q: 1, r: 2, deep: {z: 1}}");
    g_assert_true(json_at(value, "c.deep") != json_at(value, "a.deep"));
}

static void test_yaml_lines(void) {
    g_autoptr(GPtrArray) documents = parse("base: &base\n"
                                           "  image: a\n"
                                           "list:\n"
                                           "- name: first\n"
                                           "- <<: *base\n"
                                           "  limits:\n"
                                           "    nvidia.com/gpu: 1\n");
    const Document *document = documents->pdata[0];
    g_assert_cmpint(document_line(document, "list[0].name"), ==, 4);
    g_assert_cmpint(document_line(document, "list[1].image"), ==, 2);
    g_assert_cmpint(document_line(document, "list[1].limits.nvidia.com/gpu"), ==, 7);
    g_assert_cmpint(document_line(document, "list[1].limits.absent"), ==, 6);
    g_assert_cmpint(document_line(document, "list[9]"), ==, 3);
}

static void test_json_lines(void) {
    g_autoptr(GPtrArray) documents =
        parse("{\n\t\"a\": \"\\\"},\\/\",\n\t\"b\": [\n\t\t1,\n\t\t{\"c\": 2}\n\t]\n}\n{\"d\": 3}");
    g_assert_cmpuint(documents->len, ==, 2);
    g_assert_cmpstr(json_string_at(document_value(documents->pdata[0]), "a"), ==, "\"},/");
    g_assert_cmpint(document_line(documents->pdata[0], "b[1].c"), ==, 5);
    g_assert_cmpint(document_line(documents->pdata[1], "d"), ==, 8);
}

static void test_aliases_count_in_full(void) {
    g_autoptr(GString) text = g_string_new("a0: &a0 [text, text]\n");
    for (int level = 1; level < 60; level++)
        g_string_append_printf(text, "a%d: &a%d [*a%d, *a%d]\n", level, level, level - 1,
                               level - 1);
    assert_too_large(text->str, "limits.objectBytes");
}

static void test_depth_limit(void) {
    g_autofree char *opening = g_strnfill(101, '['), *closing = g_strnfill(101, ']');
    g_autofree char *as_json = g_strconcat(opening, closing, NULL);
    g_autofree char *as_yaml = g_strconcat("a: ", opening + 1, closing + 1, NULL);
    g_autofree char *endless = g_strnfill(100000, '[');
    assert_too_large(as_json, "limits.objectDepth");
    assert_too_large(as_yaml, "limits.objectDepth");
    assert_too_large(endless, "limits.objectDepth");
    g_autofree char *deepest = g_strconcat(opening + 1, closing + 1, NULL);
    g_ptr_array_unref(parse(deepest));
}

static void test_size_limits(void) {
    Limits usual = limits;
    limits.object_bytes = 100;
    limits.manifest_bytes = 300;
    g_autofree char *word = g_strnfill(60, 'x');
    g_autofree char *list = g_strdup_printf("kind: List\nitems: [{a: %s}, {a: %s}]", word, word);
    g_autofree char *object = g_strdup_printf("{\"a\": \"%s%s\"}", word, word);
    g_autofree char *comments = g_strnfill(301, '#');
    g_ptr_array_unref(parse(list));
    assert_too_large(object, "limits.objectBytes");
    assert_too_large(comments, "limits.manifestBytes");
    limits = usual;
}

static void test_damage_always_gets_a_line(void) {
    static const char *const SAMPLES[] = {
        "kind: List\nitems:\n- &a {b: [1, \"c\"], 'd': \u201Ce}\n- <<: *a\n  f: |\n    "
        "g\n---\nh:\n",
        "{\"kind\": \"List\",\n \"items\": [{\"a\": [1.5, \"b\\\"\", null]}]}\n"};
    static const char DAMAGE[] = "\0\n\t \"'{}[]:,-&*#|<\\\xC2\xFF";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autofree char *text = g_strdup(SAMPLES[round % 2]);
        int length = (int)strlen(text);
        for (int count = g_rand_int_range(random, 1, 4); count > 0; count--) {
            int at = g_rand_int_range(random, 0, length);
            text[at] = DAMAGE[g_rand_int_range(random, 0, sizeof DAMAGE)];
        }
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) documents = documents_parse("f", text, (size_t)length, &error);
        g_assert_true(!documents != !error);
        if (error)
            g_assert_true(g_regex_match_simple("^f:\\d+: .+; ", error->message, G_REGEX_DOTALL, 0));
    }
}

static void test_missing_file(void) {
    g_autoptr(GError) error = NULL;
    g_assert_null(documents_read("/nonexistent/job.yaml", &error));
    assert_contains(error->message, "cannot read /nonexistent/job.yaml");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/document/encodings-and-line-ends", test_encodings_and_line_ends);
    g_test_add_func("/document/old-encoding-in-a-comment", test_old_encoding_in_a_comment);
    g_test_add_func("/document/several-documents", test_several_documents);
    g_test_add_func("/document/lists", test_lists);
    g_test_add_func("/document/scalars", test_scalars);
    g_test_add_func("/document/merge-keys", test_merge_keys);
    g_test_add_func("/document/yaml-lines", test_yaml_lines);
    g_test_add_func("/document/json-lines", test_json_lines);
    g_test_add_func("/document/aliases-count-in-full", test_aliases_count_in_full);
    g_test_add_func("/document/depth-limit", test_depth_limit);
    g_test_add_func("/document/size-limits", test_size_limits);
    g_test_add_func("/document/damage-always-gets-a-line", test_damage_always_gets_a_line);
    g_test_add_func("/document/missing-file", test_missing_file);
    return g_test_run();
}
