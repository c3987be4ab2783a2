#include "cli/follow.h"
#include "cli/lookup.h"
#include "cli/output.h"
#include "cli/pipeline_submission.h"
#include "cli/watch.h"
#include "model/job.h"
#include "model/run.h"

static bool start_run(Invocation *invocation, GError **error) {
    g_autoptr(Client) client = NULL;
    json_auto_t *wanted = object_new(KIND_RUN, invocation_namespace(invocation), NULL);
    json_auto_t *run = pipeline_submit(invocation, wanted, &client, error);
    if (!run || flag_given(invocation, "dry-run"))
        return run != NULL;
    if (flag_given(invocation, "detach")) {
        puts(object_name(run));
        return true;
    }
    say("run %s: the pipeline %s", object_name(run), invocation_word(invocation, 0));
    return job_attach(invocation, client, run, NULL, error);
}

static json_t *find_run(const Invocation *invocation, Client **client, GError **error) {
    if (invocation->words->len != 1) {
        usage_error(error, "%s takes the name of one run; `wherry get runs` lists them",
                    invocation->command->name);
        return NULL;
    }
    *client = client_open(NULL, error);
    return *client ? lookup_run(*client, invocation_namespace(invocation),
                                invocation_word(invocation, 0), error)
                   : NULL;
}

static bool has_begun_again(const json_t *run, bool is_gone, void *unused) {
    return !run_awaits_retry(run);
}

static bool retry_run(Invocation *invocation, GError **error) {
    g_autoptr(Client) client = NULL;
    json_auto_t *run = find_run(invocation, &client, error);
    json_auto_t *patch = run ? run_retry_patch(run, error) : NULL;
    if (!patch)
        return false;
    bool is_attached = !flag_given(invocation, "detach");
    json_auto_t *earlier = is_attached ? api_get_about(client, run, "attempts", error) : NULL;
    if (is_attached && !earlier)
        return false;
    json_auto_t *retried = api_patch(client, run, patch, error);
    json_auto_t *runs = json_pack("[O*]", retried);
    if (!retried || !await_objects(client, runs, has_begun_again, NULL, NO_TIMEOUT, error))
        return false;
    g_autofree char *reference = object_reference(run);
    if (!is_attached) {
        printf("%s retried\n", reference);
        return true;
    }
    interrupts_catch();
    say("%s retried", reference);
    return job_attach(invocation, client, retried, &(Past){.attempts = earlier}, error);
}

static bool report_when_finished(const json_t *run, bool is_gone, void *unused) {
    if (!is_gone && !run_is_finished(run))
        return false;
    g_autofree char *reference = object_reference(run);
    printf("%s %s\n", reference,
           is_gone ? "was deleted"
           : json_is_at(run, "status.progress.reason", REASON_TERMINATED)
               ? "terminated"
               : "finished before it could be terminated");
    return true;
}

static bool terminate_run(Invocation *invocation, GError **error) {
    g_autoptr(Client) client = NULL;
    json_auto_t *run = find_run(invocation, &client, error);
    json_auto_t *patch = run ? run_terminate_patch(run, error) : NULL;
    json_auto_t *stopping = patch ? api_patch(client, run, patch, error) : NULL;
    json_auto_t *runs = json_pack("[O*]", stopping);
    return stopping && await_objects(client, runs, report_when_finished, NULL, NO_TIMEOUT, error);
}

static const Command RUN_VERB = {
    .name = "pipeline run",
    .summary = "Run a compiled pipeline, and follow its steps",
    .usage = "pipeline run FILE|UPLOADED [flags]",
    .details =
        "FILE is what kfp 2 or kfp 1 compiled: .yaml, .zip or .tar.gz. A parameter's value is\n"
        "text for a string, and otherwise JSON. Ctrl-C suspends the run, and `wherry resume`\n"
        "carries on; closing the terminal leaves it running.",
    .examples = "pipeline run pipeline.yaml -p epochs=3 -p 'rates=[0.1, 0.01]'\n"
                "pipeline run pipeline.yaml --name nightly --no-cache -d",
    .flags =
        (const Flag[]){{"name", 0, "NAME", "the run's name (default: made from the pipeline's)",
                        .field = "metadata.name"},
                       {"detach", 'd', NULL, "print the run's name and return at once"},
                       {"dry-run", 0, NULL, "only check it, and print the run's manifest"},
                       SUBMISSION_FLAGS,
                       {0}},
    .takes_words = true,
    .run = start_run,
};

static const Command RETRY_VERB = {
    .name = "pipeline retry",
    .summary = "Run a failed run again from its failed steps, and follow it",
    .usage = "pipeline retry RUN [flags]",
    .examples = "pipeline retry nightly",
    .flags = (const Flag[]){{"detach", 'd', NULL, "return at once"}, NAMESPACE_FLAG, {0}},
    .takes_words = true,
    .run = retry_run,
};

static const Command TERMINATE_VERB = {
    .name = "pipeline terminate",
    .summary = "Stop a run's steps, run its exit handlers, and fail it",
    .usage = "pipeline terminate RUN [flags]",
    .details = "It returns once the run has ended. `wherry pipeline retry` can take it up again.",
    .examples = "pipeline terminate nightly",
    .flags = (const Flag[]){NAMESPACE_FLAG, {0}},
    .takes_words = true,
    .run = terminate_run,
};

const Command PIPELINE_COMMAND = {
    .name = "pipeline",
    .summary = "Run, upload and schedule pipelines that kfp compiled",
    .usage = "pipeline VERB [flags]",
    .details = "get, describe, logs, why, wait, cp, suspend, resume and delete take a run's name.",
    .examples = "pipeline run pipeline.yaml -p epochs=3\n"
                "pipeline run --help",
    .verbs = (const Command *const[]){&RUN_VERB, &RETRY_VERB, &TERMINATE_VERB, &SCHEDULE_VERB,
                                      &UPLOAD_VERB, &LIST_VERB, NULL},
};
