#include "cluster/kube/connection.h"

#include <string.h>

#include "base/sending.h"
#include "base/text.h"
#include "cluster/later.h"

#define INSTALL_HINT "`kubectl apply -k deploy`"
#define MISSING_RESOURCE "the cluster does not serve "

enum {
    MOST_IN_FLIGHT = 16,
    MOST_TRIES = 8,
    LONGEST_PAUSE_SECONDS = 30,
    READ_BYTES = 8192,
    LONGEST_LINE = 8 << 20,
    TOO_MANY_REQUESTS = 429,
};

struct Connection {
    Identity *identity;
    GQueue waiting;
    int in_flight;
    json_t *troubles; /* by method and resource */
};

/* One request, over all its tries. A LineStream is one whose reply is read as it comes. */
typedef struct LineStream {
    Connection *connection;
    const char *method;
    char *url;
    char *resource;
    GBytes *body;
    Caller caller;
    SoupMessage *message;
    int tries;
    bool takes_turns;
    bool may_lack_right;
    ClusterDone done;
    void *data;

    const LineHooks *hooks;
    GCancellable *stop;
    GInputStream *input;
    GString *text;
    bool is_held; /* open, and not yet read */
} Transfer;

static void start(void *transfer);

Connection *connection_new(Identity *identity) {
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){identity, .troubles = json_object()};
    return connection;
}

const char *connection_trouble(const Connection *connection) {
    return json_string_value(json_object_iter_value(json_object_iter(connection->troubles)));
}

