#include "model/selector.h"
#include "support.h"

typedef struct {
    const char *labels, *fields;
    bool matches;
} Case;

static void test_matching(void) {
    static const Case CASES[] = {
        {NULL, NULL, true},
        {" ", "", true},
        {"app=a", NULL, true},
        {"app == a", NULL, true},
        {"app=b", NULL, false},
        {"app!=a", NULL, false},
        {"other!=a", NULL, true},
        {"app in (b, a),x.io/rank", NULL, true},
        {"app notin (a)", NULL, false},
        {"!app", NULL, false},
        {"!other", NULL, true},
        {"empty=", NULL, true},
        {"other=", NULL, false},
        {"x.io/rank>2", NULL, true},
        {"x.io/rank<3", NULL, false},
        {NULL, "metadata.name=p", true},
        {NULL, "status.phase!=Running", false},
        {NULL, "spec.nodeName=", true},
        {NULL, "status.count=4", true},
        {NULL, "status.note=a\\,b", true},
        {"app=a", "metadata.name=q", false},
    };
    json_auto_t *object = yaml("{metadata: {name: p, labels: {app: a, x.io/rank: '3', empty: ''}}, "
                               "status: {phase: Running, count: 4, note: 'a,b'}}");
    g_autofree char *text = json_compact(object);
    for (const Case *each = CASES; each < CASES + G_N_ELEMENTS(CASES); each++) {
        g_autoptr(Selector) selector = selector_parse(each->labels, each->fields, NULL);
        g_assert_nonnull(selector);
        g_assert_cmpint(selector_matches(selector, object), ==, each->matches);
        if (each->matches && selector_needle(selector))
            assert_contains(text, selector_needle(selector));
    }
}

static void test_refusals(void) {
    static const Case CASES[] = {{"=a"},   {"a=b,"}, {"a in b"},  {"a in (b"}, {"a b"},
                                 {"!a=b"}, {"a>b"},  {NULL, "a"}, {NULL, "=a"}};
    for (const Case *each = CASES; each < CASES + G_N_ELEMENTS(CASES); each++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(selector_parse(each->labels, each->fields, &error));
        g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_BAD_REQUEST);
    }
}

static void test_shortcuts(void) {
    g_autoptr(Selector) exact = selector_parse("app=a", "metadata.name=p", NULL);
    g_assert_cmpstr(selector_name(exact), ==, "p");
    g_assert_cmpstr(selector_needle(exact), ==, "\"app\":\"a\"");
    g_autoptr(Selector) loose = selector_parse("app in (a,b)", "metadata.name!=p", NULL);
    g_assert_null(selector_name(loose));
    g_assert_null(selector_needle(loose));
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/selector/matching", test_matching);
    g_test_add_func("/selector/refusals", test_refusals);
    g_test_add_func("/selector/shortcuts", test_shortcuts);
    return g_test_run();
}
