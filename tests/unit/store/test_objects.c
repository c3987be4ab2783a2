#include "base/limits.h"
#include "model/object.h"
#include "scratch.h"

static void put(Scratch *scratch, KindId kind, const char *name, const char *text) {
    json_auto_t *object = object_new(kind, "default", name);
    json_put(object, "spec.text", json_string(text));
    g_assert_true(objects_put(scratch->objects, kind, object, NULL));
}

static void remove_pod(Scratch *scratch, const char *name) {
    json_auto_t *stored = objects_get(scratch->objects, KIND_POD, "default", name);
    json_auto_t *pod = json_copy(stored);
    g_assert_true(objects_remove(scratch->objects, KIND_POD, pod, NULL));
}

static void assert_pod(Scratch *scratch, const char *name, const char *text) {
    json_auto_t *pod = objects_get(scratch->objects, KIND_POD, "default", name);
    g_assert_cmpstr(json_string_at(pod, "spec.text"), ==, text);
}

static void note_change(const StoreChange *change, void *heard) {
    json_array_append_new(
        heard, json_textf("%s %s to %s at %s", object_name(change->after),
                          json_string_or(change->before, "spec.text", "nothing"),
                          change->removed ? "nothing" : json_string_at(change->after, "spec.text"),
                          object_version(change->after)));
}

static void test_watchers_hear_after_the_commit(void) {
    json_auto_t *heard = json_array();
    g_auto(Scratch) scratch = scratch_new();
    Changes *changes = objects_changes(scratch.objects);
    changes_listen(changes, note_change, heard);
    put(&scratch, KIND_POD, "a", "one");
    put(&scratch, KIND_POD, "a", "two");
    assert_pod(&scratch, "a", "two");
    remove_pod(&scratch, "a");
    assert_json(heard, "[]");
    g_assert_cmpint(changes_revision(changes), ==, 0);
    g_assert_true(scratch_commit(&scratch));
    assert_json(heard, "[a nothing to one at 1, a one to two at 2, a two to nothing at 3]");
    g_assert_cmpint(changes_revision(changes), ==, 3);
}

static void test_what_is_undone_is_neither_told_nor_cached(void) {
    json_auto_t *heard = json_array();
    g_auto(Scratch) scratch = scratch_new();
    put(&scratch, KIND_POD, "changed", "old");
    put(&scratch, KIND_POD, "removed", "old");
    g_assert_true(scratch_commit(&scratch));
    changes_listen(objects_changes(scratch.objects), note_change, heard);
    put(&scratch, KIND_POD, "changed", "new");
    put(&scratch, KIND_POD, "added", "new");
    remove_pod(&scratch, "removed");
    scratch_fail_a_write(&scratch);
    g_assert_false(scratch_commit(&scratch));
    assert_json(heard, "[]");
    assert_pod(&scratch, "changed", "old");
    assert_pod(&scratch, "removed", "old");
    assert_pod(&scratch, "added", NULL);
    g_assert_cmpint(objects_revision(scratch.objects), ==, 2);
}

static void test_an_oversized_object_fails_alone(void) {
    g_auto(Scratch) scratch = scratch_new();
    put(&scratch, KIND_POD, "small", "kept");
    g_autofree char *text = g_strnfill(2 * limits.object_bytes, 'x');
    json_auto_t *pod = object_new(KIND_POD, "default", "large");
    json_put(pod, "spec.text", json_string(text));
    g_autoptr(GError) error = NULL;
    g_assert_false(objects_put(scratch.objects, KIND_POD, pod, &error));
    g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_TOO_LARGE);
    g_assert_true(scratch_commit(&scratch));
    assert_pod(&scratch, "small", "kept");
    assert_pod(&scratch, "large", NULL);
}

static void test_reopening(void) {
    g_auto(Scratch) scratch = scratch_new();
    put(&scratch, KIND_POD, "a", "kept");
    put(&scratch, KIND_POD, "b", "gone");
    remove_pod(&scratch, "b");
    g_assert_true(scratch_commit(&scratch));
    scratch_close(&scratch);
    scratch_open(&scratch);
    assert_pod(&scratch, "a", "kept");
    assert_pod(&scratch, "b", NULL);
    g_assert_cmpint(objects_revision(scratch.objects), ==, 3);
    g_assert_true(changes_reach_back_to(objects_changes(scratch.objects), KIND_POD, 3));
    g_assert_false(changes_reach_back_to(objects_changes(scratch.objects), KIND_POD, 2));
}