void route_append(GString *route, const char *name, const char *value) {
    if (!value || !*value)
        return;
    g_string_append_printf(route, "%c%s=", strchr(route->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(route, value, NULL, FALSE);
}

bool error_is_missing_resource(const GError *error) {
    return error_is(error, WHERRY_ERROR_NOT_FOUND) &&
           g_str_has_prefix(error->message, MISSING_RESOURCE);
}

static bool is_callers(const Transfer *transfer) {
    return transfer->caller.token || transfer->caller.account;
}

/* A lack of rights lasts until that very request works; any other trouble, until any does. */
static void note_trouble(const Transfer *transfer, const GError *error, bool is_about_rights) {
    json_t *troubles = transfer->connection->troubles;
    if (is_callers(transfer) || (is_about_rights && transfer->may_lack_right) ||
        (!error && !json_object_size(troubles)))
        return;
    g_autofree char *topic = g_strconcat(transfer->method, " ", transfer->resource, NULL);
    const char *key = is_about_rights ? topic : "";
    if (!error) {
        if (json_object_del(troubles, "") == 0)
            g_info("the Kubernetes API server answers again");
        json_object_del(troubles, topic);
        return;
    }
    if (!json_object_get(troubles, key))
        g_message("%s", error->message);
    json_object_set_new(troubles, key, json_text(error->message));
}

static GError *unreachable(const Transfer *transfer, const GError *cause) {
    GError *error = NULL;
    error_set(&error, WHERRY_ERROR_UNAVAILABLE,
              "cannot reach the Kubernetes API server at %s (%s); %s, and Wherry keeps trying",
              identity_config(transfer->connection->identity)->server, cause->message,
              g_error_matches(cause, G_TLS_ERROR, G_TLS_ERROR_BAD_CERTIFICATE)
                  ? "check certificate-authority in the kubeconfig"
                  : "check the network and the cluster");
    note_trouble(transfer, error, false);
    return error;
}

static GError *refusal(const Transfer *transfer, const json_t *status) {
    guint code = soup_message_get_status(transfer->message);
    const char *path = identity_config(transfer->connection->identity)->path;
    const char *message = json_string_or(status, "message", soup_status_get_phrase(code));
    GError *error = NULL;
    if (code == SOUP_STATUS_UNAUTHORIZED && !transfer->caller.token) {
        error_set(&error, WHERRY_ERROR_UNAVAILABLE,
                  "the Kubernetes API server refuses the credential from %s, which may have "
                  "expired; renew it there, and Wherry carries on",
                  path ? path : "the pod's service account");
        note_trouble(transfer, error, false);
    } else if (code == SOUP_STATUS_NOT_FOUND && !json_at(status, "details.name")) {
        error_set(&error, WHERRY_ERROR_NOT_FOUND,
                  MISSING_RESOURCE "%s; install Wherry's CRDs with " INSTALL_HINT,
                  transfer->resource);
    } else if (code == SOUP_STATUS_FORBIDDEN && strstr(message, "\" cannot impersonate ")) {
        error_set(&error, WHERRY_ERROR_FORBIDDEN,
                  "the cluster does not let Wherry act for this login (%s); " LOGINS_FIX, message);
    } else if (code == SOUP_STATUS_FORBIDDEN && strstr(message, "\" cannot ")) {
        error_set(&error, WHERRY_ERROR_FORBIDDEN, "%s; %s", message,
                  is_callers(transfer) ? "ask the cluster's administrator for that right"
                                       : "grant it that right, as " INSTALL_HINT " does");
        note_trouble(transfer, error, true);
    } else if (code == TOO_MANY_REQUESTS || code > SOUP_STATUS_NOT_IMPLEMENTED) {
        error_set(&error, WHERRY_ERROR_UNAVAILABLE,
                  "the Kubernetes API server is not ready (%s); try again shortly", message);
    } else {
        error = error_from_status(status);
    }
    return error;
}

static void start_waiting(Connection *connection) {
    while (connection->in_flight < MOST_IN_FLIGHT && connection->waiting.length) {
        connection->in_flight++;
        start(g_queue_pop_head(&connection->waiting));
    }
}

static void finish(json_t *result, const GError *error, void *data) {
    g_autofree Transfer *transfer = data;
    if (transfer->done)
        transfer->done(result, error, transfer->data);
    if (transfer->hooks && !g_cancellable_is_cancelled(transfer->stop))
        transfer->hooks->ended(error, transfer->data);
    if (transfer->input) {
        /* Otherwise closing would read on to the end. */
        g_cancellable_cancel(transfer->stop);
        g_input_stream_close(transfer->input, transfer->stop, NULL);
        g_object_unref(transfer->input);
    }
    if (transfer->text)
        g_string_free(transfer->text, TRUE);
    g_clear_object(&transfer->stop);
    g_clear_object(&transfer->message);
    g_clear_pointer(&transfer->body, g_bytes_unref);
    g_free(transfer->url);
    g_free(transfer->resource);
    caller_clear(&transfer->caller);
    if (transfer->takes_turns) {
        transfer->connection->in_flight--;
        start_waiting(transfer->connection);
    }
}

static void fail(Transfer *transfer, GError *error) {
    finish(NULL, error, transfer);
    g_error_free(error);
}

static gboolean on_pause_over(void *transfer) {
    start(transfer);
    return G_SOURCE_REMOVE;
}

static bool tries_again(Transfer *transfer) {
    guint code = soup_message_get_status(transfer->message);
    if (code == SOUP_STATUS_UNAUTHORIZED && !transfer->caller.token) {
        identity_distrust(transfer->connection->identity);
        if (transfer->tries > 1)
            return false;
        start(transfer);
        return true;
    }
    if (code != TOO_MANY_REQUESTS || transfer->tries == MOST_TRIES)
        return false;
    const char *after = soup_message_headers_get_one(
        soup_message_get_response_headers(transfer->message), "Retry-After");
    gint64 seconds = CLAMP(after ? g_ascii_strtoll(after, NULL, 10) : 1, 1, LONGEST_PAUSE_SECONDS);
    g_timeout_add((guint)seconds * 1000, on_pause_over, transfer);
    return true;
}

static void take_reply(Transfer *transfer, const char *bytes, size_t length) {
    if (tries_again(transfer))
        return;
    json_auto_t *reply = length ? json_loadb(bytes, length, 0, NULL) : NULL;
    if (!SOUP_STATUS_IS_SUCCESSFUL(soup_message_get_status(transfer->message)) || !reply) {
        fail(transfer, refusal(transfer, reply));
        return;
    }
    note_trouble(transfer, NULL, false);
    finish(reply, NULL, transfer);
}

static void on_replied(GObject *session, GAsyncResult *result, void *data) {
    g_autoptr(SoupSession) held = SOUP_SESSION(session);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes = soup_session_send_and_read_finish(held, result, &error);
    if (bytes)
        take_reply(data, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    else
        fail(data, unreachable(data, error));
}

static void give_lines(Transfer *transfer, bool is_last) {
    GString *text = transfer->text;
    const char *line = text->str;
    const char *end = text->str + text->len;
    while (line < end && !g_cancellable_is_cancelled(transfer->stop)) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        if (!newline && !is_last && end - line < LONGEST_LINE)
            break;
        transfer->hooks->line(line, (size_t)((newline ? newline : end) - line), newline != NULL,
                              transfer->data);
        line = newline ? newline + 1 : end;
    }
    g_string_erase(text, 0, line - text->str);
}

static void read_on(Transfer *transfer);

static void on_read(GObject *input, GAsyncResult *result, void *data) {
    Transfer *transfer = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) bytes =
        g_input_stream_read_bytes_finish(G_INPUT_STREAM(input), result, &error);
    if (!bytes) {
        finish(NULL, error, transfer);
        return;
    }
    size_t length = g_bytes_get_size(bytes);
    g_string_append_len(transfer->text, length ? g_bytes_get_data(bytes, NULL) : "",
                        (gssize)length);
    bool is_good = SOUP_STATUS_IS_SUCCESSFUL(soup_message_get_status(transfer->message));
    if (is_good)
        give_lines(transfer, length == 0);
    if (length) {
        read_on(transfer);
    } else if (is_good) {
        finish(NULL, NULL, transfer);
    } else {
        g_clear_object(&transfer->input);
        take_reply(transfer, transfer->text->str, transfer->text->len);
    }
}

static void read_on(Transfer *transfer) {
    g_input_stream_read_bytes_async(transfer->input, READ_BYTES, G_PRIORITY_DEFAULT, transfer->stop,
                                    on_read, transfer);
}

static void on_opened(GObject *session, GAsyncResult *result, void *data) {
    Transfer *transfer = data;
    g_autoptr(GError) error = NULL;
    transfer->input = soup_session_send_finish(SOUP_SESSION(session), result, &error);
    /* The message keeps its session, which a new credential may otherwise replace. */
    g_object_set_data_full(G_OBJECT(transfer->message), "session", session, g_object_unref);
    if (!transfer->input && g_cancellable_is_cancelled(transfer->stop)) {
        finish(NULL, error, transfer);
    } else if (!transfer->input) {
        fail(transfer, unreachable(transfer, error));
    } else {
        bool is_good = SOUP_STATUS_IS_SUCCESSFUL(soup_message_get_status(transfer->message));
        if (is_good)
            note_trouble(transfer, NULL, false);
        g_string_truncate(transfer->text, 0);
        transfer->is_held =
            is_good && transfer->hooks->opened && !g_cancellable_is_cancelled(transfer->stop);
        if (transfer->is_held)
            transfer->hooks->opened(transfer->data);
        else
            read_on(transfer);
    }
}

/* A token is signed with itself, and an account with the server's credential and these. */
static bool impersonate(const Transfer *transfer, GError **error) {
    if (transfer->caller.token || !transfer->caller.account)
        return true;
    json_auto_t *user = impersonated_user(transfer->caller.account, error);
    SoupMessageHeaders *headers = soup_message_get_request_headers(transfer->message);
    if (user)
        soup_message_headers_append(headers, "Impersonate-User", json_string_at(user, "username"));
    EACH_ITEM(group, json_at(user, "groups")) {
        soup_message_headers_append(headers, "Impersonate-Group", json_string_value(group));
    }
    return user != NULL;
}

static void on_ready(const GError *error, void *data) {
    Transfer *transfer = data;
    if (error) {
        note_trouble(transfer, error, false);
        answer_later(NULL, g_error_copy(error), finish, transfer);
        return;
    }
    g_clear_object(&transfer->message);
    SoupMessage *message = transfer->message = soup_message_new(transfer->method, transfer->url);
    GError *refused = NULL;
    if (!impersonate(transfer, &refused)) {
        answer_later(NULL, refused, finish, transfer);
        return;
    }
    /* Names are fixed and updates conditional, so a repeat does no harm. Without the flag, libsoup
     * opens a new connection for every POST. */
    soup_message_add_flags(message, SOUP_MESSAGE_NO_REDIRECT | SOUP_MESSAGE_IDEMPOTENT);
    soup_message_disable_feature(message, SOUP_TYPE_AUTH_MANAGER);
    if (transfer->body)
        soup_message_set_request_body_from_bytes(message,
                                                 text_is(transfer->method, "PATCH")
                                                     ? "application/merge-patch+json"
                                                     : "application/json",
                                                 transfer->body);
    SoupSession *session = g_object_ref(identity_sign(
        transfer->connection->identity, message, transfer->caller.token, transfer->hooks != NULL));
    if (transfer->hooks)
        soup_session_send_async(session, message, SENDING_PRIORITY, transfer->stop, on_opened,
                                transfer);
    else
        soup_session_send_and_read_async(session, message, SENDING_PRIORITY, NULL, on_replied,
                                         transfer);
}

static void start(void *data) {
    Transfer *transfer = data;
    transfer->tries++;
    if (transfer->caller.token)
        on_ready(NULL, transfer);
    else
        identity_when_ready(transfer->connection->identity, on_ready, transfer);
}

static Transfer *transfer_new(Connection *connection, Exchange exchange, void *data) {
    char *body = exchange.body ? json_compact(exchange.body) : NULL;
    Transfer *transfer = g_new(Transfer, 1);
    *transfer = (Transfer){
        .connection = connection,
        .method = exchange.method,
        .url = g_strconcat(identity_config(connection->identity)->server, exchange.route, NULL),
        .resource = g_strdup(exchange.resource),
        .body = body            ? g_bytes_new_take(body, strlen(body))
                : exchange.text ? g_bytes_ref(exchange.text)
                                : NULL,
        .caller = caller_copy(exchange.caller),
        .may_lack_right = exchange.may_lack_right,
        .data = data,
    };
    return transfer;
}

void connection_send(Connection *connection, Exchange exchange, ClusterDone done, void *data) {
    Transfer *transfer = transfer_new(connection, exchange, data);
    transfer->done = done;
    transfer->takes_turns = exchange.takes_turns;
    if (transfer->takes_turns)
        g_queue_push_tail(&connection->waiting, transfer);
    else
        start(transfer);
    start_waiting(connection);
}

LineStream *connection_stream(Connection *connection, Exchange exchange, const LineHooks *hooks,
                              void *data) {
    Transfer *transfer = transfer_new(connection, exchange, data);
    transfer->hooks = hooks;
    transfer->stop = g_cancellable_new();
    transfer->text = g_string_new(NULL);
    start(transfer);
    return transfer;
}

bool line_stream_is_open(const LineStream *stream) {
    return stream->input && !stream->is_held;
}

void line_stream_read(LineStream *stream) {
    if (!stream->is_held)
        return;
    stream->is_held = false;
    read_on(stream);
}

void line_stream_stop(LineStream *stream) {
    g_cancellable_cancel(stream->stop);
    line_stream_read(stream);
}
