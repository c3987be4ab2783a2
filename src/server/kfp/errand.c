#include "server/kfp/errand.h"

#include "history/results.h"
#include "history/tasks.h"
#include "model/patch.h"
#include "server/blobs.h"

enum { PAGE_SIZE = 500 };

/* What a thread asks of the main loop. It lives on that thread's stack until `answered` has it. */
typedef struct Order {
    void (*act)(struct Order *order);
    const char *verb; /* that the caller must be allowed; NULL if there is nothing to ask */
    Ref ref;
    json_t *value;
    const Query *query;
    const char *task, *artifact;

    Call *call;
    GAsyncQueue *answered;
    json_t *result;
    GError *error;
} Order;

json_t *errand_refuse(Errand *errand, WherryError code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(&errand->error,
                      g_error_new_valist(WHERRY_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return NULL;
}

bool errand_forgive(Errand *errand, WherryError code) {
    if (!error_is(errand->error, code))
        return false;
    g_clear_error(&errand->error);
    return true;
}

static void on_done(json_t *result, const GError *error, void *data) {
    Order *order = data;
    g_autoptr(GAsyncQueue) answered = g_async_queue_ref(order->answered);
    order->result = json_incref(result);
    order->error = error ? g_error_copy(error) : NULL;
    g_async_queue_push(answered, order);
}

static void on_authorized(const char *user, const GError *error, void *data) {
    Order *order = data;
    if (error)
        on_done(NULL, error, order);
    else
        order->act(order);
}

static gboolean begin(void *data) {
    Order *order = data;
    Action action = {order->verb, kind_get(order->ref.kind), order->ref.namespace, order->ref.name};
    if (order->verb)
        authorize(order->call->server->services.cluster, order->call->principal, action,
                  on_authorized, order);
    else
        order->act(order);
    return G_SOURCE_REMOVE;
}

static json_t *place(Errand *errand, Order order) {
    g_autoptr(GAsyncQueue) answered = order.answered = g_async_queue_new();
    order.call = errand->call;
    g_idle_add_full(G_PRIORITY_DEFAULT, begin, &order, NULL);
    g_async_queue_pop(answered);
    if (order.error)
        g_propagate_error(&errand->error, order.error);
    return order.result;
}

static void get(Order *order) {
    order->call->cluster->get(order->call->cluster, order->ref, on_done, order);
}

json_t *errand_get(Errand *errand, Ref ref) {
    return place(errand, (Order){get, "get", ref});
}

static void list(Order *order) {
    Cluster *cluster = order->verb ? order->call->cluster : order->call->server->services.cluster;
    cluster->list(cluster, order->query, on_done, order);
}

static json_t *list_all(Errand *errand, const char *verb, Query query) {
    json_auto_t *objects = json_array();
    g_autofree char *next = NULL;
    query.limit = PAGE_SIZE;
    do {
        query.continue_token = next;
        json_auto_t *page =
            place(errand, (Order){list, verb, {query.kind, query.namespace}, .query = &query});
        if (!page)
            return NULL;
        EACH_ITEM(object, json_at(page, "items")) {
            if (!object_is_deleting(object))
                json_array_append(objects, object);
        }
        g_free(next);
        next = g_strdup(json_string_or(page, "metadata.continue", ""));
    } while (*next);
    return json_incref(objects);
}

json_t *errand_list(Errand *errand, KindId kind, const char *namespace, const char *label,
                    const json_t *parent) {
    g_autofree char *labels = label ? g_strconcat(label, "=", object_uid(parent), NULL) : NULL;
    return list_all(errand, "list", (Query){kind, namespace, labels});
}

json_t *errand_survey(Errand *errand, KindId kind) {
    json_t *objects = list_all(errand, NULL, (Query){kind});
    /* The caller's token is not at fault, and kfp 1 answers a 401 by asking again at once. */
    if (!objects)
        errand->error->code = WHERRY_ERROR_UNAVAILABLE;
    return objects;
}

static void agree(Order *order) {
    on_done(json_true(), NULL, order);
}

bool errand_may_create(Errand *errand, KindId kind, const char *namespace) {
    return place(errand, (Order){agree, "create", {kind, namespace}}) != NULL;
}

static bool check_admitted(Errand *errand, KindId kind, json_t *object, const json_t *old) {
    g_auto(Findings) findings = {0};
    if (admit(kind_get(kind), object, old, UNKNOWN_FIELDS_IGNORE, &findings))
        return true;
    json_auto_t *status = findings_to_status(&findings, kind_get(kind), object_name(object));
    errand->error = error_from_status(status);
    return false;
}

static void create(Order *order) {
    order->call->cluster->create(order->call->cluster, order->ref.kind, order->value, 0, on_done,
                                 order);
}

json_t *errand_create(Errand *errand, KindId kind, json_t *object) {
    json_auto_t *own = json_deep_copy(object);
    if (!check_admitted(errand, kind, own, NULL))
        return NULL;
    return place(errand, (Order){create, "create", {kind, object_namespace(own)}, own});
}

static void patch(Order *order) {
    order->call->cluster->patch(order->call->cluster, order->ref, order->value, on_done, order);
}

json_t *errand_patch(Errand *errand, KindId kind, const json_t *object, json_t *changes) {
    json_auto_t *wanted = patch_apply(kind_get(kind), PATCH_MERGE, object, changes, &errand->error);
    if (!wanted || !check_admitted(errand, kind, wanted, object))
        return NULL;
    /* Another object may have taken its name meanwhile. */
    json_auto_t *guarded = json_copy(changes);
    json_put(guarded, "metadata.uid", json_string(object_uid(object)));
    return place(errand, (Order){patch, "patch", ref_to(kind, object), guarded});
}

static void on_removed(json_t *last, const GError *error, void *data) {
    Order *order = data;
    if (!error)
        blobs_sweep_after_deletion(order->call->server, order->ref.kind);
    on_done(last, error, order);
}

static void remove_object(Order *order) {
    order->call->cluster->remove(order->call->cluster, order->ref,
                                 &(Deletion){.uid = object_uid(order->value)}, on_removed, order);
}

bool errand_remove(Errand *errand, KindId kind, json_t *object) {
    json_auto_t *last =
        place(errand, (Order){remove_object, "delete", ref_to(kind, object), object});
    return last != NULL;
}

static void read_tasks(Order *order) {
    json_auto_t *records = tasks_list(order->call->server->services.database, order->value, 0);
    on_done(records, NULL, order);
}

json_t *errand_tasks(Errand *errand, json_t *run) {
    return place(errand, (Order){read_tasks, .value = run});
}

static void find_artifact(Order *order) {
    Database *database = order->call->server->services.database;
    json_auto_t *record = tasks_get(database, order->value, order->task);
    const char *uri = json_string_at(task_artifact(record, order->artifact), "uri");
    g_autofree char *folder = uri ? folders_find(database, order->value, uri) : NULL;
    json_auto_t *found = json_pack("{s:s, s:s*}", "uri", uri, "folder", folder);
    on_done(found, NULL, order);
}

json_t *errand_artifact(Errand *errand, json_t *run, const char *task, const char *name) {
    return place(errand, (Order){find_artifact, .value = run, .task = task, .artifact = name});
}