static void test_a_watch_resumes_with_its_own_kind(void) {
    g_auto(Scratch) scratch = scratch_new();
    put(&scratch, KIND_POD, "a", "one");
    put(&scratch, KIND_SECRET, "other", "one");
    put(&scratch, KIND_POD, "a", "two");
    remove_pod(&scratch, "a");
    g_assert_true(scratch_commit(&scratch));
    json_auto_t *heard = json_array();
    StoreChange change;
    gint64 revision = 1;
    while (changes_next(objects_changes(scratch.objects), KIND_POD, revision, &change)) {
        note_change(&change, heard);
        revision = change.revision;
        store_change_clear(&change);
    }
    assert_json(heard, "[a one to two at 3, a two to nothing at 4]");
}

static void test_old_changes_expire(void) {
    g_auto(Scratch) scratch = scratch_new();
    g_autofree char *text = g_strnfill(800000, 'x');
    for (int write = 0; write < 4; write++)
        put(&scratch, KIND_POD, "a", text);
    g_assert_true(scratch_commit(&scratch));
    const Changes *changes = objects_changes(scratch.objects);
    g_assert_false(changes_reach_back_to(changes, KIND_POD, 1));
    g_assert_true(changes_reach_back_to(changes, KIND_POD, 2));
    g_assert_true(changes_reach_back_to(changes, KIND_SECRET, 0));
}

static void assert_listed(Scratch *scratch, ObjectFilter filter, const char *expected) {
    json_auto_t *found = objects_list(scratch->objects, KIND_POD, &filter);
    json_auto_t *names = json_array();
    EACH_ITEM(pod, found) {
        json_array_append(names, json_at(pod, "metadata.name"));
    }
    assert_json(names, expected);
}

static void test_lists(void) {
    g_auto(Scratch) scratch = scratch_new();
    json_auto_t *pods = yaml("- metadata: {namespace: two, name: a, ownerReferences: [{uid: u}]}\n"
                             "- metadata: {namespace: one, name: c, ownerReferences: [{uid: u}]}\n"
                             "  status: {phase: Succeeded}\n"
                             "- metadata: {namespace: one, name: b, labels: {team: red}}\n");
    EACH_ITEM(pod, pods) {
        g_assert_true(objects_put(scratch.objects, KIND_POD, pod, NULL));
    }
    g_assert_true(scratch_commit(&scratch));
    g_autoptr(Selector) red = selector_parse("team=red", NULL, NULL);
    assert_listed(&scratch, (ObjectFilter){0}, "[b, c, a]");
    assert_listed(&scratch, (ObjectFilter){.namespace = "one"}, "[b, c]");
    assert_listed(&scratch, (ObjectFilter){.owner_uid = "u"}, "[c, a]");
    assert_listed(&scratch, (ObjectFilter){.owner_uid = "u", .unsettled = true}, "[a]");
    assert_listed(&scratch, (ObjectFilter){.namespace = "one", .unsettled = true}, "[b]");
    assert_listed(&scratch, (ObjectFilter){.selector = red}, "[b]");
    assert_listed(&scratch, (ObjectFilter){.after_namespace = "one", .after_name = "b", .limit = 1},
                  "[c]");
    g_assert_true(objects_any_owned_by(scratch.objects, "u"));
    g_assert_false(objects_any_owned_by(scratch.objects, "nobody"));
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/objects/watchers-hear-after-the-commit", test_watchers_hear_after_the_commit);
    g_test_add_func("/objects/what-is-undone-is-neither-told-nor-cached",
                    test_what_is_undone_is_neither_told_nor_cached);
    g_test_add_func("/objects/an-oversized-object-fails-alone",
                    test_an_oversized_object_fails_alone);
    g_test_add_func("/objects/reopening", test_reopening);
    g_test_add_func("/objects/a-watch-resumes-with-its-own-kind",
                    test_a_watch_resumes_with_its_own_kind);
    g_test_add_func("/objects/old-changes-expire", test_old_changes_expire);
    g_test_add_func("/objects/lists", test_lists);
    return g_test_run();
}
