#include <string.h>

#include "cli/applier.h"
#include "cli/contexts.h"
#include "cli/follow.h"
#include "cli/local_server.h"
#include "cli/lookup.h"
#include "cli/output.h"
#include "cli/run_cluster.h"
#include "cli/run_job.h"
#include "cli/secrets.h"

enum { SUFFIX_LENGTH = 5, MOST_RENAMES = 5, LONGEST_RENAMED_STEM = 36 };

typedef struct {
    Invocation *invocation;
    Manifests *manifests; /* the job alone */
    Manifest *job;
    char **variables;
    Client *client;     /* NULL for a dry run that needs none */
    Shipment *shipment; /* NULL unless it goes to a cluster */
} Submission;

static void submission_clear(Submission *submission) {
    g_clear_pointer(&submission->shipment, shipment_free);
    g_clear_pointer(&submission->client, client_free);
    g_clear_pointer(&submission->manifests, manifests_free);
    g_strfreev(submission->variables);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Submission, submission_clear)

static bool check_priority(Client *client, const char *priority, GError **error) {
    json_auto_t *classes = api_collect(client, &(Selection){kind_get(KIND_PRIORITY_CLASS)}, error);
    if (!classes || json_find(classes, "metadata.name", priority))
        return classes != NULL;
    g_autofree const char **names = g_new0(const char *, json_array_size(classes) + 1);
    EACH_ITEM(class, classes) {
        names[class_index] = object_name(class);
        if (g_str_has_prefix(object_name(class), priority) && *priority)
            return usage_error(error, "--priority cannot be \"%s\"; did you mean %s?", priority,
                               object_name(class));
    }
    g_autofree char *hint = hint_for_choice(priority, names);
    return usage_error(error, "--priority cannot be \"%s\"%s", priority, hint);
}

/* Whether a job of any kind has the name, as one shared by two would be ambiguous. */
static bool is_taken(Client *client, const json_t *job) {
    for (KindId id = 0; id < KIND_COUNT; id++) {
        json_auto_t *other =
            kind_get(id)->is_job
                ? api_get(client, kind_get(id), object_namespace(job), object_name(job), NULL)
                : NULL;
        if (other)
            return true;
    }
    return false;
}

static void rename_afresh(json_t *job, const char *stem) {
    g_autofree char *suffix = text_random_suffix(SUFFIX_LENGTH);
    json_put(job, "metadata.name", json_textf("%.*s-%s", LONGEST_RENAMED_STEM, stem, suffix));
}

static json_t *create_job(const Submission *submission, GError **error) {
    json_t *job = submission->job->object;
    g_autofree char *stem = g_strdup(object_name(job));
    g_autofree char *route = manifest_route(submission->manifests, submission->job, false);
    route_add(&route, "refuseUnfit", "true");
    bool may_rename = stem && !flag_given(submission->invocation, "name");
    bool has_own_name = submission->job->document || !may_rename;
    for (int renames = 0;; renames++) {
        json_auto_t *status = NULL;
        g_autoptr(GError) failure = NULL;
        bool clashes = stem && has_own_name && !renames && is_taken(submission->client, job);
        json_t *created =
            clashes ? NULL
                    : request_finish(request_start(submission->client, "POST", route, job), &status,
                                     &failure);
        if (created)
            return created;
        clashes = clashes || error_is(failure, WHERRY_ERROR_ALREADY_EXISTS);
        if (clashes && may_rename && renames < MOST_RENAMES) {
            rename_afresh(job, stem);
            continue;
        }
        g_autofree char *arguments = stem ? object_arguments(job) : NULL;
        if (clashes && stem)
            error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                      "a job named %s already exists; pick another --name, leave the flag out, or "
                      "`wherry delete %s` first",
                      object_name(job), arguments);
        else if (json_at(status, "details.causes"))
            manifest_report_refusal(submission->manifests, submission->job, status, failure);
        else
            g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
}

/* A dry run starts no server. One that is not running is not on a cluster. */
static bool open_client(Submission *submission, GError **error) {
    g_auto(Target) target = {0};
    if (!context_target(&target, error))
        return false;
    if (flag_given(submission->invocation, "dry-run") && !target.url && !local_server_answers())
        return true;
    submission->client = client_open(&target, error);
    return submission->client != NULL;
}

