/* Joins the target that FUZZED names to libFuzzer. */
#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size) {
    fuzz_run(FUZZED, data, size);
    return 0;
}

/* GLib's own allocators keep no frame pointer, so the report of a leak would stop at them, short
 * of the caller. */

static gpointer checked(gpointer memory) {
    if (!memory)
        abort();
    return memory;
}

gpointer g_malloc_n(gsize count, gsize size) {
    return count && size ? checked(reallocarray(NULL, count, size)) : NULL;
}

gpointer g_malloc0_n(gsize count, gsize size) {
    return count && size ? checked(calloc(count, size)) : NULL;
}

gpointer g_malloc(gsize size) {
    return g_malloc_n(1, size);
}

gpointer g_malloc0(gsize size) {
    return g_malloc0_n(1, size);
}
