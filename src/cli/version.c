#include "cli/client.h"
#include "cli/command.h"
#include "cli/local_server.h"
#include "cli/output.h"

static bool run_version(Invocation *invocation, GError **error) {
    puts("wherry " WHERRY_VERSION);
    /* Opening a client warns of a running server whose version is another. */
    g_autoptr(Client) client = local_server_answers() ? client_open(NULL, NULL) : NULL;
    return true;
}

const Command VERSION_COMMAND = {
    .name = "version",
    .summary = "Print the version",
    .usage = "version",
    .examples = "version",
    .run = run_version,
};
