#include "cli/lookup.h"
#include "cli/output.h"
#include "model/job.h"

static bool run_scale(Invocation *invocation, GError **error) {
    const char *flag = flag_given(invocation, "replicas") ? "replicas" : "workers";
    gint64 workers = 0;
    if (!flag_given(invocation, flag))
        return usage_error(error, "scale needs --workers; write `wherry scale NAME --workers 4`");
    if (!flag_number(invocation, flag, 0, G_MAXINT32, &workers, error))
        return false;
    g_autoptr(Client) client = NULL;
    json_auto_t *job = lookup_one(invocation, &client, error);
    if (!job)
        return false;
    if (object_kind(job)->id != KIND_ELASTIC_JOB)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "%s is a %s, which is not elastic; only a job of `wherry train`, "
                         "`evaluate` or `predict` can be scaled",
                         object_name(job), object_kind(job)->name);
    if (job_is_finished(job))
        return error_set(error, WHERRY_ERROR_CONFLICT,
                         "%s has already finished (%s); there is nothing to scale",
                         object_name(job), job_state(job));
    json_auto_t *patch = json_object();
    json_put(patch, "spec.replicaSpecs.Worker.replicas", json_integer(workers));
    json_auto_t *scaled = api_patch(client, job, patch, error);
    g_autofree char *reference = object_reference(job);
    if (scaled)
        printf("%s scaled to %d worker%s%s\n", reference, (int)workers, text_plural(workers),
               json_is_true(job_policy(job, "suspend")) ? ", and is still suspended" : "");
    return scaled != NULL;
}

const Command SCALE_COMMAND = {
    .name = "scale",
    .summary = "Change how many workers an elastic job has",
    .usage = "scale NAME --workers N [flags]",
    .details = "The job goes on meanwhile. New workers start as room appears, and 0 pauses it.",
    .examples = "scale mnist --workers 4",
    .flags = (const Flag[]){{"workers", 0, "N", "how many"},
                            {"replicas", 0, "N"}, /* as kubectl calls it */
                            NAMESPACE_FLAG,
                            {0}},
    .takes_words = true,
    .run = run_scale,
};
