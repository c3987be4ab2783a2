/* The spec of the claims that `run` makes on a cluster. Few callers may count its nodes themselves.
 */
#include "server/blobs.h"

#define USUAL_SIZE "50Gi"

static void on_nodes(json_t *list, const GError *error, void *data) {
    Call *call = data;
    if (call_failed(call, error))
        return;
    json_auto_t *about = call->cluster->describe(call->cluster);
    const json_t *storage = json_at(about, "cluster.storage");
    /* Every storage class has this mode, and it lets the pods of one node share a volume. */
    const char *mode =
        json_array_size(json_at(list, "items")) == 1 ? "ReadWriteOnce" : "ReadWriteMany";
    json_t *size = json_at(storage, "size");
    json_auto_t *spec = json_pack("{s:[s], s:s*, s:{s:{s:o}}}", "accessModes",
                                  json_string_or(storage, "accessMode", mode), "storageClassName",
                                  json_string_at(storage, "className"), "resources", "requests",
                                  "storage", size ? json_incref(size) : json_string(USUAL_SIZE));
    reply_json(call->request, 200, spec);
}

void serve_storage(Call *call) {
    Cluster *cluster = call->server->services.cluster;
    cluster->list(cluster, &(Query){KIND_NODE, .limit = 2}, on_nodes, call);
}
