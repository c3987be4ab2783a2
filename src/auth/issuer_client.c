#include "auth/issuer_client.h"

#include <string.h>

#include "auth/login_settings.h"
#include "base/address.h"
#include "base/sending.h"
#include "base/text.h"
#include "base/tls.h"

enum { LONGEST_ANSWER = 256 * 1024, MOST_CONNECTIONS = 4, MOST_UNDER_WAY = 128 };

struct IssuerClient {
    const json_t *settings;
    SoupSession *session; /* made on first use, as the system's authorities are slow to load */
    int under_way;
};

typedef struct {
    IssuerClient *client;
    const char *what;
    ClusterDone done;
    void *data;
    SoupMessage *message;
    GInputStream *body;
    GCancellable *stop;
    guint timer;
    char *answer;
    GError *error;
} Exchange;

IssuerClient *issuer_client_new(const json_t *settings) {
    return g_memdup2(&(IssuerClient){settings}, sizeof(IssuerClient));
}

static void finish(Exchange *exchange, json_t *answer) {
    exchange->client->under_way--;
    exchange->done(answer, exchange->error, exchange->data);
    g_clear_handle_id(&exchange->timer, g_source_remove);
    g_clear_object(&exchange->body);
    g_clear_object(&exchange->message);
    g_clear_error(&exchange->error);
    g_object_unref(exchange->stop);
    g_free(exchange->answer);
    g_free(exchange);
}

static void fail_to_reach(Exchange *exchange, const GError *cause) {
    bool is_late = g_cancellable_is_cancelled(exchange->stop);
    error_set(&exchange->error, WHERRY_ERROR_UNAVAILABLE,
              "cannot get %s from the issuer %s (%s); %s", exchange->what,
              json_string_at(exchange->client->settings, "issuer"),
              is_late ? "no answer in time" : cause->message,
              cause->domain == G_TLS_ERROR ? "check its certificate, and login.oidc.rootCA"
                                           : "try again later");
    finish(exchange, NULL);
}

static void on_read(GObject *body, GAsyncResult *result, void *data) {
    Exchange *exchange = data;
    g_autoptr(GError) cause = NULL;
    size_t length;
    if (!g_input_stream_read_all_finish(exchange->body, result, &length, &cause)) {
        fail_to_reach(exchange, cause);
        return;
    }
    json_auto_t *answer = json_loadb(exchange->answer, length, 0, NULL);
    guint status = soup_message_get_status(exchange->message);
    const char *refusal = json_string_at(answer, "error");
    if (refusal && SOUP_STATUS_IS_CLIENT_ERROR(status))
        error_set(&exchange->error, WHERRY_ERROR_UNAUTHORIZED,
                  "the issuer refused to give %s (%.60s); %s", exchange->what, refusal,
                  text_is(refusal, "invalid_grant") ? "log in again"
                                                    : "check the client's settings in login.oidc");
    else if (status != SOUP_STATUS_OK || !json_is_object(answer))
        error_set(&exchange->error, WHERRY_ERROR_UNAVAILABLE,
                  "the issuer %s did not give %s as JSON (status %u); try again later, or check "
                  "login.oidc.issuer",
                  json_string_at(exchange->client->settings, "issuer"), exchange->what, status);
    finish(exchange, exchange->error ? NULL : answer);
}

static void on_sent(GObject *session, GAsyncResult *result, void *data) {
    Exchange *exchange = data;
    g_autoptr(GError) cause = NULL;
    exchange->body = soup_session_send_finish(SOUP_SESSION(session), result, &cause);
    if (!exchange->body) {
        fail_to_reach(exchange, cause);
        return;
    }
    exchange->answer = g_malloc(LONGEST_ANSWER);
    g_input_stream_read_all_async(exchange->body, exchange->answer, LONGEST_ANSWER,
                                  G_PRIORITY_DEFAULT, exchange->stop, on_read, exchange);
}

static bool open_session(IssuerClient *client, GError **error) {
    if (client->session)
        return true;
    const char *file = json_string_at(client->settings, "rootCA");
    g_autoptr(GTlsDatabase) authorities = file ? g_tls_file_database_new(file, NULL) : NULL;
    if (file && (!authorities || !g_file_test(file, G_FILE_TEST_IS_REGULAR)))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "login.oidc.rootCA: cannot read %s; name a file in PEM format", file);
    client->session = soup_session_new_with_options("proxy-resolver", NULL, "max-conns-per-host",
                                                    MOST_CONNECTIONS, "user-agent", "wherry", NULL);
    soup_session_remove_feature_by_type(client->session, SOUP_TYPE_AUTH_MANAGER);
    tls_trust(client->session, authorities);
    return true;
}

static SoupMessage *message_for(IssuerRequest request, GError **error) {
    SoupMessage *message = url_is_private(request.url)
                               ? soup_message_new(request.form ? "POST" : "GET", request.url)
                               : NULL;
    if (!message) {
        error_set(error, WHERRY_ERROR_UNAVAILABLE,
                  "the issuer names no https address for %s; check its settings", request.what);
        return NULL;
    }
    soup_message_add_flags(message, SOUP_MESSAGE_NO_REDIRECT);
    SoupMessageHeaders *headers = soup_message_get_request_headers(message);
    soup_message_headers_append(headers, "Accept", "application/json");
    if (request.authorization)
        soup_message_headers_append(headers, "Authorization", request.authorization);
    if (request.form) {
        g_autoptr(GBytes) form = g_bytes_new(request.form, strlen(request.form));
        soup_message_set_request_body_from_bytes(message, SOUP_FORM_MIME_TYPE_URLENCODED, form);
    }
    return message;
}

static gboolean on_refused(void *exchange) {
    finish(exchange, NULL);
    return G_SOURCE_REMOVE;
}

static gboolean on_too_late(void *data) {
    Exchange *exchange = data;
    exchange->timer = 0;
    g_cancellable_cancel(exchange->stop);
    return G_SOURCE_REMOVE;
}

void issuer_request(IssuerClient *client, IssuerRequest request, ClusterDone done, void *data) {
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){client, request.what, done, data, .stop = g_cancellable_new()};
    if (++client->under_way > MOST_UNDER_WAY)
        error_set(&exchange->error, WHERRY_ERROR_UNAVAILABLE,
                  "too many logins are waiting for the issuer; try again in a moment");
    else if (open_session(client, &exchange->error))
        exchange->message = message_for(request, &exchange->error);
    if (exchange->error) {
        g_idle_add(on_refused, exchange);
        return;
    }
    exchange->timer = timer_after(settings_timeout(client->settings), on_too_late, exchange);
    soup_session_send_async(client->session, exchange->message, SENDING_PRIORITY, exchange->stop,
                            on_sent, exchange);
}
