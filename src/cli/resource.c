#include "cli/resource.h"

#include <glib-unix.h>

#include "cli/manifests.h"
#include "cli/output.h"
#include "model/field_query.h"

static void resource_clear(Resource *resource) {
    g_clear_pointer(&resource->client, client_free);
    json_decref(resource->wanted);
    json_decref(resource->discovered);
    json_decref(resource->object);
    g_free(resource->namespace);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resource, resource_clear)

static bool check_queries(const Invocation *invocation, const Resource *resource, GError **error) {
    Tally unused;
    if (!condition_tally(resource->success, NULL, &unused, error) ||
        !condition_tally(resource->failure, NULL, &unused, error))
        return false;
    const char *output;
    for (guint i = 0; (output = flag_nth(invocation, "output", i)); i++) {
        const char *equals = strchr(output, '=');
        if (!equals || equals == output)
            return usage_error(error, "--output is \"%s\"; write it like name.txt={.metadata.name}",
                               output);
        g_autofree char *printed = jsonpath_print(equals + 1, NULL, error);
        if (!printed)
            return false;
    }
    return true;
}

static bool check_usage(const Invocation *invocation, const Resource *resource, GError **error) {
    const char *const *actions = CHOICES("create", "apply", "get", "patch", "replace", "delete");
    if (!resource->action || invocation_word(invocation, 1))
        return usage_error(error, "resource takes one action; write `wherry resource create "
                                  "--manifest TEXT`");
    if (!g_strv_contains(actions, resource->action)) {
        g_autofree char *hint = hint_for_choice(resource->action, actions);
        return usage_error(error, "there is no action \"%s\"%s", resource->action, hint);
    }
    if (flag_given(invocation, "manifest") == flag_given(invocation, "filename"))
        return usage_error(error, "resource needs one manifest; give --manifest TEXT or -f FILE");
    const char *owner = flag_text(invocation, "owner");
    if (owner && !strchr(owner, ':'))
        return usage_error(error, "--owner is \"%s\"; give a run as NAME:UID", owner);
    return flag_check_choice(invocation, "type", CHOICES("merge", "strategic"), error) &&
           check_queries(invocation, resource, error);
}

static GPtrArray *read_manifest(const Invocation *invocation, GError **error) {
    const char *text = flag_text(invocation, "manifest");
    g_autoptr(GPtrArray) documents = text
                                         ? documents_parse("manifest", text, strlen(text), error)
                                         : documents_read(flag_text(invocation, "filename"), error);
    if (documents && documents->len != 1) {
        error_set(error, WHERRY_ERROR_INVALID,
                  "the manifest holds %u objects; give one, and use a step for each",
                  documents->len);
        return NULL;
    }
    return g_steal_pointer(&documents);
}

/* Kubernetes checks its own kinds, of which it knows more fields; and a patch is only a part. */
static bool admit_manifest(const Resource *resource, const Document *document, GError **error) {
    if (g_strv_contains(CHOICES("get", "patch", "delete"), resource->action) ||
        resource->kind.id == KIND_COUNT ||
        (resource->kind.is_builtin && client_target(resource->client)->is_kubernetes))
        return true;
    g_autoptr(Manifests) manifests = manifests_new();
    manifests_add(manifests, json_incref(resource->wanted), document_file(document))->document =
        document;
    bool is_admitted = manifests_check(manifests, error);
    manifests_mute_warnings(manifests, resource->client);
    return is_admitted;
}

/* Not as its controller: a run's controller takes the pods that it controls for its steps. */
static void add_owner(json_t *object, const char *owner) {
    const char *colon = strrchr(owner, ':');
    g_autofree char *name = g_strndup(owner, (size_t)(colon - owner));
    const Kind *run = kind_get(KIND_RUN);
    json_array_append_new(json_edit_array(object, "metadata.ownerReferences"),
                          json_pack("{s:s, s:s, s:o, s:o}", "apiVersion", run->api_version, "kind",
                                    run->name, "name", json_text(name), "uid",
                                    json_text(colon + 1)));
}

static bool write_outputs(const Invocation *invocation, const json_t *object, GError **error) {
    const char *output;
    for (guint i = 0; (output = flag_nth(invocation, "output", i)); i++) {
        g_autofree char *path = g_strndup(output, strcspn(output, "="));
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *text = jsonpath_print(output + strlen(path) + 1, object, NULL);
        g_mkdir_with_parents(folder, 0777);
        if (!g_file_set_contents(path, text, -1, error))
            return false;
    }
    return true;
}

