#include "cli/submission.h"

#include "cli/follow.h"
#include "cli/output.h"
#include "cli/run_job.h"
#include "cli/secrets.h"
#include "cli/sweep/submit.h"
#include "model/sweep.h"

enum { SUFFIX_LENGTH = 5, MOST_RENAMES = 5, LONGEST_RENAMED_STEM = 36 };

void submission_clear(Submission *submission) {
    g_clear_pointer(&submission->shipment, shipment_free);
    g_clear_pointer(&submission->client, client_free);
    g_clear_pointer(&submission->manifests, manifests_free);
    g_strfreev(submission->variables);
}

bool priority_check(const json_t *classes, const char *flag, const char *name, GError **error) {
    if (json_find(classes, "metadata.name", name))
        return true;
    g_autofree const char **names = g_new0(const char *, json_array_size(classes) + 1);
    EACH_ITEM(class, classes) {
        names[class_index] = object_name(class);
        if (g_str_has_prefix(object_name(class), name) && *name)
            return usage_error(error, "--%s cannot be \"%s\"; did you mean %s?", flag, name,
                               object_name(class));
    }
    g_autofree char *hint = hint_for_choice(name, names);
    return usage_error(error, "--%s cannot be \"%s\"%s", flag, name, hint);
}

bool flags_check_object(const Invocation *invocation, const json_t *object, GError **error) {
    json_auto_t *copy = json_deep_copy(object);
    g_auto(Findings) findings = {0};
    if (admit(object_kind(object), copy, NULL, UNKNOWN_FIELDS_REFUSE, &findings))
        return true;
    const json_t *fault = json_array_get(findings.errors, 0);
    const char *place = json_string_at(fault, "field");
    const char *message = json_string_at(fault, "message");
    for (const Flag *flag = invocation->command->flags; flag->name; flag++) {
        if (flag->field && g_str_has_suffix(place, flag->field))
            return usage_error(error, "--%s: %s", flag->name, message);
    }
    return usage_error(error, "%s: %s", place, message);
}

/* Whether a job of any kind or a sweep has the name, as one shared by two would be ambiguous. */
static bool is_taken(Client *client, const json_t *job) {
    for (KindId id = 0; id < KIND_COUNT; id++) {
        json_auto_t *other =
            kind_get(id)->is_job || id == KIND_SWEEP
                ? api_get(client, kind_get(id), object_namespace(job), object_name(job), NULL)
                : NULL;
        if (other)
            return true;
    }
    return is_sweep(job) && sweep_names_are_taken(client, job);
}

static void rename_afresh(json_t *job, const char *stem) {
    g_autofree char *suffix = text_random_suffix(SUFFIX_LENGTH);
    json_put(job, "metadata.name", json_textf("%.*s-%s", LONGEST_RENAMED_STEM, stem, suffix));
}

static json_t *create_job(const Submission *submission, const json_t *secrets, GError **error) {
    const Manifest *manifest = submission->sweep ?: submission->job;
    json_t *job = manifest->object;
    g_autofree char *stem = g_strdup(object_name(job));
    g_autofree char *route = manifest_route(submission->manifests, manifest, false);
    route_add(&route, "refuseUnfit", "true");
    bool may_rename = stem && !flag_filled(submission->invocation, submission->name_flag);
    bool has_own_name = submission->job->document || !may_rename;
    for (int renames = 0;; renames++) {
        json_auto_t *status = NULL;
        g_autoptr(GError) failure = NULL;
        bool clashes = stem && has_own_name && !renames && is_taken(submission->client, job);
        json_t *created =
            clashes ? NULL
                    : request_finish(request_start(submission->client, "POST", route, job), &status,
                                     &failure);
        if (created || (created = secrets_find_owner(submission->client, secrets, job, failure)))
            return created;
        clashes = clashes || error_is(failure, WHERRY_ERROR_ALREADY_EXISTS);
        if (clashes && may_rename && renames < MOST_RENAMES) {
            rename_afresh(job, stem);
            continue;
        }
        g_autofree char *arguments = stem ? object_arguments(job) : NULL;
        if (clashes && stem)
            error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                      "a %s named %s%s already exists; pick another --%s, leave the flag out, or "
                      "`wherry delete %s` first",
                      is_sweep(job) ? "sweep or job" : "job", object_name(job),
                      is_sweep(job) ? ", or as one of its trials," : "", submission->name_flag,
                      arguments);
        else if (json_at(status, "details.causes"))
            manifest_report_refusal(submission->manifests, manifest, status, failure);
        else
            g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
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

json_t *submission_start(Submission *submission, const char *summary, GError **error) {
    manifests_mute_warnings(submission->manifests, submission->client);
    if (submission->sweep && !sweep_rehearse(submission, error))
        return NULL;
    json_auto_t *secrets = gather_secrets(submission, error);
    if (submission->sweep)
        sweep_set_template(submission->sweep->object, submission->job->object);
    if (!flag_given(submission->invocation, "detach"))
        interrupts_catch();
    if (!secrets ||
        !named_secrets_check(submission->client, submission->job->object, secrets, error) ||
        !secrets_create(submission->client, secrets, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    json_t *job = create_job(submission, secrets, &failure);
    if (!job) {
        const Manifest *sent = submission->sweep ?: submission->job;
        secrets_withdraw(submission->client, secrets, sent->object, failure);
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    secrets_give(submission->client, secrets, job);
    say("%s %s: %s", is_sweep(job) ? "sweep" : "job", object_name(job), summary);
    return job;
}

bool submission_follow(Submission *submission, const json_t *job, GError **error) {
    if (!flag_given(submission->invocation, "detach"))
        return job_attach(submission->invocation, submission->client, job, NULL, error);
    puts(object_name(job));
    return true;
}
