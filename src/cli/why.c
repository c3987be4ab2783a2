#include "cli/lookup.h"
#include "cli/output.h"

static bool run_why(Invocation *invocation, GError **error) {
    if (!flag_check_choice(invocation, "output", CHOICES("json", "yaml"), error))
        return false;
    g_autoptr(Client) client = NULL;
    json_auto_t *object = lookup_one(invocation, &client, error);
    if (!object || !lookup_check_runs(invocation, object, error))
        return false;
    json_auto_t *why = api_get_about(client, object, "why", error);
    if (!why)
        return false;
    g_autofree char *heading = g_strconcat(json_string_at(why, "state"), ":", NULL);
    if (flag_given(invocation, "output"))
        print_value(why, flag_text(invocation, "output"));
    else
        print_why(stdout, heading, why);
    return true;
}

const Command WHY_COMMAND = {
    .name = "why",
    .summary = "Say why a job or run failed or has to wait, and how to fix it",
    .usage = "why NAME [flags]",
    .examples = "why mnist",
    .flags = (const Flag[]){{"output", 'o', "FORMAT", "json or yaml"}, NAMESPACE_FLAG, {0}},
    .takes_words = true,
    .run = run_why,
};
