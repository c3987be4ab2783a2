#include "cluster/mirror.h"

enum { RETRY_MS = 500 };

struct Mirror {
    Cluster *cluster;
    KindId kind;
    MirrorHeard heard;
    void *data;
    json_t *objects;
    Watch *watch;
    guint retry_source;
};

static gboolean start_list(void *data);

static void take(Mirror *mirror, WatchEvent event, json_t *object) {
    json_auto_t *held = json_incref(object);
    if (event == WATCH_DELETED || object_is_settled(mirror->kind, held))
        json_object_del(mirror->objects, object_uid(held));
    else
        json_object_set(mirror->objects, object_uid(held), held);
    if (mirror->heard)
        mirror->heard(event, held, mirror->data);
}

static void on_event(WatchEvent event, json_t *object, void *data) {
    Mirror *mirror = data;
    if (event != WATCH_FAILED) {
        take(mirror, event, object);
        return;
    }
    mirror->cluster->stop_watch(mirror->cluster, g_steal_pointer(&mirror->watch));
    mirror->retry_source = g_timeout_add(RETRY_MS, start_list, mirror);
}

typedef struct {
    Mirror *mirror;
    json_t *last_seen;
} Missing;

static void on_missing_read(json_t *object, const GError *error, void *data) {
    g_autofree Missing *missing = data;
    json_auto_t *last_seen = missing->last_seen;
    if (json_is_at(object, "metadata.uid", object_uid(last_seen)))
        take(missing->mirror, WATCH_MODIFIED, object);
    else if (object || error_is(error, WHERRY_ERROR_NOT_FOUND))
        take(missing->mirror, WATCH_DELETED, last_seen);
}

static void on_listed(json_t *list, const GError *error, void *data) {
    Mirror *mirror = data;
    if (error) {
        mirror->retry_source = g_timeout_add(RETRY_MS, start_list, mirror);
        return;
    }
    mirror->watch =
        mirror->cluster->watch(mirror->cluster, &(Query){.kind = mirror->kind, .cached = true},
                               object_version(list), on_event, mirror);
    json_auto_t *unlisted = json_copy(mirror->objects);
    EACH_ITEM(object, json_at(list, "items")) {
        json_object_del(unlisted, object_uid(object));
        take(mirror, WATCH_MODIFIED, object);
    }
    /* Each of these has either settled or gone, and the difference matters. */
    EACH_FIELD(uid, object, unlisted) {
        Missing *missing = g_new(Missing, 1);
        *missing = (Missing){mirror, json_incref(object)};
        mirror->cluster->get(mirror->cluster, ref_to(mirror->kind, object), on_missing_read,
                             missing);
    }
}

static gboolean start_list(void *data) {
    Mirror *mirror = data;
    mirror->retry_source = 0;
    mirror->cluster->list(mirror->cluster,
                          &(Query){.kind = mirror->kind, .unsettled = true, .cached = true},
                          on_listed, mirror);
    return G_SOURCE_REMOVE;
}

Mirror *mirror_new(Cluster *cluster, KindId kind, MirrorHeard heard, void *data) {
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){cluster, kind, heard, data, json_object()};
    start_list(mirror);
    return mirror;
}

void mirror_free(Mirror *mirror) {
    if (mirror->watch)
        mirror->cluster->stop_watch(mirror->cluster, mirror->watch);
    g_clear_handle_id(&mirror->retry_source, g_source_remove);
    json_decref(mirror->objects);
    g_free(mirror);
}

json_t *mirror_objects(const Mirror *mirror) {
    return mirror ? mirror->objects : NULL;
}
