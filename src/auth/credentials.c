#include "auth/credentials.h"

#include "auth/certificate.h"
#include "base/error.h"
#include "base/files.h"
#include "base/home.h"
#include "base/json.h"
#include "base/text.h"

#define CREDENTIALS_FILE "credentials.json"
enum { CREDENTIALS_FORMAT = 1 };

static json_t *hosts_for(const char *tls_host) {
    json_t *hosts = json_pack("[s, s, s]", "localhost", "127.0.0.1", "::1");
    if (json_has_string(hosts, tls_host))
        return hosts;
    json_array_append_new(hosts, json_text(g_get_host_name()));
    if (!text_is(tls_host, "0.0.0.0") && !text_is(tls_host, "::"))
        json_array_append_new(hosts, json_text(tls_host));
    return hosts;
}

json_t *credentials_load(const char *tls_host, GError **error) {
    if (!cryptography_load(error))
        return NULL;
    g_autofree char *path = home_path(CREDENTIALS_FILE, NULL);
    json_auto_t *credentials = g_file_test(path, G_FILE_TEST_EXISTS)
                                   ? json_load_file(path, 0, NULL)
                                   : json_pack("{s:i}", "format", CREDENTIALS_FORMAT);
    if (json_integer_or(credentials, "format", 0) != CREDENTIALS_FORMAT) {
        error_set(error, WHERRY_ERROR_INTERNAL,
                  "%s is damaged, or from a newer wherry; remove it to get a new token", path);
        return NULL;
    }
    if (!*json_string_or(credentials, "token", "")) {
        g_autofree char *token = token_new(error);
        if (!token)
            return NULL;
        json_put(credentials, "token", json_string(token));
    }
    json_auto_t *hosts = hosts_for(tls_host);
    if (!json_same(hosts, json_at(credentials, "hosts")) || !json_string_at(credentials, "key") ||
        !json_string_at(credentials, "certificate")) {
        json_auto_t *made = certificate_new(hosts, error);
        if (!made)
            return NULL;
        json_object_update(credentials, made);
        json_object_set(credentials, "hosts", hosts);
    }
    return json_incref(credentials);
}

bool credentials_save(const json_t *credentials, GError **error) {
    g_autofree char *path = home_path(CREDENTIALS_FILE, NULL);
    json_auto_t *saved = json_load_file(path, 0, NULL);
    g_autofree char *text = json_pretty(credentials);
    return json_same(saved, credentials) || file_write_private(path, text, -1, error);
}
