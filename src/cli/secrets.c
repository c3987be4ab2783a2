#include "cli/secrets.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"

enum { SUFFIX_LENGTH = 10 };

char *secret_name_new(const char *stem) {
    g_autofree char *suffix = text_random_suffix(SUFFIX_LENGTH);
    return g_strconcat(stem, "-", suffix, NULL);
}

void secret_put(json_t *secret, const char *key, const char *value, gssize length) {
    g_autofree char *encoded =
        g_base64_encode((const guchar *)value, length < 0 ? strlen(value) : (size_t)length);
    json_object_set_new(json_edit_object(secret, "data"), key, json_string(encoded));
}

bool secrets_create(Client *client, const json_t *secrets, GError **error) {
    json_auto_t *created = json_array();
    EACH_ITEM(secret, secrets) {
        if (json_array_append_new(created, api_create(client, secret, error)) < 0) {
            secrets_delete(client, created);
            return false;
        }
    }
    return true;
}

void secrets_delete(Client *client, const json_t *secrets) {
    api_request_each(client, secrets, request_deletion, NULL);
}

/* Their names are random, so no other object holds one. */
static json_t *read_owner(Client *client, const json_t *secrets, const json_t *sent,
                          GError **error) {
    if (!json_array_size(secrets) || !object_name(sent))
        return NULL;
    json_auto_t *stored =
        api_get(client, object_kind(sent), object_namespace(sent), object_name(sent), error);
    g_autofree char *text = stored ? json_compact(stored) : NULL;
    EACH_ITEM(secret, secrets) {
        if (text && strstr(text, object_name(secret)))
            return g_steal_pointer(&stored);
    }
    return NULL;
}

json_t *secrets_find_owner(Client *client, const json_t *secrets, const json_t *sent,
                           const GError *failure) {
    /* libsoup sends a request again when its connection drops, and it then meets itself. */
    bool may_be_stored = error_is(failure, WHERRY_ERROR_UNAVAILABLE) ||
                         error_is(failure, WHERRY_ERROR_ALREADY_EXISTS) ||
                         error_is(failure, WHERRY_ERROR_CONFLICT);
    return may_be_stored ? read_owner(client, secrets, sent, NULL) : NULL;
}

void secrets_withdraw(Client *client, const json_t *secrets, const json_t *sent,
                      const GError *failure) {
    bool is_in_doubt = error_is(failure, WHERRY_ERROR_UNAVAILABLE);
    if (is_in_doubt && object_name(sent)) {
        g_autoptr(GError) unread = NULL;
        json_auto_t *owner = read_owner(client, secrets, sent, &unread);
        is_in_doubt = owner || error_is(unread, WHERRY_ERROR_UNAVAILABLE);
    }
    if (!is_in_doubt)
        secrets_delete(client, secrets);
}

void secrets_give(Client *client, const json_t *secrets, const json_t *owner) {
    json_auto_t *ownership = json_object();
    object_set_owner(ownership, owner);
    /* Some clusters allow this only to those who may edit the owner's finalizers. */
    json_object_del(object_owner(ownership), "blockOwnerDeletion");
    EACH_ITEM(secret, secrets) {
        g_autoptr(GError) failure = NULL;
        json_decref(api_patch(client, secret, ownership, &failure));
        if (failure)
            say_warning("the Secret %s will outlive %s: %s", object_name(secret),
                        object_name(owner), failure->message);
    }
}
