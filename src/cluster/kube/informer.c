#include "cluster/kube/informer.h"

#include "base/text.h"
#include "cluster/kube/feed.h"

/* A page is parsed whole, and the memory that takes is not given back. */
#define PAGE_SIZE "100"

struct Informer {
    Connection *connection;
    char *route;
    char *resource;
    const InformerHooks *hooks;
    void *data;
    json_t *objects;
    json_t *unlisted; /* while a list is under way */
    Feed *feed;
    int failures;
    bool is_synced;
};

static void request_page(Informer *informer, const char *continue_token);

static gboolean start_list(void *data) {
    Informer *informer = data;
    json_decref(informer->unlisted);
    informer->unlisted = json_copy(informer->objects);
    request_page(informer, NULL);
    return G_SOURCE_REMOVE;
}

static void take(Informer *informer, WatchEvent event, json_t *sent) {
    const InformerHooks *hooks = informer->hooks;
    json_auto_t *object = hooks->shape ? hooks->shape(sent, informer->data) : json_incref(sent);
    if (event == WATCH_DELETED || (hooks->holds && !hooks->holds(object, informer->data)))
        json_object_del(informer->objects, object_uid(object));
    else
        json_object_set(informer->objects, object_uid(object), object);
    hooks->heard(event, object, informer->data);
}

static void on_event(WatchEvent event, json_t *object, void *data) {
    Informer *informer = data;
    if (event != WATCH_FAILED) {
        informer->failures = 0;
        take(informer, event, object);
        return;
    }
    g_clear_pointer(&informer->feed, feed_stop);
    g_timeout_add(retry_milliseconds(informer->failures++), start_list, informer);
}

static void finish_list(Informer *informer, const char *version) {
    json_auto_t *gone = g_steal_pointer(&informer->unlisted);
    EACH_FIELD(uid, object, gone) {
        json_object_del(informer->objects, uid);
        informer->hooks->heard(WATCH_DELETED, object, informer->data);
    }
    informer->feed =
        feed_start(informer->connection, (Exchange){"GET", informer->route, informer->resource},
                   version, on_event, informer);
    bool is_first = !informer->is_synced;
    informer->is_synced = true;
    if (is_first && informer->hooks->synced)
        informer->hooks->synced(informer->data);
}

static void on_page(json_t *page, const GError *error, void *data) {
    Informer *informer = data;
    if (error) {
        g_timeout_add(retry_milliseconds(informer->failures++), start_list, informer);
        return;
    }
    EACH_ITEM(object, json_at(page, "items")) {
        const json_t *held = json_object_get(informer->objects, object_uid(object));
        json_object_del(informer->unlisted, object_uid(object));
        if (!text_is(object_version(held), object_version(object)))
            take(informer, WATCH_MODIFIED, object);
    }
    const char *continue_token = json_string_or(page, "metadata.continue", "");
    if (*continue_token)
        request_page(informer, continue_token);
    else
        finish_list(informer, object_version(page));
}

static void request_page(Informer *informer, const char *continue_token) {
    g_autoptr(GString) route = g_string_new(informer->route);
    route_append(route, "limit", PAGE_SIZE);
    route_append(route, "continue", continue_token);
    connection_send(informer->connection, (Exchange){"GET", route->str, informer->resource},
                    on_page, informer);
}

Informer *informer_new(Connection *connection, const char *route, const char *resource,
                       const InformerHooks *hooks, void *data) {
    Informer *informer = g_new(Informer, 1);
    *informer =
        (Informer){connection, g_strdup(route), g_strdup(resource), hooks, data, json_object()};
    start_list(informer);
    return informer;
}

bool informer_is_synced(const Informer *informer) {
    return informer && informer->is_synced;
}

json_t *informer_objects(const Informer *informer) {
    return informer ? informer->objects : NULL;
}
