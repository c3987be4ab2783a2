#include <unistd.h>

#include "cli/output.h"
#include "cli/saved.h"

static bool list_environments(GError **error) {
    g_auto(GStrv) names = saved_names(SAVED_ENVIRONMENT);
    json_auto_t *environments = json_pack("{s:{}}", DEFAULT_ENVIRONMENT);
    for (char **name = names; *name; name++) {
        json_t *environment = saved_load(SAVED_ENVIRONMENT, *name, error);
        if (!environment)
            return false;
        json_object_set_new(environments, *name, environment);
    }
    g_autoptr(Columns) columns = columns_new("");
    columns_add_row(columns, CHOICES("NAME", "NAMESPACE", "SERVER"));
    EACH_FIELD(name, environment, environments) {
        columns_add_row(columns, CHOICES(name, json_string_or(environment, "namespace", "-"),
                                         json_string_or(environment, "server", "current context")));
    }
    columns_print(columns);
    return true;
}

static bool store_settings(const Invocation *invocation, const char *name, json_t *environment,
                           GError **error) {
    const char *server = flag_text(invocation, "server");
    const char *namespace = flag_text(invocation, "namespace");
    bool is_local = text_is(server, "local");
    g_autoptr(GError) failure = NULL;
    if (server && !is_local && !target_check_url(server, &failure))
        return usage_error(error, "--server: %s", failure->message);
    if (namespace && !saved_check_namespace(namespace, &failure))
        return usage_error(error, "--namespace: %s", failure->message);
    if (server)
        json_put(environment, "server", json_text(server));
    if (namespace)
        json_put(environment, "namespace", json_text(namespace));
    if (!saved_store(SAVED_ENVIRONMENT, name, environment, error))
        return false;
    g_autofree char *path = saved_path(SAVED_ENVIRONMENT, name);
    printf("wrote %s\n", path);
    return true;
}

static bool run_env(Invocation *invocation, GError **error) {
    const char *const *verbs = CHOICES("add", "list", "set", "rm");
    const char *verb = invocation->words->len ? invocation_word(invocation, 0) : "";
    if (!g_strv_contains(verbs, verb)) {
        g_autofree char *hint = hint_for_choice(verb, verbs);
        return usage_error(error, "env needs a verb%s", hint);
    }
    if (text_is(verb, "list"))
        return list_environments(error);
    if (invocation->words->len != 2)
        return usage_error(error, "env %s takes one name; write `wherry env %s ENV`", verb, verb);
    const char *name = invocation_word(invocation, 1);
    if (!saved_check_name(SAVED_ENVIRONMENT, name, error))
        return false;
    g_autofree char *path = saved_path(SAVED_ENVIRONMENT, name);
    if (text_is(verb, "rm")) {
        if (unlink(path) < 0)
            return error_set_errno(error, "cannot remove %s", path);
        printf("removed %s\n", path);
        return true;
    }
    bool is_new = text_is(verb, "add");
    if (is_new && saved_exists(SAVED_ENVIRONMENT, name))
        return error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                         "%s already exists; change it with `wherry env set %s`", path, name);
    if (!is_new && !flag_given(invocation, "server") && !flag_given(invocation, "namespace"))
        return usage_error(error, "env set has nothing to change; give --server or --namespace");
    json_auto_t *environment = is_new ? json_object() : saved_load(SAVED_ENVIRONMENT, name, error);
    return environment && store_settings(invocation, name, environment, error);
}

const Command ENV_COMMAND = {
    .name = "env",
    .summary = "Manage environments: the places that saved jobs are applied to",
    .usage = "env add|set ENV [flags]\n"
             "env list\n"
             "env rm ENV",
    .details =
        "Another server's token and certificate come from `wherry login`, or from WHERRY_TOKEN\n"
        "and WHERRY_CA_FILE. Neither is written to this folder.",
    .examples = "env add lab --namespace vision\n"
                "env set lab --server https://gpu-box:6443",
    .flags = (const Flag[]){{"server", 0, "URL", "another Wherry, or local (default: the context)"},
                            {"namespace", 'n', "NAME", "the namespace of all its components"},
                            {0}},
    .takes_words = true,
    .run = run_env,
};
