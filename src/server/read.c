/* Get and list. */
#include "server/call.h"

void serve_get(Call *call) {
    call->cluster->get(call->cluster, call_ref(call), call_reply_object, call);
}

static void on_listed(json_t *list, const GError *error, void *data) {
    json_auto_t *shown = error ? NULL : call_present_list(data, list);
    call_reply_plain(shown, error, data);
}

void serve_list(Call *call) {
    Query query;
    gint64 limit = 0;
    if (!call_query(call, &query) || !call_number(call, "limit", &limit))
        return;
    query.limit = (size_t)MIN(limit, G_MAXINT32);
    query.continue_token = request_parameter(call->request, "continue");
    call->cluster->list(call->cluster, &query, on_listed, call);
}
