#include "cli/target.h"

#include <gio/gio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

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

static char *read_token(const char *url, GError **error) {
    g_autofree char *token = g_strdup(variable("WHERRY_TOKEN"));
    const char *file = variable("WHERRY_TOKEN_FILE");
    if (!token && file && !g_file_get_contents(file, &token, NULL, error)) {
        g_prefix_error(error, "WHERRY_TOKEN_FILE: ");
        return NULL;
    }
    bool is_token = token && *g_strstrip(token);
    for (const char *next = token; is_token && *next; next++)
        is_token = g_ascii_isgraph(*next);
    if (is_token)
        return g_steal_pointer(&token);
    error_set(error, WHERRY_ERROR_UNAUTHORIZED,
              "%s needs a token; set WHERRY_TOKEN or WHERRY_TOKEN_FILE to the one that `wherry "
              "status -o json` prints there",
              url);
    return NULL;
}

bool target_set_remote(Target *target, const char *url, GError **error) {
    if (!target_check_url(url, error) || !(target->token = read_token(url, error)))
        return false;
    target->url = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/"));
    const char *ca_file = variable("WHERRY_CA_FILE");
    target->ca_file = ca_file ? g_canonicalize_filename(ca_file, NULL) : NULL;
    return true;
}

void target_clear(Target *target) {
    g_clear_pointer(&target->url, g_free);
    g_clear_pointer(&target->token, g_free);
    g_clear_pointer(&target->ca_file, g_free);
}
