#include "cli/api.h"
#include "cli/command.h"
#include "cli/output.h"

static bool run_create(Invocation *invocation, GError **error) {
    const Kind *kind =
        invocation->words->len == 2 ? kind_for_word(invocation_word(invocation, 0)) : NULL;
    if (!kind || kind->id != KIND_NAMESPACE)
        return usage_error(error, "create makes only namespaces; write `wherry create namespace "
                                  "NAME`, or `wherry apply -f FILE` for anything else");
    g_autoptr(Client) client = client_open(NULL, error);
    if (!client)
        return false;
    json_auto_t *namespace = object_new(KIND_NAMESPACE, NULL, NULL);
    json_put(namespace, "metadata.name", json_text(invocation_word(invocation, 1)));
    g_autofree char *route = route_for(kind, NULL, NULL);
    json_auto_t *created = client_call(client, "POST", route, namespace, error);
    if (created)
        printf("namespace/%s created\n", object_name(created));
    return created != NULL;
}

const Command CREATE_COMMAND = {
    .name = "create",
    .summary = "Create a namespace, which keeps one project's jobs apart",
    .usage = "create namespace NAME",
    .examples = "create namespace vision",
    .takes_words = true,
    .run = run_create,
};
