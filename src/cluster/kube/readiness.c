/* Whether the cluster has the CRDs and roles of pipelines, which an upgrade may not have applied.
 * An older role cannot watch for them, so the server looks whenever someone uses pipelines, and
 * otherwise seldom. */
#include "base/text.h"
#include "cluster/kube/feed.h"
#include "cluster/kube/parts.h"

#define FIX "have its administrator run `kubectl apply -k deploy` from this release of Wherry"
#define FIRST_PAUSE (2 * SECOND)
#define LONGEST_PAUSE (SECOND * 10 * 60)

typedef struct {
    ClusterDone done;
    void *data;
} Waiter;

struct Readiness {
    Kube *kube;
    bool is_ready, is_looking;
    GQueue waiters;
    guint timer;
    int failures;
};

static gboolean look(void *data);

bool resource_is_for_pipelines(const char *plural) {
    for (KindId kind = KIND_RUN; kind <= KIND_EXPERIMENT; kind++) {
        if (text_is(plural, kind_get(kind)->plural))
            return true;
    }
    return false;
}

static void conclude(Readiness *readiness, const GError *error) {
    readiness->is_looking = false;
    readiness->is_ready = !error;
    if (!error)
        cache_follow_runs(readiness->kube->cache);
    else if (error_is(error, WHERRY_ERROR_NOT_FOUND) || error_is(error, WHERRY_ERROR_FORBIDDEN))
        readiness->timer =
            timer_at(g_get_real_time() + backoff(FIRST_PAUSE, LONGEST_PAUSE, readiness->failures++),
                     look, readiness);
    else
        readiness->timer =
            g_timeout_add(retry_milliseconds(readiness->failures++), look, readiness);
    while (readiness->waiters.length) {
        g_autofree Waiter *waiter = g_queue_pop_head(&readiness->waiters);
        answer_later(error ? NULL : json_true(), error ? g_error_copy(error) : NULL, waiter->done,
                     waiter->data);
    }
}

static void on_listed(json_t *unused, const GError *cause, void *data) {
    g_autoptr(GError) error = NULL;
    if (error_is(cause, WHERRY_ERROR_FORBIDDEN))
        error_set(&error, WHERRY_ERROR_FORBIDDEN,
                  "the cluster lacks the roles for pipelines; " FIX);
    conclude(data, error ? error : cause);
}

/* A request for a kind that is missing is refused for lack of rights first, so it cannot tell. */
static void on_discovered(json_t *served, const GError *cause, void *data) {
    Readiness *readiness = data;
    g_autoptr(GError) error = NULL;
    for (KindId kind = KIND_RUN; kind <= KIND_EXPERIMENT && !error; kind++) {
        if (cause ? error_is(cause, WHERRY_ERROR_NOT_FOUND)
                  : !json_find(json_at(served, "resources"), "name", kind_get(kind)->plural))
            error_set(&error, WHERRY_ERROR_NOT_FOUND,
                      "the cluster lacks the CRDs for pipelines; " FIX);
    }
    if (error || cause) {
        conclude(readiness, error ? error : cause);
        return;
    }
    g_autofree char *runs = kind_route(kind_get(KIND_RUN), NULL, NULL);
    g_autofree char *route = g_strconcat(runs, "?limit=1", NULL);
    connection_send(readiness->kube->connection,
                    (Exchange){"GET", route, "runs", .may_lack_right = true}, on_listed, readiness);
}

static gboolean look(void *data) {
    Readiness *readiness = data;
    readiness->timer = 0;
    readiness->is_looking = true;
    g_autofree char *route = g_strconcat("/apis/", kind_get(KIND_RUN)->api_version, NULL);
    connection_send(readiness->kube->connection,
                    (Exchange){"GET", route, "discovery", .may_lack_right = true}, on_discovered,
                    readiness);
    return G_SOURCE_REMOVE;
}

Readiness *readiness_new(Kube *kube) {
    Readiness *readiness = g_new(Readiness, 1);
    *readiness = (Readiness){kube};
    look(readiness);
    return readiness;
}

bool readiness_is_known(const Readiness *readiness) {
    return readiness->is_ready;
}

void readiness_check(Readiness *readiness, ClusterDone done, void *data) {
    g_queue_push_tail(&readiness->waiters, g_memdup2(&(Waiter){done, data}, sizeof(Waiter)));
    if (readiness->is_looking)
        return;
    g_clear_handle_id(&readiness->timer, g_source_remove);
    look(readiness);
}