static gboolean on_signal(void *resource) {
    ((Resource *)resource)->is_terminated = true;
    return G_SOURCE_CONTINUE;
}

static bool carry_out(Invocation *invocation, Resource *resource, GError **error) {
    if (!resource_act(resource, error) ||
        (resource->object && !resource->is_terminated && !resource_await_outcome(resource, error)))
        return false;
    if (!resource->is_terminated)
        return write_outputs(invocation, resource->object, error);
    invocation->failure_status = EXIT_INTERRUPTED;
    resource->is_terminated = false;
    if (resource->is_own)
        resource_stop(resource, error);
    return false;
}

static bool run_resource(Invocation *invocation, GError **error) {
    g_auto(Resource) resource = {
        .action = invocation_word(invocation, 0),
        .patch_type = flag_text(invocation, "type"),
        .success = flag_given(invocation, "success") ? flag_text(invocation, "success") : "",
        .failure = flag_given(invocation, "failure") ? flag_text(invocation, "failure") : "",
        .awaits_end = flag_given(invocation, "wait"),
        .step = g_getenv(STEP_VARIABLE),
    };
    g_autoptr(GPtrArray) documents =
        check_usage(invocation, &resource, error) ? read_manifest(invocation, error) : NULL;
    if (!documents)
        return false;
    resource.wanted = json_incref(document_value(documents->pdata[0]));
    if (!resource_connect(&resource, flag_text(invocation, "namespace"), error) ||
        !resource_find_kind(&resource, error) ||
        !admit_manifest(&resource, documents->pdata[0], error))
        return false;
    if (resource.awaits_end && !resource_runs(&resource))
        return usage_error(error, "--wait is for jobs and pods; for a %s, give --success",
                           resource.kind.name);
    if (flag_given(invocation, "owner"))
        add_owner(resource.wanted, flag_text(invocation, "owner"));
    guint terminate = g_unix_signal_add(SIGTERM, on_signal, &resource);
    guint interrupt = g_unix_signal_add(SIGINT, on_signal, &resource);
    bool succeeded =
        carry_out(invocation, &resource, error) || resource_explain_refusal(&resource, error);
    g_source_remove(terminate);
    g_source_remove(interrupt);
    return succeeded;
}

const Command RESOURCE_COMMAND = {
    .name = "resource",
    .summary = "As a pipeline's step, make a job or another object and wait for it",
    .usage = "resource create|apply|get|patch|replace|delete --manifest TEXT [flags]\n"
             "resource create|apply|get|patch|replace|delete -f FILE [flags]",
    .details =
        "Run it in a container of the image `wherry`. It acts only in the run's namespace, and on\n"
        "a cluster with the rights of the step's service account. It exits with 1 and the cause\n"
        "if the job fails. When the step is stopped, a job that it made is suspended; the step's\n"
        "next attempt resumes that, or makes it anew if it has failed.\n\n"
        "A condition is terms joined by commas, each a field with ==, !=, <, <=, >, >=, in or\n"
        "notin. Success needs every term, and failure any one.",
    .examples = "resource create -f tfjob.yaml --wait\n"
                "resource create -f tfjob.yaml --success 'status.replicaStatuses.Worker.succeeded "
                "> 1'\n"
                "resource apply -f claim.yaml --output '/tmp/name={.metadata.name}'",
    .flags = (const Flag[]){{"manifest", 0, "TEXT", "one object, as YAML or JSON"},
                            {"filename", 'f', "FILE", "the same, from a file or -"},
                            {"wait", 0, NULL, "wait for the job or pod to end, and show its logs"},
                            {"success", 0, "CONDITION", "wait until this holds"},
                            {"failure", 0, "CONDITION", "fail as soon as this holds"},
                            {"output", 0, "FILE=JSONPATH", "write a field there; may be repeated"},
                            {"owner", 0, "RUN:UID", "delete the object along with this run"},
                            {"type", 0, "TYPE", "of a patch: merge or strategic"},
                            NAMESPACE_FLAG,
                            {0}},
    .takes_words = true,
    .run = run_resource,
};
