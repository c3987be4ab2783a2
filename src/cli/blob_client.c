#include "cli/blob_client.h"

#include <gio/gunixinputstream.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/secrets.h"
#include "cli/trust.h"
#include "model/step_layout.h"

#define FINGERPRINT_VARIABLE "WHERRY_BLOB_FINGERPRINT"
#define TOKEN_VARIABLE "WHERRY_BLOB_TOKEN"

char *blob_route(Blob blob, const Kind *kind) {
    g_autofree char *namespace = g_uri_escape_string(blob.namespace, NULL, FALSE);
    g_autofree char *name = g_uri_escape_string(blob.name, NULL, FALSE);
    char *route = g_strdup_printf("/wherry/v1/namespaces/%s/blobs/%s", namespace, name);
    route_add(&route, "for", kind ? kind->plural : NULL);
    return route;
}

json_t *blob_reserve(Client *client, Blob blob, const Kind *kind, GError **error) {
    g_autofree char *route = blob_route(blob, kind);
    return client_call(client, "POST", route, NULL, error);
}

bool blob_upload(Client *client, Blob blob, const Kind *kind, int fd, GError **error) {
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return error_set_errno(error, "cannot read the archive");
    g_autofree char *route = blob_route(blob, kind);
    g_autoptr(GInputStream) body = g_unix_input_stream_new(fd, FALSE);
    return client_upload(client, route, body, size, error);
}

void blob_release(Client *client, Blob blob, const Kind *kind) {
    g_autofree char *route = blob_route(blob, kind);
    json_decref(client_call(client, "DELETE", route, NULL, NULL));
}

bool blob_check_reach(const Client *client, GError **error) {
    if (!json_string_at(client_server(client), "cluster.advertiseUrl"))
        return error_set(error, WHERRY_ERROR_UNAVAILABLE,
                         "pods get and send files through the server, which is outside the "
                         "cluster; start it with --advertise-url https://HOST:PORT, an address at "
                         "which they reach it");
    return json_string_at(client_server(client), "cluster.image") ||
           error_set(error, WHERRY_ERROR_UNAVAILABLE,
                     "pods get and send files with Wherry's own image, and the server does not "
                     "know its name; set cluster.image in its config.yaml");
}

json_t *blob_secret_new(const Client *client, Blob blob, const char *name, const char *token) {
    const json_t *server = client_server(client);
    g_autofree char *url = target_normal_url(json_string_at(server, "cluster.advertiseUrl"));
    /* At the address that this command uses, an Ingress may show a certificate of its own. */
    const Target *own = client_target(client);
    g_autofree char *fingerprint =
        text_is(own->url, url) && !own->ca_file
            ? g_strdup(own->fingerprint)
            : fingerprint_of_pem(json_string_or(server, "certificate", ""));
    json_t *secret = object_new(KIND_SECRET, blob.namespace, name);
    secret_put(secret, SERVER_URL_VARIABLE, url, -1);
    secret_put(secret, TOKEN_VARIABLE, token, -1);
    if (fingerprint)
        secret_put(secret, FINGERPRINT_VARIABLE, fingerprint, -1);
    return secret;
}

Client *blob_client_open(GError **error) {
    g_auto(Target) target = {.url = g_strdup(g_getenv(SERVER_URL_VARIABLE)),
                             .fingerprint = g_strdup(g_getenv(FINGERPRINT_VARIABLE)),
                             .token = g_strdup(g_getenv(TOKEN_VARIABLE)),
                             .opens_one_blob = true};
    if (target.url && target.token)
        return client_open(&target, error);
    error_set(error, WHERRY_ERROR_INVALID,
              "this is for Wherry's own containers, which have " TOKEN_VARIABLE
              "; use `wherry cp`");
    return NULL;
}

void blob_explain_lost_server(GError **error) {
    bool is_distrusted =
        error_is(*error, WHERRY_ERROR_UNAUTHORIZED) || error_is(*error, WHERRY_ERROR_FORBIDDEN);
    if (!is_distrusted && !error_is(*error, WHERRY_ERROR_UNAVAILABLE))
        return;
    g_autofree char *cause = g_strndup((*error)->message, strcspn((*error)->message, ";"));
    WherryError code = is_distrusted ? WHERRY_ERROR_FORBIDDEN : WHERRY_ERROR_UNAVAILABLE;
    g_clear_error(error);
    error_set(error, code, "%s; %s", cause,
              is_distrusted ? "see that --advertise-url leads to this server, and run it again"
                            : "see that the server runs, and that pods reach its --advertise-url");
}
