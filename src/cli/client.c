#include "cli/client.h"

#include <gio/gunixsocketaddress.h>
#include <libsoup/soup.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/home.h"
#include "base/sending.h"
#include "base/text.h"
#include "cli/contexts.h"
#include "cli/local_server.h"
#include "cli/output.h"
#include "cli/remote.h"

const Target *const LOCAL_TARGET = &(const Target){.is_local = true};

enum { MAX_CONNECTIONS = 2 * WRITES_IN_FLIGHT, MOST_TRIES = 4, OUTAGE_MINUTES = 5 };

struct Client {
    SoupSession *session;
    Remote *remote; /* NULL for this home's server */
    json_t *server;
    GHashTable *said_warnings;
    bool awaits_server;
    bool is_in_outage; /* the last request failed in a way that may pass */
    Micros outage_start;
};

struct Request {
    Client *client;
    const char *method;
    char *url;
    const char *accept;
    GBytes *json;
    const char *json_type;
    GInputStream *upload;
    gssize upload_length;
    bool is_download;
    int tries;

    SoupMessage *message;
    bool is_answered;
    GBytes *reply;
    GInputStream *download;
    GError *failure;
};

static void request_free(Request *request) {
    g_free(request->url);
    g_clear_pointer(&request->json, g_bytes_unref);
    g_clear_pointer(&request->reply, g_bytes_unref);
    g_clear_object(&request->download);
    g_clear_object(&request->message);
    g_clear_error(&request->failure);
    g_free(request);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

static SoupSession *session_new(const char *property, void *value) {
    /* Naming no proxy resolver also keeps GIO from loading its modules. */
    return soup_session_new_with_options(
        "proxy-resolver", NULL, "timeout", 0, "max-conns", MAX_CONNECTIONS, "max-conns-per-host",
        MAX_CONNECTIONS, "user-agent", "wherry/" WHERRY_VERSION, property, value, NULL);
}

static bool find_server(bool awaits_server, GError **error) {
    for (gint64 retry = 0; awaits_server && !local_server_answers(); retry++)
        g_usleep((gulong)backoff(20 * MILLISECOND, SECOND, retry));
    if (context_is_system())
        return system_server_check(error);
    return awaits_server || local_server_answers() || local_server_start(error);
}

static SoupSession *local_session(const Target *target, GError **error) {
    if (!find_server(target->awaits_server, error))
        return NULL;
    g_autofree char *path = local_server_socket();
    g_autoptr(GSocketAddress) address = g_unix_socket_address_new(path);
    return session_new("remote-connectable", address);
}

static bool check_version(Client *client, GError **error) {
    client->server = client_get(client, STATUS_ROUTE, error);
    if (!client->server)
        return false;
    const char *version = json_string_or(client->server, "version", "unknown");
    if (!text_is(version, WHERRY_VERSION))
        say_warning("the server is version %s, and this command is " WHERRY_VERSION "%s", version,
                    client->remote || context_is_system()
                        ? ""
                        : "; `wherry stop` makes way for it, and jobs keep running");
    return true;
}

Client *client_open(const Target *target, GError **error) {
    g_auto(Target) current = {0};
    if (!target || (!target->url && !target->is_local)) {
        if (!context_target(&current, error))
            return NULL;
        target = &current;
    }
    SoupSession *session = target->url ? session_new(NULL, NULL) : local_session(target, error);
    if (!session)
        return NULL;
    g_autoptr(Client) client = g_new0(Client, 1);
    client->session = session;
    client->awaits_server = target->awaits_server;
    client->said_warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (target->url && !(client->remote = remote_new(target, session, error)))
        return NULL;
    bool has_status = !target->opens_one_blob && !target->is_kubernetes && !target->is_anonymous;
    return !has_status || check_version(client, error) ? g_steal_pointer(&client) : NULL;
}

void client_free(Client *client) {
    soup_session_abort(client->session);
    while (g_main_context_iteration(NULL, FALSE))
        continue;
    g_object_unref(client->session);
    g_hash_table_unref(client->said_warnings);
    g_clear_pointer(&client->remote, remote_free);
    json_decref(client->server);
    g_free(client);
}

bool client_is_local(const Client *client) {
    return !client->remote;
}

const Target *client_target(const Client *client) {
    return client->remote ? remote_target(client->remote) : LOCAL_TARGET;
}

const json_t *client_server(const Client *client) {
    return client->server;
}

bool client_is_cluster(const Client *client) {
    return json_is_at(client->server, "backEnd", "kube");
}

bool client_runs_here(const Client *client) {
    return client_is_local(client) && !client_is_cluster(client);
}

static gboolean on_pause_over(void *is_over) {
    *(bool *)is_over = true;
    return G_SOURCE_REMOVE;
}

bool client_outlast(Client *client, GError **error) {
    if (!client->is_in_outage)
        return false;
    if (!client->outage_start) {
        client->outage_start = g_get_monotonic_time();
        say("the server is not answering; trying again for up to %d minutes", OUTAGE_MINUTES);
    }
    Micros lasted = g_get_monotonic_time() - client->outage_start;
    if (lasted > SECOND * 60 * OUTAGE_MINUTES)
        return false;
    bool is_over = false;
    timer_after(CLAMP(lasted / 4, 50 * MILLISECOND, 2 * SECOND), on_pause_over, &is_over);
    while (!is_over)
        g_main_context_iteration(NULL, TRUE);
    g_clear_error(error);
    return true;
}

void client_mute_warning(Client *client, const char *text) {
    g_hash_table_add(client->said_warnings, g_strdup(text));
}

static gboolean is_part_of(void *said, void *unused, void *warning) {
    return strstr(warning, said) != NULL;
}

static void print_warning(const char *header, const char *value, void *data) {
    Client *client = data;
    const char *quoted = strchr(value, '"');
    if (g_ascii_strcasecmp(header, "Warning") != 0 || !quoted)
        return;
    /* libsoup unquotes only the values of parameters. */
    g_autofree char *parameter = g_strconcat("text=", quoted, NULL);
    GHashTable *parameters = soup_header_parse_param_list(parameter);
    char *text = g_hash_table_lookup(parameters, "text");
    if (text && *text && !g_hash_table_find(client->said_warnings, is_part_of, text)) {
        say_warning("%s", text);
        client_mute_warning(client, text);
    }
    soup_header_free_param_list(parameters);
}

static void on_answer(GObject *session, GAsyncResult *result, void *data) {
    Request *request = data;
    if (request->is_download)
        request->download =
            soup_session_send_finish(SOUP_SESSION(session), result, &request->failure);
    else
        request->reply =
            soup_session_send_and_read_finish(SOUP_SESSION(session), result, &request->failure);
    request->is_answered = true;
}

static void request_send(Request *request) {
    Client *client = request->client;
    g_clear_object(&request->message);
    g_clear_error(&request->failure);
    g_clear_pointer(&request->reply, g_bytes_unref);
    g_clear_object(&request->download);
    request->is_answered = false;
    request->tries++;
    SoupMessage *message = request->message = soup_message_new(request->method, request->url);
    /* Without the second, libsoup opens a new connection for every POST. */
    soup_message_add_flags(message, SOUP_MESSAGE_NO_REDIRECT | SOUP_MESSAGE_IDEMPOTENT);
    SoupMessageHeaders *headers = soup_message_get_request_headers(message);
    if (client->remote)
        remote_prepare(client->remote, message);
    if (request->accept)
        soup_message_headers_append(headers, "Accept", request->accept);
    if (request->json)
        soup_message_set_request_body_from_bytes(message, request->json_type, request->json);
    if (request->upload)
        soup_message_set_request_body(message, "application/octet-stream", request->upload,
                                      request->upload_length);
    if (request->is_download)
        soup_session_send_async(client->session, message, SENDING_PRIORITY, NULL, on_answer,
                                request);
    else
        soup_session_send_and_read_async(client->session, message, SENDING_PRIORITY, NULL,
                                         on_answer, request);
}

static Request *request_new(Client *client, const char *method, const char *route) {
    Request *request = g_new0(Request, 1);
    request->client = client;
    request->method = method;
    const char *server = client->remote ? client_target(client)->url : "http://localhost";
    request->url = g_strconcat(server, route, NULL);
    return request;
}

static bool may_send_again(const Request *request) {
    bool never_arrived =
        g_error_matches(request->failure, G_IO_ERROR, G_IO_ERROR_CONNECTION_REFUSED) ||
        g_error_matches(request->failure, G_IO_ERROR, G_IO_ERROR_NOT_FOUND);
    bool is_repeatable = text_is(request->method, "GET") || text_is(request->method, "PATCH");
    return client_is_local(request->client) && request->tries < MOST_TRIES && !request->upload &&
           (never_arrived || is_repeatable);
}

static bool has_newer_token(const Request *request) {
    Remote *remote = request->client->remote;
    return soup_message_get_status(request->message) == SOUP_STATUS_UNAUTHORIZED && remote &&
           request->tries == 1 && remote_renew_token(remote, request->message) && !request->upload;
}

static bool report_lost(const Request *request, GError **error) {
    Client *client = request->client;
    if (!client->remote && context_is_system()) {
        client->is_in_outage = true;
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "lost the system service: %s; try again, and see `journalctl -u wherry`",
                         request->failure->message);
    }
    if (!client->remote)
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "lost the server: %s; try again, and see %s/" HOME_SERVER_LOG,
                         request->failure->message, home_folder());
    client->is_in_outage = !remote_is_distrusted(client->remote, request->failure);
    return remote_report_lost(client->remote, request->failure, error);
}

