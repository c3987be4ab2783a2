/* The API's route that gives a link into the proxy. */
#include <string.h>

#include "base/text.h"
#include "model/job.h"
#include "model/notebook.h"
#include "server/call.h"
#include "server/proxy/parts.h"

#define OWNERS_SESSION (SECOND * 30 * 24 * 60 * 60)
/* A cluster is not asked again during a session, so this is how long a lost right lingers. */
#define USERS_SESSION (SECOND * 12 * 60 * 60)

static char *base_url(const Call *call) {
    const Proxy *proxy = call->server->proxy;
    if (proxy->public_url)
        return g_strndup(proxy->public_url,
                         strlen(proxy->public_url) - g_str_has_suffix(proxy->public_url, "/"));
    ListenAddress address = proxy->address;
    g_autofree char *called = g_strconcat("https://", request_header(call->request, "Host"), NULL);
    g_autofree char *host = NULL;
    if ((text_is(address.host, "0.0.0.0") || text_is(address.host, "::")) &&
        request_transport(call->request) == TRANSPORT_TLS &&
        g_uri_split_network(called, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        address.host = host;
    return listen_url(proxy->certificate ? "https" : "http", &address);
}

static void on_stored(const GError *error, void *data) {
    Call *call = data;
    call_reply_plain(call->state, error, call);
}

static void offer_link(json_t *notebook, const GError *failure, void *data) {
    Call *call = data;
    Database *database = call->server->services.database;
    if (call_failed(call, failure))
        return;
    if (job_is_external(notebook)) {
        call_refuse(call, WHERRY_ERROR_CONFLICT, "another operator runs %s; open it there",
                    call->name);
        return;
    }
    g_autofree char *scope =
        action_scope(action_open(call->kind, call->namespace, call->name, object_uid(notebook)));
    Grant grant = {call->user, scope, call->principal.owns_home ? OWNERS_SESSION : USERS_SESSION};
    g_autoptr(GError) error = NULL;
    g_autofree char *code = session_offer_code(database, &grant, &error);
    if (call_failed(call, error))
        return;
    g_autofree char *base = base_url(call);
    g_autofree char *prefix = notebook_prefix(notebook);
    call->state =
        json_pack("{s:o, s:o}", "url", json_textf("%s%s/" CODE_QUERY "%s", base, prefix, code),
                  "expiresAt", time_json(g_get_real_time() + CODE_LIFETIME));
    call->release = json_release;
    database_after_commit(database, on_stored, call);
}

void serve_link(Call *call) {
    call->cluster->get(call->cluster, call_ref(call), offer_link, call);
}
