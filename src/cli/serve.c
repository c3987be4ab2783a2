#include <fcntl.h>

#include "base/files.h"
#include "cli/command.h"
#include "cli/local_server.h"

static bool run_serve(Invocation *invocation, GError **error) {
    gint64 ready_fd = -1;
    if (!flag_number(invocation, "ready-fd", 3, G_MAXINT, &ready_fd, error))
        return false;
    if (ready_fd >= 0 && fcntl((int)ready_fd, F_SETFD, FD_CLOEXEC) < 0)
        return usage_error(error, "--ready-fd is not an open descriptor; leave it out");
    if (invocation->serve(&(ServeOptions){.ready_fd = (int)ready_fd}, error))
        return true;
    if (ready_fd < 0 || !error_is(*error, WHERRY_ERROR_ALREADY_EXISTS))
        return false;
    /* Several commands started a server at once, and another's won. */
    fd_write_all((int)ready_fd, SERVER_LOCK_IS_HELD, sizeof SERVER_LOCK_IS_HELD - 1);
    g_clear_error(error);
    return true;
}

const Command SERVE_COMMAND = {
    .name = "serve",
    .summary = "Run the server in the foreground",
    .usage = "serve",
    .details =
        "Other commands start a server when they need one, so this is for a service manager\n"
        "or for watching its messages. WHERRY_HOME holds its state and config.yaml.",
    .examples = "serve",
    .flags = (const Flag[]){{"ready-fd", 0, "FD"}, {0}},
    .run = run_serve,
};
