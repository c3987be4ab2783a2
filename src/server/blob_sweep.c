/* Removes the blobs that no job names. A sweep follows a start, an upload and `wherry delete`, so
 * an idle server never wakes for one, and the store cannot grow without one. */
#include "base/text.h"
#include "server/blobs.h"
#include "store/blobs.h"

enum { PAGE_SIZE = 100 };

/* A process has one server, and so one of these. */
static struct {
    Server *server;
    guint timer;
    bool is_wanted_again;
    json_t *unused; /* {NAMESPACE: {NAME: true}}, as far as is known; NULL between sweeps */
    KindId kind;    /* being listed, in the first of those namespaces */
} sweep;

static void list_jobs(const char *continue_token);

static const char *present_namespace(void) {
    return json_object_iter_key(json_object_iter(sweep.unused));
}

static void leave_namespace(void) {
    g_autofree char *namespace = g_strdup(present_namespace());
    json_object_del(sweep.unused, namespace);
    sweep.kind = 0;
}

static void on_jobs(json_t *list, const GError *error, void *unused) {
    /* A kind that is not installed has no jobs. Any other failure leaves it unknown. */
    if (error && !error_is(error, WHERRY_ERROR_NOT_FOUND)) {
        g_message("cannot tell which folders of %s are in use: %s", present_namespace(),
                  error->message);
        leave_namespace();
        blobs_sweep_later(sweep.server);
        list_jobs(NULL);
        return;
    }
    EACH_ITEM(job, json_at(list, "items")) {
        if (object_annotation(job, ANNOTATION_BLOB))
            json_object_del(json_object_get(sweep.unused, present_namespace()),
                            object_annotation(job, ANNOTATION_BLOB));
    }
    const char *next = json_string_or(list, "metadata.continue", "");
    if (!*next)
        sweep.kind++;
    list_jobs(*next ? next : NULL);
}

static void list_jobs(const char *continue_token) {
    Cluster *cluster = sweep.server->services.cluster;
    for (const char *namespace; (namespace = present_namespace()); leave_namespace()) {
        while (sweep.kind < KIND_COUNT && !kind_get(sweep.kind)->is_job)
            sweep.kind++;
        if (sweep.kind < KIND_COUNT) {
            Query query = {sweep.kind, namespace, LABEL_HAS_BLOB, .limit = PAGE_SIZE,
                           .continue_token = continue_token};
            cluster->list(cluster, &query, on_jobs, NULL);
            return;
        }
        EACH_FIELD(name, value, json_object_get(sweep.unused, namespace)) {
            blob_collect((Blob){namespace, name});
        }
    }
    g_clear_pointer(&sweep.unused, json_release);
    if (sweep.is_wanted_again)
        blobs_sweep(sweep.server);
}

void blobs_sweep(Server *server) {
    sweep.server = server;
    sweep.is_wanted_again = sweep.unused != NULL;
    if (sweep.is_wanted_again)
        return;
    bool are_any_younger;
    sweep.unused = blobs_past_grace(&are_any_younger);
    if (are_any_younger)
        blobs_sweep_later(server);
    list_jobs(NULL);
}

static gboolean on_grace_over(void *server) {
    sweep.timer = 0;
    blobs_sweep(server);
    return G_SOURCE_REMOVE;
}

void blobs_sweep_later(Server *server) {
    if (!sweep.timer)
        sweep.timer = g_timeout_add_seconds(BLOB_GRACE / SECOND + 60, on_grace_over, server);
}
