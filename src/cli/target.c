#include "cli/target.h"

#include <gio/gio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/contexts.h"
#include "model/kubeconfig.h"

static const char *variable(const char *name) {
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool is_loopback(const char *host) {
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host);
    return address ? g_inet_address_get_is_loopback(address) : text_is(host, "localhost");
}

bool target_check_url(const char *url, GError **error) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : NULL;
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (uri && g_uri_get_userinfo(uri))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "the address holds a user name or password; take that out, and set "
                         "WHERRY_TOKEN instead");
    if (!(text_is(scheme, "https") || text_is(scheme, "http")) || !host || !*host ||
        g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "\"%s\" is not a server's address; write it like https://HOST:6443", url);
    if (text_is(scheme, "http") && !is_loopback(host))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "%s would send the token over the network unencrypted; use https", url);
    return true;
}

char *target_normal_url(const char *url) {
    return g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
}

static char *path_in(const char *name) {
    return variable(name) ? g_canonicalize_filename(variable(name), NULL) : NULL;
}

bool target_set_remote(Target *target, const char *url, GError **error) {
    if (!target_check_url(url, error))
        return false;
    g_autofree char *normal_url = target_normal_url(url);
    if (variable("WHERRY_TOKEN") || variable("WHERRY_TOKEN_FILE")) {
        target->url = g_steal_pointer(&normal_url);
        target->token = g_strdup(variable("WHERRY_TOKEN"));
        target->token_file = target->token ? NULL : path_in("WHERRY_TOKEN_FILE");
        target->ca_file = path_in("WHERRY_CA_FILE");
        return true;
    }
    json_auto_t *contexts = contexts_load(error);
    if (!contexts)
        return false;
    const char *name = contexts_name_for_url(contexts, normal_url);
    if (!name)
        return error_set(error, WHERRY_ERROR_UNAUTHORIZED,
                         "%s needs a token; run `wherry login %s`, or set WHERRY_TOKEN or "
                         "WHERRY_TOKEN_FILE to the one that `wherry status -o json` prints there",
                         url, url);
    return contexts_get_target(contexts, name, target, error);
}

static char *token_from_kubeconfig(const Target *target, GError **error) {
    g_autoptr(Kubeconfig) config = kubeconfig_load(target->kubeconfig, target->kube_context, error);
    g_auto(Credential) credential = {0};
    if (!config || !kubeconfig_credential(config, &credential, error))
        return NULL;
    if (!credential.token)
        error_set(error, WHERRY_ERROR_UNAUTHORIZED,
                  "the context %s of %s has %s; get a token, as with `kubectl create token "
                  "ACCOUNT`, and pipe it to `wherry login %s`",
                  config->context, target->kubeconfig,
                  credential.certificate
                      ? "only a client certificate, which Wherry cannot pass on to Kubernetes"
                      : "no token",
                  target->url);
    return g_strdup(credential.token);
}

static char *read_token(const Target *target, GError **error) {
    if (target->kubeconfig)
        return token_from_kubeconfig(target, error);
    if (!target->token_file)
        return g_strdup(target->token ? target->token : "");
    char *token = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(target->token_file, &token, NULL, &failure))
        error_set(error, WHERRY_ERROR_UNAUTHORIZED,
                  "cannot read the token for %s: %s; put it there, or name another file",
                  target->url, failure->message);
    return token;
}

char *target_token(const Target *target, GError **error) {
    g_autofree char *token = read_token(target, error);
    if (!token)
        return NULL;
    bool is_token = *g_strstrip(token);
    for (const char *next = token; is_token && *next; next++)
        is_token = g_ascii_isgraph(*next);
    if (is_token)
        return g_steal_pointer(&token);
    error_set(error, WHERRY_ERROR_UNAUTHORIZED,
              "the token for %s is empty or has blanks in it; give the token alone, on one line",
              target->url);
    return NULL;
}

void target_clear(Target *target) {
    g_free(target->url);
    g_free(target->fingerprint);
    g_free(target->ca_file);
    g_free(target->token);
    g_free(target->token_file);
    g_free(target->kubeconfig);
    g_free(target->kube_context);
    g_free(target->context);
    *target = (Target){0};
}
