#include "cli/own_python.h"

#include <gio/gio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/python_package.h"

#define PYTHON "python3"

static char **make_environment(const char *module, GError **error) {
    g_autofree char *python = g_find_program_in_path(PYTHON);
    if (!python) {
        error_set(error, WHERRY_ERROR_NOT_FOUND,
                  "%s needs " PYTHON
                  ", which is not in PATH; install it, or activate its environment",
                  module);
        return NULL;
    }
    g_autofree char *folder = python_package_folder(error);
    const char *theirs = g_getenv("PYTHONPATH");
    g_autofree char *path = g_strjoin(":", folder, theirs && *theirs ? theirs : NULL, NULL);
    return folder ? g_environ_setenv(g_get_environ(), "PYTHONPATH", path, TRUE) : NULL;
}

void own_python_become(const char *module, const char *const *arguments, GError **error) {
    g_auto(GStrv) environment = make_environment(module, error);
    if (!environment)
        return;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, PYTHON, "-m", module, NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    execvpe(PYTHON, argv, environment);
    error_set_errno(error, "cannot run " PYTHON);
}

json_t *own_python_ask(const char *module, const json_t *question, GError **error) {
    g_auto(GStrv) environment = make_environment(module, error);
    if (!environment)
        return NULL;
    g_autoptr(GSubprocessLauncher) launcher =
        g_subprocess_launcher_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE);
    g_subprocess_launcher_set_environ(launcher, environment);
    g_autoptr(GSubprocess) python =
        g_subprocess_launcher_spawn(launcher, error, PYTHON, "-m", module, NULL);
    g_autofree char *asked = json_compact(question);
    g_autofree char *printed = NULL;
    if (!python || !g_subprocess_communicate_utf8(python, asked, NULL, &printed, NULL, error))
        return NULL;
    /* What starts Python may have printed lines of its own first. */
    const char *newline = strrchr(g_strchomp(printed), '\n');
    const char *last_line = newline ? newline + 1 : printed;
    json_auto_t *answer = json_parse(last_line, strlen(last_line), NULL);
    if (!json_is_object(answer))
        error_set(error, WHERRY_ERROR_INTERNAL,
                  "%s gave no answer; see that " PYTHON " works, and is 3.9 or later", module);
    else if (json_at(answer, "error"))
        error_set(error, WHERRY_ERROR_INVALID, "%s", json_string_or(answer, "error", ""));
    else
        return json_incref(answer);
    return NULL;
}