/* Tells the job where its folder is, or on a cluster how to get it. */
static bool prepare(Submission *submission, GError **error) {
    if (!open_client(submission, error))
        return false;
    if (!submission->client || !client_is_cluster(submission->client)) {
        object_set_folder(submission->job->object);
        return true;
    }
    const char *image = flag_text(submission->invocation, "image");
    submission->shipment = shipment_new(submission->client, submission->job->object,
                                        image ? image : HOST_IMAGE, submission->variables, error);
    return submission->shipment != NULL;
}

/* The variables may hold secrets, so they go in a Secret that lives as long as the job does. */
static json_t *gather_secrets(const Submission *submission, GError **error) {
    if (submission->shipment)
        return shipment_send(submission->shipment, error);
    json_t *job = submission->job->object;
    json_t *secret = run_environment_secret(object_namespace(job), submission->variables);
    object_set_annotation(job, ANNOTATION_ENVIRONMENT, object_name(secret));
    return json_pack("[o]", secret);
}

static bool start(Submission *submission, const char *summary, GError **error) {
    bool is_detached = flag_given(submission->invocation, "detach");
    manifests_mute_warnings(submission->manifests, submission->client);
    json_auto_t *secrets = gather_secrets(submission, error);
    if (!is_detached)
        interrupts_catch();
    if (!secrets || !secrets_create(submission->client, secrets, error))
        return false;
    json_auto_t *job = create_job(submission, error);
    secrets_give(submission->client, secrets, job);
    if (!job)
        return false;
    say("job %s: %s", object_name(job), summary);
    if (!is_detached)
        return job_attach(submission->invocation, submission->client, job, 0, error);
    puts(object_name(job));
    return true;
}

/* The user wrote flags, not fields, so a fault in what they gave is put in those terms. */
static bool check_generated(const Manifest *job, GError **error) {
    static const char *const FLAGS[][2] = {{"metadata.name", "--name"},
                                           {"metadata.namespace", "--namespace"},
                                           {".image", "--image"},
                                           {".priorityClass", "--priority"},
                                           {"ReplicaSpecs", "--workers"}};
    json_auto_t *copy = json_deep_copy(job->object);
    g_auto(Findings) findings = {0};
    if (admit(job->kind, copy, NULL, UNKNOWN_FIELDS_REFUSE, &findings))
        return true;
    const json_t *fault = json_array_get(findings.errors, 0);
    const char *place = json_string_at(fault, "field");
    for (size_t i = 0; i < G_N_ELEMENTS(FLAGS); i++)
        place = g_str_has_suffix(place, FLAGS[i][0]) ? FLAGS[i][1] : place;
    return usage_error(error, "%s: %s", place, json_string_at(fault, "message"));
}

static bool run_command_line(Submission *submission, GError **error) {
    const Invocation *invocation = submission->invocation;
    g_autofree char *summary = NULL;
    json_t *job = run_job_build(invocation, &summary, error);
    if (!job)
        return false;
    submission->job = manifests_add(submission->manifests, job, "the job");
    if (!check_generated(submission->job, error) || !prepare(submission, error))
        return false;
    if (flag_given(invocation, "dry-run")) {
        say("%s", summary);
        print_value(job, "yaml");
        return true;
    }
    const char *priority = flag_text(invocation, "priority");
    return (!priority || check_priority(submission->client, priority, error)) &&
           start(submission, summary, error);
}

static bool find_only_job(const Manifests *manifests, guint *index, GError **error) {
    guint count = 0;
    for (guint i = 0; i < manifests->items->len; i++) {
        const Manifest *manifest = manifests->items->pdata[i];
        if (manifest->kind && manifest->kind->is_job && count++ == 0)
            *index = i;
    }
    return count == 1 || error_set(error, WHERRY_ERROR_INVALID,
                                   "`run -f` takes one job, and the input holds %u; use `wherry "
                                   "apply -f` for that",
                                   count);
}

static bool check_file_flags(const Invocation *invocation, GError **error) {
    if (invocation->words->len)
        return usage_error(error, "run was given both -f and a command; use one or the other");
    const char *const *shaping = CHOICES(
        "framework", "workers", "ps", "cpu", "memory", "gpu", "image", "priority", "retries",
        "grace", "queue", "node-selector", "secret", "service-account", "image-pull-secret");
    for (; *shaping; shaping++) {
        if (flag_given(invocation, *shaping))
            return usage_error(error, "--%s cannot go with -f; set that in the manifest", *shaping);
    }
    return true;
}

