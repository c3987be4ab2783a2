#include "base/crash.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void crash_point(const char *name) {
    static int passes;
    const char *wanted = g_getenv("WHERRY_CRASH");
    if (!wanted || !g_str_has_prefix(wanted, name) || wanted[strlen(name)] != ':' ||
        g_atomic_int_add(&passes, 1) + 1 != g_ascii_strtoll(wanted + strlen(name) + 1, NULL, 10))
        return;
    dprintf(STDERR_FILENO, "crash point %s\n", name);
    raise(SIGKILL);
}
