#include "cli/stage/s3.h"

#include <fcntl.h>
#include <libsoup/soup.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/tls.h"
#include "model/step_layout.h"
#include "shim/launcher/shared.h"

enum { MOST_TRIES = 5, SILENT_SECONDS = 60, DIGEST_BYTES = 32, TOO_MANY_REQUESTS = 429 };

#define SETTINGS "cluster.artifacts in the server's config.yaml"

struct S3 {
    SoupSession *session; /* made on first use */
    const char *endpoint, *region, *secret_name;
    char *key_id, *secret_key, *token;
};

/* A Secret that was made from a file often ends in a newline. */
static char *credential(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? g_strstrip(g_strdup(value)) : NULL;
}

static const char *setting(const char *name) {
    const char *value = g_getenv(name);
    return value ? value : "";
}

S3 *s3_new(void) {
    S3 *s3 = g_new(S3, 1);
    *s3 = (S3){NULL,
               setting(S3_ENDPOINT_VARIABLE),
               setting(S3_REGION_VARIABLE),
               setting(S3_SECRET_VARIABLE),
               credential("AWS_ACCESS_KEY_ID"),
               credential("AWS_SECRET_ACCESS_KEY"),
               credential("AWS_SESSION_TOKEN")};
    return s3;
}

void s3_free(S3 *s3) {
    g_clear_object(&s3->session);
    g_free(s3->key_id);
    g_free(s3->secret_key);
    g_free(s3->token);
    g_free(s3);
}

static char *signature_of(const S3 *s3, const char *scope, const char *text) {
    g_autofree char *first = g_strconcat("AWS4", s3->secret_key, NULL);
    g_auto(GStrv) steps = g_strsplit(scope, "/", -1);
    guint8 key[DIGEST_BYTES];
    for (char **step = steps; *step; step++) {
        g_autoptr(GHmac) mac = step == steps
                                   ? g_hmac_new(G_CHECKSUM_SHA256, (guchar *)first, strlen(first))
                                   : g_hmac_new(G_CHECKSUM_SHA256, key, sizeof key);
        g_hmac_update(mac, (guchar *)*step, -1);
        g_hmac_get_digest(mac, key, &(gsize){sizeof key});
    }
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, key, sizeof key, text, -1);
}

static char *host_of(GUri *uri) {
    const char *host = g_uri_get_host(uri);
    GString *text = g_string_new(NULL);
    g_string_printf(text, strchr(host, ':') ? "[%s]" : "%s", host);
    if (g_uri_get_port(uri) > 0)
        g_string_append_printf(text, ":%d", g_uri_get_port(uri));
    return g_string_free(text, FALSE);
}

static void sign(const S3 *s3, SoupMessage *message, GBytes *body) {
    GUri *uri = soup_message_get_uri(message);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *host = host_of(uri);
    g_autofree char *payload = body ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, body)
                                    : g_compute_checksum_for_string(G_CHECKSUM_SHA256, "", 0);
    const char *fields[][2] = {{"host", host},
                               {"x-amz-content-sha256", payload},
                               {"x-amz-date", stamp},
                               {"x-amz-security-token", s3->token}};
    SoupMessageHeaders *headers = soup_message_get_request_headers(message);
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fields) && fields[i][1]; i++) {
        soup_message_headers_replace(headers, fields[i][0], fields[i][1]);
        g_string_append_printf(lines, "%s:%s\n", fields[i][0], fields[i][1]);
        g_string_append_printf(names, "%s%s", i ? ";" : "", fields[i][0]);
    }
    const char *query = g_uri_get_query(uri);
    g_autofree char *canonical =
        g_strjoin("\n", soup_message_get_method(message), g_uri_get_path(uri), query ? query : "",
                  lines->str, names->str, payload, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, canonical, -1);
    g_autofree char *scope = g_strdup_printf("%.8s/%s/s3/aws4_request", stamp, s3->region);
    g_autofree char *text = g_strjoin("\n", "AWS4-HMAC-SHA256", stamp, scope, digest, NULL);
    g_autofree char *signature = signature_of(s3, scope, text);
    g_autofree char *authorization =
        g_strdup_printf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                        s3->key_id, scope, names->str, signature);
    soup_message_headers_replace(headers, "Authorization", authorization);
}

static SoupMessage *message_new(const S3 *s3, S3Request request, GError **error) {
    g_autoptr(GString) url = g_string_new(s3->endpoint);
    g_string_append(url, g_str_has_suffix(url->str, "/") ? "" : "/");
    g_string_append_uri_escaped(url, request.place, "/", FALSE);
    for (const char *const *word = request.query; word && *word; word += 2) {
        g_string_append_printf(url, "%c%s=", word == request.query ? '?' : '&', word[0]);
        g_string_append_uri_escaped(url, word[1], NULL, FALSE);
    }
    SoupMessage *message = soup_message_new(request.method, url->str);
    if (!message) {
        error_set(error, WHERRY_ERROR_INVALID, "\"%s\" is not an address of S3; mend " SETTINGS,
                  s3->endpoint);
        return NULL;
    }
    soup_message_add_flags(message, SOUP_MESSAGE_NO_REDIRECT | SOUP_MESSAGE_IDEMPOTENT);
    if (request.body)
        soup_message_set_request_body_from_bytes(message, "application/octet-stream", request.body);
    if (s3->key_id && s3->secret_key)
        sign(s3, message, request.body);
    return message;
}