static bool run_file(Submission *submission, GError **error) {
    const Invocation *invocation = submission->invocation;
    g_autoptr(Manifests) others = manifests_new();
    const char *path;
    for (guint i = 0; (path = flag_nth(invocation, "filename", i)); i++)
        manifests_read(others, path);
    manifests_place(others, flag_text(invocation, "namespace"));
    guint index = 0;
    if (flag_given(invocation, "name") && find_only_job(others, &index, NULL))
        json_put(((Manifest *)others->items->pdata[index])->object, "metadata.name",
                 json_text(flag_text(invocation, "name")));
    if (!manifests_check(others, error) || !find_only_job(others, &index, error))
        return false;
    submission->job = g_ptr_array_steal_index(others->items, index);
    g_ptr_array_add(submission->manifests->items, submission->job);
    if (!prepare(submission, error))
        return false;
    if (flag_given(invocation, "dry-run")) {
        print_value(submission->job->object, "yaml");
        return true;
    }
    g_autofree char *summary =
        g_strdup_printf("the %s in %s", submission->job->kind->name, submission->job->origin);
    return manifests_apply(others, submission->client, false, stderr, error) &&
           start(submission, summary, error);
}

static bool run_run(Invocation *invocation, GError **error) {
    bool has_file = flag_given(invocation, "filename");
    if (!has_file && !invocation->words->len)
        return usage_error(error, "run needs a command; write `wherry run -- python train.py`");
    if ((has_file && !check_file_flags(invocation, error)) || !limits_load(error))
        return false;
    g_auto(Submission) submission = {invocation, manifests_new(),
                                     .variables = run_variables(invocation, has_file, error)};
    if (!submission.variables)
        return false;
    return has_file ? run_file(&submission, error) : run_command_line(&submission, error);
}

static const Flag RUN_FLAGS[] = {
    {"workers", 0, "N", "how many replicas train (default: 1)"},
    {"ps", 0, "N", "add TensorFlow parameter servers, and a chief"},
    {"framework", 0, "NAME", "tensorflow, pytorch, jax or xgboost (default: detected)"},
    {"cpu", 0, "CORES", "cores for each replica, such as 2 or 0.5"},
    {"memory", 0, "SIZE", "the memory limit of each replica, such as 4Gi"},
    {"gpu", 0, "N", "GPUs for each worker"},
    {"name", 0, "NAME", "the job's name (default: made from the script's)"},
    {"env", 'e', "NAME[=VALUE]", "set a variable; may be repeated"},
    {"env-file", 0, "FILE", "set the variables of a file of NAME=VALUE lines"},
    {"retries", 0, "N", "restarts after a replica is lost (default: 3)"},
    {"grace", 0, "DURATION", "time to save a checkpoint when stopped (default: 30s)"},
    {"priority", 0, "CLASS", "high-priority, low-priority or a class of your own"},
    {"image", 0, "IMAGE", "the image (default: host, a plain process or stock Python)"},
    {"secret", 0, "NAME", "set a variable from each key of a Secret; may be repeated"},
    {"queue", 0, "NAME", "on a cluster, the Kueue queue to wait in"},
    {"node-selector", 0, "LABEL=VALUE",
     "on a cluster, only nodes with this label; may be repeated"},
    {"service-account", 0, "NAME", "on a cluster, the account that its pods act as"},
    {"image-pull-secret", 0, "NAME", "on a cluster, a Secret for the registry; may be repeated"},
    {"filename", 'f', "FILE", "run the job of a manifest, renamed if its name is taken"},
    {"detach", 'd', NULL, "print the job's name and return at once"},
    {"dry-run", 0, NULL, "only print the manifest"},
    NAMESPACE_FLAG,
    {0},
};

const Command RUN_COMMAND = {
    .name = "run",
    .summary = "Run a command as a job, on one or more workers, and follow its output",
    .usage = "run [flags] -- COMMAND...\n"
             "run -f FILE [flags]",
    .details =
        "The job runs in this folder, with your variables and Python environment. Save\n"
        "checkpoints and results in $WHERRY_OUTPUT. Ctrl-C suspends the job, and `wherry\n"
        "resume` carries on; closing the terminal leaves it running.\n\n"
        "To a cluster travel the folder, less what git ignores, and the variables of -e and\n"
        "--env-file. Its uv.lock, requirements.txt or pyproject.toml is installed there.",
    .examples = "run --workers 2 -- python train.py\n"
                "run --gpu 2 --memory 16Gi -d -- torchrun train.py --epochs 3\n"
                "run -f tfjob.yaml",
    .flags = RUN_FLAGS,
    .takes_words = true,
    .words_end_flags = true,
    .run = run_run,
};
