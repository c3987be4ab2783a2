#include "support.h"

static void test_each_is_named_with_its_line(void) {
    static const struct {
        const char *text;
        int line;
        const char *cause;
    } CASES[] = {
        {"a:\n\tb: 1\n", 2, "a tab"},
        {"a:\n  b: 1\n\tc: 2\n", 3, "a tab"},
        {"a: 1\nb: \u201Cc\u201D\n", 2, "curly quotes"},
        {"a: [\u2018b\u2019, \u2018c\u2019]\n", 1, "curly quotes"},
        {"a: \"b\u201D\nc: 1\n", 1, "curly quotes"},
        {"{\n\"a\": \u201Cb\u201D\n}", 2, "curly quotes"},
        {"a:\n\u00A0\u00A0b: 1\n", 2, "non-breaking space"},
        {"a: 1\nb:\u00A0c\nd: 1\n", 2, "non-breaking space"},
        {"a: 1\n\u200Bb: 1\n", 2, "invisible"},
        {"a:\n  \u2013 b: 1\n", 2, "long dash"},
        {"a: 1\nb: 2\na: 3\n", 3, "duplicate key `a`, first given on line 1"},
        {"{\"a\": 1,\n\"a\": 2}", 2, "duplicate"},
        {"apiVersion: v1\nkind: A\napiVersion: v1\n", 3, "--- between two objects"},
        {"a: 1\nb: {{ .Values.b }}\n", 2, "unfilled {{ template }}"},
        {"a: {{ b }}-c\n", 1, "unfilled {{ template }}"},
        {"{% if a %}\nb: 1\n{% endif %}\n", 1, "unfilled {{ template }}"},
        {"kind: A\nmetadata:\nname: a\nspec:\nb: 1\n", 3, "lost its indentation"},
        {"apiVersion: v1 kind: Pod metadata: name: a\n", 1, "lost its line breaks"},
        {"```yaml\na: 1\n```\n", 1, "code fence"},
        {"cat <<EOF | kubectl apply -f -\na: 1\nEOF\n", 1, "shell command"},
        {"\n<!DOCTYPE html>\n<html>\n", 2, "web page"},
        {"// mine\n{\"a\": 1}\n", 1, "JSON has no comments"},
        {"{\n\"a\": 1, // mine\n\"b\": 2\n}\n", 2, "JSON has no comments"},
        {"{\"a\": 1\n\"b\": 2}", 2, "not valid JSON"},
        {"{\"a\": \"\\u0000\"}", 1, "\\0"},
        {"a: 1\nb: caf\xE9\n", 2, "save the file as UTF-8"},
        {"a: \"b\nc: 1\n", 1, "close the quote"},
        {"a: [b,\nc: 1\n", 1, "close the bracket"},
        {"a: \"C:\\Users\\me\"\n", 1, "double each backslash"},
        {"a: *b\n", 1, "no anchor"},
        {"a: &a [*a]\n", 1, "inside its own anchor"},
        {"a: {<<: 1}\n", 1, "merges mappings only"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) documents =
            documents_parse("f", CASES[i].text, strlen(CASES[i].text), &error);
        g_autofree char *place = g_strdup_printf("f:%d: ", CASES[i].line);
        const char *message = error ? error->message : CASES[i].text;
        assert_contains(message, place);
        assert_contains(message, CASES[i].cause);
    }
}

static void test_the_same_characters_may_be_meant(void) {
    static const char *const CASES[][2] = {
        {"a: say \u201Chello\u201D", "say \u201Chello\u201D"},
        {"a: \"\u201Chello\u201D\"", "\u201Chello\u201D"},
        {"a: 10\u00A0km", "10\u00A0km"},
        {"a: '{{ b }}'", "{{ b }}"},
        {"a: http://b // c", "http://b // c"},
        {"a: |\n  b:\n  \tc <<EOF\n", "b:\n\tc <<EOF\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        json_auto_t *value = yaml(CASES[i][0]);
        g_assert_cmpstr(json_string_at(value, "a"), ==, CASES[i][1]);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/mistakes/each-is-named-with-its-line", test_each_is_named_with_its_line);
    g_test_add_func("/mistakes/the-same-characters-may-be-meant",
                    test_the_same_characters_may_be_meant);
    return g_test_run();
}
