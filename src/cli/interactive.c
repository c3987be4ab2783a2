#include "cli/interactive.h"

#include <string.h>

#include "cli/here.h"
#include "cli/output.h"
#include "cli/run_job.h"
#include "cli/secrets.h"
#include "cli/submission.h"
#include "cli/watch.h"
#include "model/job.h"
#include "model/notebook.h"

enum { LONGEST_STEM = 40 };

char *interactive_name(const char *text, const char *suffix) {
    GString *name = g_string_new(NULL);
    for (; *text && name->len < LONGEST_STEM; text++) {
        if (g_ascii_isalnum(*text))
            g_string_append_c(name, g_ascii_tolower(*text));
        else if (name->len && name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    if (name->len && name->str[name->len - 1] != '-')
        g_string_append_c(name, '-');
    return g_string_free(g_string_append(name, suffix), FALSE);
}

const char *interactive_state(const json_t *notebook) {
    bool is_stale = !json_same(json_at(notebook, "metadata.generation"),
                               json_at(notebook, "status.progress.generation")) ||
                    (text_is(job_state(notebook), "Suspended") &&
                     !object_annotation(notebook, ANNOTATION_STOP));
    return is_stale ? "Starting" : job_state(notebook);
}

typedef struct {
    Client *client;
    json_t *explained; /* the message that was last explained */
    bool answers;
} Start;

static bool has_started(const json_t *notebook, bool is_gone, void *data) {
    Start *start = data;
    const char *state = interactive_state(notebook);
    json_t *message = json_at(notebook, "status.progress.message");
    bool is_stuck =
        g_strv_contains(CHOICES("Failed", "Unschedulable", "Suspended"), state) ||
        (text_is(state, "Queued") && json_is_at(notebook, "status.progress.reason", "Blocked"));
    start->answers = !is_gone && text_is(state, "Running");
    if (is_gone) {
        say("%s was deleted", object_name(notebook));
    } else if (is_stuck || (text_is(state, "Queued") && !json_same(message, start->explained))) {
        json_decref(start->explained);
        start->explained = json_incref(message);
        json_auto_t *why = api_get_about(start->client, notebook, "why", NULL);
        if (why)
            print_why(stderr, is_stuck ? "it cannot start:" : "it has to wait:", why);
        else
            say("%s", message ? json_string_value(message) : state);
    }
    return start->answers || is_stuck;
}

static void add_forward(GString *command, const char *url) {
    g_autofree char *host = NULL;
    int port;
    if (url && g_str_has_prefix(url, "http://") &&
        g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL))
        g_string_append_printf(command, " -L %d:%s:%d", port, text_is(host, "::1") ? "[::1]" : host,
                               port);
}

/* SSH_CONNECTION is "CLIENT PORT SERVER PORT". */
void say_how_to_tunnel(const char *url, const char *other_url) {
    g_auto(GStrv) ends = g_strsplit(g_getenv("SSH_CONNECTION") ?: "", " ", 0);
    g_autoptr(GString) flags = g_string_new(NULL);
    add_forward(flags, url);
    add_forward(flags, other_url);
    if (g_strv_length(ends) != 4 || !flags->len)
        return;
    if (!text_is(ends[3], "22"))
        g_string_append_printf(flags, " -p %s", ends[3]);
    say("first run this on your own computer:\n  ssh -N%s %s@%s", flags->str, g_get_user_name(),
        ends[2]);
}

static bool print_link(Client *client, const json_t *notebook, GError **error) {
    json_auto_t *awaited = json_pack("[O]", notebook);
    Start start = {client};
    bool answers =
        await_objects(client, awaited, has_started, &start, NO_TIMEOUT, error) && start.answers;
    json_decref(start.explained);
    g_autofree char *route = route_about(notebook, "link");
    json_auto_t *link = answers ? client_call(client, "POST", route, NULL, error) : NULL;
    if (!link)
        return false;
    g_autofree char *arguments = object_arguments(notebook);
    say_how_to_tunnel(json_string_or(link, "url", ""), NULL);
    say("this link logs in once, within five minutes; `wherry suspend %s` stops the server",
        arguments);
    puts(json_string_or(link, "url", ""));
    return true;
}

static bool is_suspended(const json_t *notebook, bool is_gone, void *unused) {
    return text_is(job_state(notebook), "Suspended");
}

/* Stopping clears a pod that has failed. Gives the object as it then is. */
static json_t *stop_if_failed(Client *client, json_t *notebook, GError **error) {
    if (!job_is_finished(notebook))
        return json_incref(notebook);
    json_auto_t *stopping = json_pack("[o*]", api_set_suspended(client, notebook, true, error));
    return json_array_size(stopping) &&
                   await_objects(client, stopping, is_suspended, NULL, NO_TIMEOUT, error)
               ? api_get(client, object_kind(notebook), object_namespace(notebook),
                         object_name(notebook), error)
               : NULL;
}

static bool check_is_ours(const json_t *notebook, GError **error) {
    return !job_is_external(notebook) ||
           error_set(error, WHERRY_ERROR_CONFLICT, "another operator runs %s; use its own pages",
                     object_name(notebook));
}

bool interactive_resume(Client *client, json_t *notebook, bool is_detached, GError **error) {
    json_auto_t *stopped = stop_if_failed(client, notebook, error);
    json_auto_t *resumed = stopped ? api_set_suspended(client, stopped, false, error) : NULL;
    if (!resumed)
        return false;
    if (!is_detached && !job_is_external(resumed))
        return print_link(client, resumed, error);
    g_autofree char *reference = object_reference(resumed);
    printf("%s %s\n", reference,
           object_annotation(stopped, ANNOTATION_STOP) ? "resumed" : "was not suspended");
    return true;
}

/* Sends it with this command's variables, where its pod can have them. */
static json_t *send_with_variables(Client *client, const char *method, json_t *notebook,
                                   bool takes_variables, GError **error) {
    const char *namespace = object_namespace(notebook);
    json_auto_t *secrets = json_array();
    json_auto_t *replaced = json_array();
    const char *old = object_annotation(notebook, ANNOTATION_ENVIRONMENT);
    if (takes_variables) {
        if (old && g_str_has_prefix(old, "environment-"))
            json_array_append_new(replaced, object_new(KIND_SECRET, namespace, old));
        json_t *secret = run_environment_secret(namespace, (char *[]){NULL});
        json_array_append_new(secrets, secret);
        object_set_annotation(notebook, ANNOTATION_ENVIRONMENT, object_name(secret));
    }
    g_autofree char *route = route_for(object_kind(notebook), namespace,
                                       object_uid(notebook) ? object_name(notebook) : NULL);
    route_add(&route, "refuseUnfit", "true");
    if (!secrets_create(client, secrets, error))
        return NULL;
    g_autoptr(GError) failure = NULL;
    json_t *sent = client_call(client, method, route, notebook, &failure)
                       ?: secrets_find_owner(client, secrets, notebook, failure);
    if (!sent) {
        secrets_withdraw(client, secrets, notebook, failure);
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    secrets_give(client, secrets, sent);
    secrets_delete(client, replaced);
    return sent;
}

static json_t *update(const Invocation *invocation, Client *client, const json_t *wanted,
                      json_t *found, Revise revise, GError **error) {
    json_auto_t *current =
        check_is_ours(found, error) ? stop_if_failed(client, found, error) : NULL;
    if (!current)
        return NULL;
    json_auto_t *edited = json_deep_copy(current);
    revise(invocation, wanted, edited);
    const char *name = object_name(current);
    const char *folder = object_annotation(current, ANNOTATION_FOLDER);
    bool is_stopped = object_annotation(current, ANNOTATION_STOP) != NULL;
    if (is_notebook(current) && folder &&
        !text_is(folder, object_annotation(wanted, ANNOTATION_FOLDER)))
        say("%s works in %s; give another name for a notebook in this folder", name, folder);
    if (!is_stopped && json_equal(edited, current))
        return json_incref(current);
    if (!is_stopped && is_notebook(current) && text_is(job_state(current), "Running")) {
        g_autofree char *arguments = object_arguments(current);
        error_set(error, WHERRY_ERROR_CONFLICT,
                  "%s is running with other settings, and changing them ends its kernels; run "
                  "`wherry suspend %s` first, or leave out the flags",
                  name, arguments);
        return NULL;
    }
    object_set_annotation(edited, ANNOTATION_STOP, NULL);
    json_put(edited, "metadata.resourceVersion", NULL);
    say("starting %s", name);
    return send_with_variables(client, "PUT", edited, folder && client_runs_here(client), error);
}

/* Asking for one has had the server look for the kind again. */
static bool check_is_served(Client *client, const Kind *kind, GError **error) {
    json_auto_t *status = client_is_cluster(client) ? client_get(client, STATUS_ROUTE, NULL) : NULL;
    const char *runner = json_string_at(json_at(status, "cluster.interactive"), kind->name);
    if (text_is(runner, "other"))
        return error_set(error, WHERRY_ERROR_CONFLICT,
                         "another operator runs each %s in this cluster; use its own pages",
                         kind->name);
    return !status || text_is(runner, "wherry") ||
           error_set(error, WHERRY_ERROR_NOT_FOUND,
                     "the cluster lacks the CRDs or roles for %s; have its administrator "
                     "apply deploy/ and deploy/notebooks from this release of Wherry, unless "
                     "Kubeflow's own controller runs them",
                     kind->plural);
}

bool interactive_open(const Invocation *invocation, Client *client, json_t *wanted, Revise revise,
                      GError **error) {
    const Kind *kind = object_kind(wanted);
    bool is_here = client_runs_here(client);
    g_autofree char *folder = is_here ? folder_here() : NULL;
    object_set_annotation(wanted, ANNOTATION_FOLDER, folder);
    if (!flags_check_object(invocation, wanted, error) || !api_check_kind(client, kind, error))
        return false;
    g_autoptr(GError) failure = NULL;
    json_auto_t *found =
        api_get(client, kind, object_namespace(wanted), object_name(wanted), &failure);
    if (!found && !check_is_served(client, kind, error))
        return false;
    if (!found && !error_is(failure, WHERRY_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    json_auto_t *started = found ? update(invocation, client, wanted, found, revise, error)
                                 : send_with_variables(client, "POST", wanted, is_here, error);
    if (started && !found)
        say("starting %s", object_name(started));
    return started && print_link(client, started, error);
}
