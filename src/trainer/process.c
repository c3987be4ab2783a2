#include "trainer/process.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"

bool process_prepare(const char *const *variables, GError **error) {
    for (; *variables; variables++) {
        const char *value = g_getenv(*variables);
        if (!value || !*value)
            return error_set(error, WHERRY_ERROR_INVALID,
                             "%s is not set; start elastic jobs with `wherry train`", *variables);
    }
    /* Each worker takes a descriptor, and past a file size limit a write should fail, not kill. */
    fd_raise_limit();
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

gint64 process_number(const char *variable) {
    return g_ascii_strtoll(g_getenv(variable), NULL, 10);
}

void process_say(const char *format, ...) {
    g_autoptr(GString) line = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);
    g_string_append_c(line, '\n');
    fd_write_all(STDOUT_FILENO, line->str, line->len);
}
