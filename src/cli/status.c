#include "base/quantity.h"
#include "cli/api.h"
#include "cli/command.h"
#include "cli/output.h"
#include "model/job.h"
#include "model/pod.h"

static char *describe_capacity(const json_t *nodes) {
    Resources sum = {0};
    EACH_ITEM(node, nodes) {
        sum = resources_add(sum, resources_from_json(json_at(node, "status.allocatable")), 1);
    }
    g_autofree char *memory = bytes_describe(sum.memory);
    return g_strdup_printf("%g CPU%s, %s of memory, %d GPU%s", (double)sum.cpu / 1000,
                           sum.cpu == 1000 ? "" : "s", memory, (int)sum.gpus,
                           text_plural(sum.gpus));
}

static char *describe_jobs(const json_t *jobs) {
    json_auto_t *counts = json_object();
    EACH_ITEM(job, jobs) {
        json_put(counts, job_state(job),
                 json_integer(json_integer_or(counts, job_state(job), 0) + 1));
    }
    GString *text = g_string_new(json_object_size(counts) ? "" : "none");
    EACH_FIELD(state, count, counts) {
        g_string_append_printf(text, "%s%" JSON_INTEGER_FORMAT " %s", text->len ? ", " : "",
                               json_integer_value(count), state);
    }
    return g_string_free(text, FALSE);
}

static bool print_status(Client *client, const json_t *status, GError **error) {
    const Selection unfinished = {
        .fields = "status.progress.state!=Succeeded,status.progress.state!=Failed"};
    json_auto_t *nodes = api_collect(client, &(Selection){kind_get(KIND_NODE)}, error);
    json_auto_t *jobs = nodes ? api_collect(client, &unfinished, error) : NULL;
    if (!jobs)
        return false;
    g_autofree char *age = duration_format(g_get_real_time() - time_at(status, "startTime"));
    g_autofree char *capacity = describe_capacity(nodes);
    g_autofree char *job_counts = describe_jobs(jobs);
    const char *limits = json_string_or(status, "memoryLimits", "");
    printf("Server:           version %s, pid %" JSON_INTEGER_FORMAT ", up for %s\n",
           json_string_or(status, "version", ""), json_integer_or(status, "pid", 0), age);
    printf("Home:             %s\n", json_string_or(status, "home", ""));
    printf("API:              %s and %s\n", json_string_or(status, "url", ""),
           json_string_or(status, "tlsUrl", ""));
    printf("Capacity:         %s\n", capacity);
    printf("Memory limits:    %s%s\n", limits, text_is(limits, "sampled") ? " (best effort)" : "");
    printf("Unfinished jobs:  %s\n", job_counts);
    return true;
}

static bool run_status(Invocation *invocation, GError **error) {
    if (!flag_check_choice(invocation, "output", CHOICES("json", "yaml"), error))
        return false;
    g_autoptr(Client) client = client_open(NULL, error);
    json_auto_t *status = client ? client_get(client, STATUS_ROUTE, error) : NULL;
    if (!status)
        return false;
    if (!flag_given(invocation, "output"))
        return print_status(client, status, error);
    print_value(status, flag_text(invocation, "output"));
    return true;
}

const Command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show the server, what it has to give, and what runs",
    .usage = "status [-o json|yaml]",
    .examples = "status\n"
                "status -o json",
    .flags =
        (const Flag[]){{"output", 'o', "FORMAT", "json or yaml, which include the API's token"},
                       {0}},
    .run = run_status,
};
