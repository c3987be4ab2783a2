#include "support.h"

static void test_layout(void) {
    json_auto_t *value = yaml(
        "{b: [{d: 0.1, c: {}}], a: \"one\\ntwo\\n\", e: ['yes', '1', '', '2024-01-31', '1:20']}");
    g_autofree char *text = yaml_dump(value);
    g_assert_cmpstr(text, ==,
                    "a: |\n  one\n  two\nb:\n- c: {}\n  d: 0.1\n"
                    "e:\n- \"yes\"\n- \"1\"\n- \"\"\n- \"2024-01-31\"\n- \"1:20\"\n");
}

static void assert_reads_back(const json_t *value, const char *text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) documents = documents_parse("f", text, strlen(text), &error);
    if (!documents || !json_equal(value, document_value(documents->pdata[0])))
        g_error("%s does not read back (%s) from:\n%s", json_compact(value),
                error ? error->message : "it differs", text);
}

static void test_any_value_reads_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        json_auto_t *value = random_object(random, 3, true);
        g_autofree char *as_yaml = yaml_dump(value);
        g_autofree char *as_json = json_pretty(value);
        assert_reads_back(value, as_yaml);
        assert_reads_back(value, as_json);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/yaml-dump/layout", test_layout);
    g_test_add_func("/yaml-dump/any-value-reads-back", test_any_value_reads_back);
    return g_test_run();
}
