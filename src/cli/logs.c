#include "cli/follow.h"
#include "cli/lookup.h"
#include "model/run.h"

/* A misspelt replica or container would otherwise look like a job that says nothing. */
static bool check_filter(const json_t *attempts, const char *flag, const char *noun,
                         const char *wanted, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    EACH_ITEM(attempt, json_at(attempts, "items")) {
        const char *name = json_string_at(attempt, flag);
        if (!wanted || text_is(name, wanted))
            return true;
        if (name && !g_ptr_array_find_with_equal_func(known, name, g_str_equal, NULL))
            g_ptr_array_add(known, (char *)name);
    }
    if (!known->len)
        return true;
    g_ptr_array_add(known, NULL);
    g_autofree char *hint = hint_for_choice(wanted, (const char *const *)known->pdata);
    return error_set(error, WHERRY_ERROR_NOT_FOUND, "no %s \"%s\" has run%s", noun, wanted, hint);
}

static bool check_filters(Client *client, const json_t *object, const LogQuery *query,
                          GError **error) {
    /* While following, the one asked for may be yet to start. */
    if ((!query->replica && !query->container) ||
        (query->follow && !object_is_settled(object_kind(object)->id, object)))
        return true;
    json_auto_t *attempts = api_get_about(client, object, "attempts", error);
    return attempts &&
           check_filter(attempts, "replica", is_run(object) ? "step" : "replica", query->replica,
                        error) &&
           check_filter(attempts, "container", "container", query->container, error);
}

static bool run_logs(Invocation *invocation, GError **error) {
    LogQuery query = {.follow = flag_given(invocation, "follow"),
                      .timestamps = flag_given(invocation, "timestamps"),
                      .tail = -1,
                      .replica = flag_text(invocation, "step") ?: flag_text(invocation, "replica"),
                      .container = flag_text(invocation, "container")};
    if (!flag_number(invocation, "tail", -1, G_MAXINT32, &query.tail, error))
        return false;
    g_autoptr(Client) client = NULL;
    json_auto_t *object = lookup_one(invocation, &client, error);
    return object && lookup_check_runs(invocation, object, error) &&
           check_filters(client, object, &query, error) &&
           logs_print(client, object, &query, error);
}

const Command LOGS_COMMAND = {
    .name = "logs",
    .summary = "Print what a job, run or pod wrote, from every replica, step and attempt",
    .usage = "logs NAME [flags]",
    .details = "Ctrl-C only ends this command: the job carries on.",
    .examples = "logs -f mnist\n"
                "logs mnist --replica worker-1 --tail 20\n"
                "logs nightly --step 'train[3]'",
    .flags = (const Flag[]){{"follow", 'f', NULL, "go on until the job ends or is suspended"},
                            {"tail", 0, "N", "only the last N lines of each log"},
                            {"replica", 0, "REPLICA", "only this replica, such as worker-0"},
                            {"step", 0, "LABEL", "only this step of a run"},
                            {"container", 'c', "NAME", "only this container"},
                            {"timestamps", 0, NULL, "start each line with its time, in UTC"},
                            NAMESPACE_FLAG,
                            {0}},
    .takes_words = true,
    .run = run_logs,
};
