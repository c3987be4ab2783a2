#include "model/patch.h"
#include "support.h"

static json_t *try_patch(PatchType type, const char *object_text, const char *patch_text,
                         GError **error) {
    json_auto_t *object = yaml(object_text), *patch = yaml(patch_text);
    json_t *result = patch_apply(kind_get(KIND_POD), type, object, patch, error);
    assert_json(object, object_text);
    assert_json(patch, patch_text);
    return result;
}

static void assert_patched(PatchType type, const char *object, const char *patch,
                           const char *expected) {
    json_auto_t *result = try_patch(type, object, patch, NULL);
    assert_json(result, expected);
}

static void assert_refused(PatchType type, const char *patch, WherryError code) {
    g_autoptr(GError) error = NULL;
    g_assert_null(try_patch(type, "{a: [1], b: {c: 1}}", patch, &error));
    g_assert_error(error, WHERRY_ERROR, (int)code);
}

static void test_merge(void) {
    assert_patched(PATCH_MERGE, "{a: {b: 1, c: 1}, d: [1], e: 1}",
                   "{a: {b: null}, d: [2], e: {f: 1, g: null}}", "{a: {c: 1}, d: [2], e: {f: 1}}");
    assert_refused(PATCH_MERGE, "[]", WHERRY_ERROR_BAD_REQUEST);
}

static void test_json_operations(void) {
    static const char *const CASES[][2] = {
        {"[{op: add, path: /a/0, value: 0}, {op: add, path: /a/-, value: 3}]",
         "{a: [0, 1, 2, 3], b/~: 1}"},
        {"[{op: remove, path: /b~1~0}]", "{a: [1, 2]}"},
        {"[{op: replace, path: /a/1, value: null}]", "{a: [1, null], b/~: 1}"},
        {"[{op: move, from: /a/0, path: /a/1}]", "{a: [2, 1], b/~: 1}"},
        {"[{op: copy, from: /a, path: /c}, {op: remove, path: /c/0}]",
         "{a: [1, 2], b/~: 1, c: [2]}"},
        {"[{op: test, path: /a, value: [1, 2]}, {op: replace, path: '', value: {}}]", "{}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_patched(PATCH_JSON, "{a: [1, 2], b/~: 1}", CASES[i][0], CASES[i][1]);
}

static void test_json_refusals(void) {
    assert_refused(PATCH_JSON, "{a: 1}", WHERRY_ERROR_BAD_REQUEST);
    assert_refused(PATCH_JSON, "[{op: add, path: a, value: 1}]", WHERRY_ERROR_BAD_REQUEST);
    assert_refused(PATCH_JSON, "[{op: add, path: /x/y, value: 1}]", WHERRY_ERROR_INVALID);
    assert_refused(PATCH_JSON, "[{op: add, path: /a/2, value: 1}]", WHERRY_ERROR_INVALID);
    assert_refused(PATCH_JSON, "[{op: replace, path: /x, value: 1}]", WHERRY_ERROR_INVALID);
    assert_refused(PATCH_JSON, "[{op: move, from: /b, path: /b/c}]", WHERRY_ERROR_INVALID);
    assert_refused(PATCH_JSON, "[{op: test, path: /b/c, value: 2}]", WHERRY_ERROR_INVALID);
    assert_refused(PATCH_JSON, "[{op: remove, path: ''}]", WHERRY_ERROR_INVALID);
}

static void test_json_copies_are_limited(void) {
    g_autoptr(GString) patch = g_string_new(NULL);
    for (int i = 0; i < 120; i++)
        g_string_append(patch, "- {op: copy, from: /b, path: /b/c}\n");
    assert_refused(PATCH_JSON, patch->str, WHERRY_ERROR_TOO_LARGE);
}

static void test_strategic(void) {
    static const char *const CASES[][2] = {
        {"containers: [{name: b, image: i}, {name: c}]",
         "containers: [{name: a, args: [x]}, {name: b, image: i}, {name: c}]"},
        {"containers: [{name: a, args: [z]}]", "containers: [{name: a, args: [z]}, {name: b}]"},
        {"containers: [{name: a, $patch: delete}]", "containers: [{name: b}]"},
        {"containers: [{name: c}, {$patch: replace}]", "containers: [{name: c}]"},
        {"containers: [{name: a, $retainKeys: [name]}]", "containers: [{name: a}, {name: b}]"},
        {"$setElementOrder/containers: [{name: b}, {name: a}]",
         "containers: [{name: b}, {name: a, args: [x]}]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *patch = g_strdup_printf("spec: {%s}", CASES[i][0]);
        g_autofree char *expected = g_strdup_printf("spec: {%s}", CASES[i][1]);
        assert_patched(PATCH_STRATEGIC, "spec: {containers: [{name: a, args: [x]}, {name: b}]}",
                       patch, expected);
    }
    assert_patched(PATCH_STRATEGIC, "metadata: {finalizers: [a, b]}",
                   "metadata: {finalizers: [b, c], $deleteFromPrimitiveList/finalizers: [a]}",
                   "metadata: {finalizers: [b, c]}");
    assert_refused(PATCH_STRATEGIC, "spec: {containers: [{image: i}]}", WHERRY_ERROR_BAD_REQUEST);
}

static void test_three_way_spares_what_others_set(void) {
    json_auto_t *last = yaml("{labels: {mine: a}, spec: {old: 1, same: 1}, gone: {a: 1}}");
    json_auto_t *live =
        yaml("{labels: {mine: a, theirs: b}, spec: {old: 1, same: 1, id: x}, gone: {a: 1}}");
    json_auto_t *wanted = yaml("{spec: {same: 1, new: 1}}");
    json_auto_t *patch = patch_three_way(last, wanted, live);
    assert_json(patch, "{labels: {mine: null}, spec: {old: null, new: 1}, gone: null}");
}

static void test_three_way_reaches_what_is_wanted(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        json_auto_t *live = random_object(random, 3, false);
        json_auto_t *wanted = random_object(random, 3, false);
        json_auto_t *patch = patch_three_way(live, wanted, live);
        for (PatchType type = PATCH_MERGE; type <= PATCH_STRATEGIC; type++) {
            json_auto_t *result = patch_apply(kind_get(KIND_POD), type, live, patch, NULL);
            g_assert_true(json_equal(result, wanted));
        }
        json_auto_t *repeated = patch_three_way(wanted, wanted, wanted);
        g_assert_cmpuint(json_object_size(repeated), ==, 0);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/patch/merge", test_merge);
    g_test_add_func("/patch/json-operations", test_json_operations);
    g_test_add_func("/patch/json-refusals", test_json_refusals);
    g_test_add_func("/patch/json-copies-are-limited", test_json_copies_are_limited);
    g_test_add_func("/patch/strategic", test_strategic);
    g_test_add_func("/patch/three-way-spares-what-others-set",
                    test_three_way_spares_what_others_set);
    g_test_add_func("/patch/three-way-reaches-what-is-wanted",
                    test_three_way_reaches_what_is_wanted);
    return g_test_run();
}
