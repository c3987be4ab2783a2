/* The spec of the claims that `run` makes on a cluster. Few callers may count its nodes themselves.
 */
#include "model/storage.h"
#include "server/blobs.h"

static void on_nodes(json_t *list, const GError *error, void *data) {
    Call *call = data;
    if (call_failed(call, error))
        return;
    json_auto_t *about = call->cluster->describe(call->cluster);
    json_auto_t *spec = shared_claim_spec(json_at(about, "cluster.storage"), list);
    reply_json(call->request, 200, spec);
}

void serve_storage(Call *call) {
    Cluster *cluster = call->server->services.cluster;
    cluster->list(cluster, &(Query){KIND_NODE, .limit = 2}, on_nodes, call);
}
