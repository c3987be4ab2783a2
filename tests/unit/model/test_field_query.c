#include "base/error.h"
#include "model/field_query.h"

static json_t *job_new(void) {
    return json_loads(
        "{\"metadata\": {\"name\": \"a\", \"labels\": {\"x.io/y\": \"z\"}}, \"status\": {"
        "\"succeeded\": 2, \"ready\": true, \"conditions\": ["
        "{\"type\": \"Running\", \"status\": \"False\"}, {\"type\": \"Done\", \"status\": \"True\"}"
        "]}}",
        0, NULL);
}

static void test_conditions(void) {
    static const struct {
        const char *text;
        guint terms, holding;
    } CASES[] = {
        {"", 0, 0},
        {"status.succeeded > 1,status.succeeded>2, status.succeeded <= 2", 3, 2},
        {"status.failed > 0, status.failed < 1, status.failed == 0", 3, 0},
        {"status.failed != 0, !status.failed, status.ready, status.ready = true", 4, 4},
        {"metadata.name in (b, a), metadata.name notin (a), metadata.name == 'a,b'", 3, 1},
        {"metadata.labels.x\\.io/y == z", 1, 1},
        {"status.conditions.1.type == Done, status.conditions.# == 2", 2, 2},
        {"status.conditions.#.type == Done", 1, 1},
        {"status.conditions.#(type==\"Done\").status == True", 1, 1},
        {"status.conditions.#(type==\"Running\").status == True", 1, 0},
        {"status.conditions.#[type!=\"x\"]#.status == True", 1, 1},
    };
    json_auto_t *job = job_new();
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Tally tally;
        g_test_message("%s", CASES[i].text);
        g_assert_true(condition_tally(CASES[i].text, job, &tally, NULL));
        g_assert_cmpuint(tally.terms, ==, CASES[i].terms);
        g_assert_cmpuint(tally.holding, ==, CASES[i].holding);
    }
}

static void test_jsonpath(void) {
    static const char *const CASES[][2] = {
        {"{.metadata.name}", "a"},
        {"n={$.status.succeeded}{\"\\n\"}", "n=2\n"},
        {"{.status.absent.too}", ""},
        {"{.metadata.labels}", "{\"x.io/y\":\"z\"}"},
        {"{.metadata.labels['x.io/y']}", "z"},
        {"{.status.conditions[*].type}", "Running Done"},
        {"{.status.conditions[-1].type} {.status.conditions[-1:].type}", "Done Done"},
        {"{.status.conditions[-9].type}{.status.conditions[9]}", ""},
        {"{.status.conditions[?(@.status==\"False\")].type}", "Running"},
    };
    json_auto_t *job = job_new();
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *printed = jsonpath_print(CASES[i][0], job, NULL);
        g_assert_cmpstr(printed, ==, CASES[i][1]);
    }
    g_autofree char *whole = jsonpath_print("{}", job, NULL);
    g_autofree char *expected = json_compact(job);
    g_assert_cmpstr(whole, ==, expected);
}

static void test_faults_need_no_object(void) {
    static const char *const CONDITIONS[] = {"a > b",  "a ~ 1",  "a == 1 || b == 2", "a.#(b",
                                             "a,,b",   "a in b", "a.#(b ~ 1).c",     "a === 1",
                                             "a == '", "!a = 1"};
    static const char *const PATHS[] = {".a", "{.a", "{..a}", "{range .a[*]}{end}", "{.a[x]}"};
    for (size_t i = 0; i < G_N_ELEMENTS(CONDITIONS); i++) {
        Tally tally;
        g_autoptr(GError) error = NULL;
        g_assert_false(condition_tally(CONDITIONS[i], NULL, &tally, &error));
        g_assert_nonnull(strstr(error->message, CONDITIONS[i]));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(PATHS); i++)
        g_assert_null(jsonpath_print(PATHS[i], NULL, NULL));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(g_malloc, g_free);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/field-query/conditions", test_conditions);
    g_test_add_func("/field-query/jsonpath", test_jsonpath);
    g_test_add_func("/field-query/faults-need-no-object", test_faults_need_no_object);
    return g_test_run();
}