static void on_xml_text(GMarkupParseContext *context, const char *text, gsize length, void *reply,
                        GError **unused) {
    const char *element = g_markup_parse_context_get_element(context);
    if (!json_object_get(reply, element))
        json_object_set_new(reply, element, json_array());
    json_array_append_new(json_object_get(reply, element), json_stringn(text, length));
}

const char *s3_reply_text(const json_t *reply, const char *element) {
    return json_string_value(json_array_get(json_object_get(reply, element), 0));
}

static bool report_lost(const S3 *s3, const GError *cause, GError **error) {
    return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                     "cannot reach S3 at %s: %s; check that it runs, and the endpoint of " SETTINGS,
                     s3->endpoint, cause->message);
}

static bool report_refusal(const S3 *s3, guint status, const char *code, GError **error) {
    const char *said = code ? code : soup_status_get_phrase(status);
    if (status == SOUP_STATUS_NOT_FOUND && !text_is(code, "NoSuchBucket"))
        return error_set(error, WHERRY_ERROR_NOT_FOUND, S3_HAS_NOTHING);
    if (status == SOUP_STATUS_FORBIDDEN || status == SOUP_STATUS_UNAUTHORIZED)
        return error_set(error, WHERRY_ERROR_FORBIDDEN,
                         "S3 answered %s; put an AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY that "
                         "have the right in this namespace's Secret %s",
                         said, s3->secret_name);
    if (status >= SOUP_STATUS_INTERNAL_SERVER_ERROR || status == TOO_MANY_REQUESTS ||
        SOUP_STATUS_IS_SUCCESSFUL(status))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE, "S3 answered %s; try again later", said);
    return error_set(error, WHERRY_ERROR_INVALID,
                     "S3 answered %s; check the bucket, and the region of " SETTINGS, said);
}

static json_t *read_reply(const S3 *s3, SoupMessage *message, GInputStream *body, GError **error) {
    static const GMarkupParser PARSER = {.text = on_xml_text};
    json_auto_t *reply = json_object();
    g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&PARSER, 0, reply, NULL);
    g_autoptr(GError) failure = NULL;
    char chunk[8192];
    bool is_xml = true;
    for (gssize length;
         (length = g_input_stream_read(body, chunk, sizeof chunk, NULL, &failure));) {
        if (length < 0) {
            report_lost(s3, failure, error);
            return NULL;
        }
        is_xml = is_xml && g_markup_parse_context_parse(parser, chunk, length, NULL);
    }
    guint status = soup_message_get_status(message);
    /* The end of an upload in parts can fail after its status was sent. */
    if (!SOUP_STATUS_IS_SUCCESSFUL(status) || s3_reply_text(reply, "Code")) {
        report_refusal(s3, status, s3_reply_text(reply, "Code"), error);
        return NULL;
    }
    SoupMessageHeaders *headers = soup_message_get_response_headers(message);
    json_put(reply, "etag", json_text(soup_message_headers_get_one(headers, "ETag")));
    return json_incref(reply);
}

static bool save_body(const S3 *s3, GInputStream *body, const char *path, GError **error) {
    enum { CHUNK = 256 * 1024 };
    AUTO_FD int fd =
        shared_make_parents(path) ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    g_autofree char *chunk = g_malloc(CHUNK);
    g_autoptr(GError) failure = NULL;
    gssize length = 1;
    while (fd >= 0 && (length = g_input_stream_read(body, chunk, CHUNK, NULL, &failure)) > 0) {
        if (!fd_write_all(fd, chunk, (size_t)length))
            break;
    }
    if (length < 0)
        return report_lost(s3, failure, error);
    return length == 0 || error_set_errno(error, "cannot write %s", path);
}

/* With a `path`, a good reply's body goes there. */
static json_t *try_once(S3 *s3, S3Request request, const char *path, GError **error) {
    g_autoptr(SoupMessage) message = message_new(s3, request, error);
    if (!message)
        return NULL;
    if (!s3->session) {
        s3->session =
            soup_session_new_with_options("proxy-resolver", NULL, "timeout", SILENT_SECONDS, NULL);
        if (text_is(g_uri_get_scheme(soup_message_get_uri(message)), "https"))
            tls_trust(s3->session, NULL);
        /* An object is wanted as it is stored. */
        soup_session_remove_feature_by_type(s3->session, SOUP_TYPE_CONTENT_DECODER);
    }
    g_autoptr(GError) failure = NULL;
    g_autoptr(GInputStream) body = soup_session_send(s3->session, message, NULL, &failure);
    if (!body) {
        report_lost(s3, failure, error);
        return NULL;
    }
    if (!path || soup_message_get_status(message) != SOUP_STATUS_OK)
        return read_reply(s3, message, body, error);
    return save_body(s3, body, path, error) ? json_object() : NULL;
}

static json_t *persist(S3 *s3, S3Request request, const char *path, GError **error) {
    for (int tries = 1;; tries++) {
        g_autoptr(GError) failure = NULL;
        json_t *reply = try_once(s3, request, path, &failure);
        if (reply)
            return reply;
        if (tries == MOST_TRIES || !error_is(failure, WHERRY_ERROR_UNAVAILABLE)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        g_usleep((gulong)backoff(200 * MILLISECOND, 5 * SECOND, tries));
    }
}

json_t *s3_call(S3 *s3, S3Request request, GError **error) {
    return persist(s3, request, NULL, error);
}

bool s3_save(S3 *s3, const char *place, const char *path, GError **error) {
    json_auto_t *reply = persist(s3, (S3Request){"GET", place}, path, error);
    return reply != NULL;
}
