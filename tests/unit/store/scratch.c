#include "scratch.h"

#include "base/files.h"

Scratch scratch_new(void) {
    Scratch scratch = {.folder = g_dir_make_tmp("wherry-store-XXXXXX", NULL)};
    scratch.path = g_build_filename(scratch.folder, "store.db", NULL);
    scratch_open(&scratch);
    return scratch;
}

void scratch_open(Scratch *scratch) {
    g_autoptr(GError) error = NULL;
    scratch->database = database_open(scratch->path, &error);
    g_assert_no_error(error);
    scratch->objects = objects_new(scratch->database);
}

void scratch_close(Scratch *scratch) {
    g_clear_pointer(&scratch->objects, objects_free);
    g_clear_pointer(&scratch->database, database_close);
}

void scratch_clear(Scratch *scratch) {
    scratch_close(scratch);
    tree_remove(scratch->folder);
    g_free(scratch->folder);
    g_free(scratch->path);
}

typedef enum { PENDING, COMMITTED, UNDONE } Fate;

static void note_fate(const GError *error, void *fate) {
    *(Fate *)fate = error ? UNDONE : COMMITTED;
}

bool scratch_commit(Scratch *scratch) {
    Fate fate = PENDING;
    database_after_commit(scratch->database, note_fate, &fate);
    while (fate == PENDING)
        g_main_context_iteration(NULL, TRUE);
    return fate == COMMITTED;
}

void scratch_fail_a_write(Scratch *scratch) {
    g_autoptr(GError) error = NULL;
    g_assert_false(
        database_write(scratch->database, &error, "INSERT INTO revision VALUES (NULL)", ""));
    g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_UNAVAILABLE);
}
