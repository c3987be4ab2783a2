#include <string.h>

#include "cli/client.h"
#include "cli/command.h"
#include "cli/output.h"

#define ENTRY_NAME "wherry"

static bool run_kubeconfig(Invocation *invocation, GError **error) {
    g_autoptr(Client) client = client_open(NULL, error);
    json_auto_t *status = client ? client_get(client, STATUS_ROUTE, error) : NULL;
    if (!status)
        return false;
    const char *certificate = json_string_at(status, "certificate");
    if (!certificate || !json_string_at(status, "tlsUrl"))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "the server does not listen for TLS; see server.log in %s",
                         json_string_or(status, "home", "its home"));
    g_autofree char *authority = g_base64_encode((const guchar *)certificate, strlen(certificate));
    json_auto_t *config = json_pack("{s:s, s:s, s:s}", "apiVersion", "v1", "kind", "Config",
                                    "current-context", ENTRY_NAME);
    json_put(config, "clusters",
             json_pack("[{s:s, s:{s:O, s:s}}]", "name", ENTRY_NAME, "cluster", "server",
                       json_at(status, "tlsUrl"), "certificate-authority-data", authority));
    json_put(config, "users",
             json_pack("[{s:s, s:{s:O}}]", "name", ENTRY_NAME, "user", "token",
                       json_at(status, "token")));
    json_put(config, "contexts",
             json_pack("[{s:s, s:{s:s, s:s, s:o}}]", "name", ENTRY_NAME, "context", "cluster",
                       ENTRY_NAME, "user", ENTRY_NAME, "namespace",
                       json_text(invocation_namespace(invocation))));
    print_value(config, "yaml");
    return true;
}

const Command KUBECONFIG_COMMAND = {
    .name = "kubeconfig",
    .summary = "Print a kubeconfig for kubectl and the Kubeflow SDKs",
    .usage = "kubeconfig [-n NAME]",
    .details =
        "It holds the API's token, and whoever has that can run code as you: keep it private.",
    .examples = "kubeconfig | install -m 600 /dev/stdin wherry.kubeconfig",
    .flags = (const Flag[]){NAMESPACE_FLAG, {0}},
    .run = run_kubeconfig,
};