static json_t *parse_bytes(GBytes *bytes, GError **error) {
    return json_parse(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

static bool report_refusal(const Request *request, json_t **status, GError **error) {
    json_auto_t *reply = request->download ? body_read_json(request->download, NULL)
                                           : parse_bytes(request->reply, NULL);
    guint code = soup_message_get_status(request->message);
    request->client->is_in_outage =
        code >= SOUP_STATUS_BAD_GATEWAY && code <= SOUP_STATUS_GATEWAY_TIMEOUT;
    if (code == SOUP_STATUS_UNAUTHORIZED && request->client->remote &&
        !client_target(request->client)->is_anonymous)
        return remote_report_refused_token(request->client->remote, error);
    /* kfp's routes have errors of their own form. */
    if (json_is_array(json_at(reply, "details")) && json_string_at(reply, "message"))
        return error_set(error, WHERRY_ERROR_BAD_REQUEST, "%s", json_string_at(reply, "message"));
    if (!json_is_at(reply, "kind", "Status"))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "%s answered with HTTP status %u; check that it is a Wherry server",
                         request->url, code);
    g_propagate_error(error, error_from_status(reply));
    if (status)
        *status = json_incref(reply);
    return false;
}

static bool request_wait(Request *request, json_t **status, GError **error) {
    for (;;) {
        while (!request->is_answered)
            g_main_context_iteration(NULL, TRUE);
        request->client->is_in_outage = false;
        if (!request->failure && !has_newer_token(request))
            break;
        if (request->failure && !may_send_again(request))
            return report_lost(request, error);
        if (request->failure && !find_server(request->client->awaits_server, error)) {
            request->client->is_in_outage = context_is_system();
            return false;
        }
        request_send(request);
    }
    soup_message_headers_foreach(soup_message_get_response_headers(request->message), print_warning,
                                 request->client);
    if (!SOUP_STATUS_IS_SUCCESSFUL(soup_message_get_status(request->message)))
        return report_refusal(request, status, error);
    request->client->outage_start = 0;
    return true;
}

static Request *request_start_as(Client *client, const char *method, const char *route,
                                 const json_t *body, const char *type) {
    Request *request = request_new(client, method, route);
    request->json_type = type;
    if (body) {
        char *text = json_compact(body);
        request->json = g_bytes_new_take(text, strlen(text));
    }
    request_send(request);
    return request;
}

Request *request_start(Client *client, const char *method, const char *route, const json_t *body) {
    return request_start_as(client, method, route, body,
                            text_is(method, "PATCH") ? "application/merge-patch+json"
                                                     : "application/json");
}

json_t *request_finish(Request *request, json_t **status, GError **error) {
    g_autoptr(Request) owned = request;
    if (!request_wait(owned, status, error))
        return NULL;
    return g_bytes_get_size(owned->reply) ? parse_bytes(owned->reply, error) : json_object();
}

json_t *client_call(Client *client, const char *method, const char *route, const json_t *body,
                    GError **error) {
    return request_finish(request_start(client, method, route, body), NULL, error);
}

json_t *client_patch_strategically(Client *client, const char *route, const json_t *patch,
                                   GError **error) {
    return request_finish(
        request_start_as(client, "PATCH", route, patch, "application/strategic-merge-patch+json"),
        NULL, error);
}

json_t *client_get(Client *client, const char *route, GError **error) {
    return client_get_as(client, route, NULL, error);
}

json_t *client_get_as(Client *client, const char *route, const char *accept, GError **error) {
    Request *request = request_new(client, "GET", route);
    request->accept = accept;
    request_send(request);
    return request_finish(request, NULL, error);
}

GInputStream *client_download(Client *client, const char *route, bool *is_json, GError **error) {
    g_autoptr(Request) request = request_new(client, "GET", route);
    request->is_download = true;
    request_send(request);
    if (!request_wait(request, NULL, error))
        return NULL;
    SoupMessageHeaders *headers = soup_message_get_response_headers(request->message);
    if (is_json)
        *is_json =
            text_is(soup_message_headers_get_content_type(headers, NULL), "application/json");
    return g_steal_pointer(&request->download);
}

bool client_upload(Client *client, const char *route, GInputStream *body, gssize length,
                   GError **error) {
    g_autoptr(Request) request = request_new(client, "PUT", route);
    request->upload = body;
    request->upload_length = length;
    request_send(request);
    return request_wait(request, NULL, error);
}

json_t *body_read_json(GInputStream *body, GError **error) {
    g_autoptr(GOutputStream) memory = g_memory_output_stream_new_resizable();
    if (g_output_stream_splice(memory, body, G_OUTPUT_STREAM_SPLICE_CLOSE_TARGET, NULL, error) < 0)
        return NULL;
    g_autoptr(GBytes) bytes = g_memory_output_stream_steal_as_bytes(G_MEMORY_OUTPUT_STREAM(memory));
    return parse_bytes(bytes, error);
}

void body_abandon(GInputStream *body) {
    g_autoptr(GCancellable) cancelled = g_cancellable_new();
    g_cancellable_cancel(cancelled);
    g_input_stream_close(body, cancelled, NULL);
}
