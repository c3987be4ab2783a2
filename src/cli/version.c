#include "cli/client.h"
#include "cli/command.h"
#include "cli/contexts.h"
#include "cli/local_server.h"
#include "cli/output.h"

static bool run_version(Invocation *invocation, GError **error) {
    puts("wherry " WHERRY_VERSION);
    g_auto(Target) target = {0};
    g_autoptr(GError) failure = NULL;
    bool has_server = context_target(&target, &failure) && (target.url || local_server_answers());
    /* Opening a client warns of a running server whose version is another. */
    g_autoptr(Client) client = has_server ? client_open(&target, &failure) : NULL;
    if (failure)
        say_warning("%s", failure->message);
    return true;
}

const Command VERSION_COMMAND = {
    .name = "version",
    .summary = "Print the version",
    .usage = "version",
    .examples = "version",
    .run = run_version,
};
