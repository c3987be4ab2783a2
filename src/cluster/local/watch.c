#include "cluster/local/watch.h"

#include "base/text.h"

/* Counted, since it may be stopped from inside its own callback. */
struct Watch {
    Changes *changes;
    GHook *hook;
    KindId kind;
    char *namespace;
    char *owner_uid;
    Selector *selector;
    GError *failure;
    gint64 revision;  /* the last that it has dealt with */
    WatchHeard heard; /* NULL once stopped */
    void *data;
};

static void watch_clear(void *data) {
    Watch *watch = data;
    g_free(watch->namespace);
    g_free(watch->owner_uid);
    selector_free(watch->selector);
    g_clear_error(&watch->failure);
}

static bool covers(const Watch *watch, const json_t *object) {
    return object && (!watch->namespace || text_is(watch->namespace, object_namespace(object))) &&
           (!watch->owner_uid || text_is(watch->owner_uid, object_owner_uid(object))) &&
           selector_matches(watch->selector, object);
}

/* An object that no longer matches is shown as it last did, with the version of the change. */
static void tell_of_leaving(Watch *watch, const StoreChange *change) {
    json_auto_t *last = json_copy(change->before);
    json_put(last, "metadata.resourceVersion", json_text(object_version(change->after)));
    watch->heard(WATCH_DELETED, last, watch->data);
}

static void on_change(const StoreChange *change, void *data) {
    Watch *watch = data;
    if (change->kind != watch->kind || change->revision <= watch->revision)
        return;
    watch->revision = change->revision;
    bool was_covered = covers(watch, change->before);
    if (!change->removed && covers(watch, change->after))
        watch->heard(was_covered ? WATCH_MODIFIED : WATCH_ADDED, change->after, watch->data);
    else if (was_covered && change->removed)
        watch->heard(WATCH_DELETED, change->after, watch->data);
    else if (was_covered)
        tell_of_leaving(watch, change);
}

static void catch_up(const GError *commit_error, void *data) {
    Watch *watch = data;
    if (!watch->failure && !changes_reach_back_to(watch->changes, watch->kind, watch->revision))
        error_set(&watch->failure, WHERRY_ERROR_EXPIRED,
                  "too old resource version: %" G_GINT64_FORMAT "; list again", watch->revision);
    if (watch->heard && watch->failure) {
        json_auto_t *status = error_to_status(watch->failure);
        watch->heard(WATCH_FAILED, status, watch->data);
    } else {
        StoreChange change;
        while (watch->heard &&
               changes_next(watch->changes, watch->kind, watch->revision, &change)) {
            on_change(&change, watch);
            store_change_clear(&change);
        }
        if (watch->heard && !watch->hook)
            watch->hook = changes_listen(watch->changes, on_change, watch);
    }
    g_rc_box_release_full(watch, watch_clear);
}

Watch *local_watch_start(Database *database, Objects *objects, const Query *query,
                         const char *version, WatchHeard heard, void *data) {
    Watch *watch = g_rc_box_new0(Watch);
    watch->changes = objects_changes(objects);
    watch->kind = query->kind;
    watch->namespace = g_strdup(query->namespace);
    watch->owner_uid = g_strdup(query->owner_uid);
    watch->selector = selector_parse(query->labels, query->fields, &watch->failure);
    watch->revision = changes_revision(watch->changes);
    watch->heard = heard;
    watch->data = data;
    if (version && !watch->failure &&
        !g_ascii_string_to_signed(version, 10, 0, objects_revision(objects), &watch->revision,
                                  NULL))
        error_set(&watch->failure, WHERRY_ERROR_EXPIRED,
                  "the resource version \"%.40s\" is not one of this server's; list again",
                  version);

    /* With nothing to catch up on, it listens at once, and no burst of changes can outrun it. */
    if (!watch->failure && watch->revision >= changes_revision(watch->changes))
        watch->hook = changes_listen(watch->changes, on_change, watch);
    else
        database_after_commit(database, catch_up, g_rc_box_acquire(watch));
    return watch;
}

void local_watch_stop(Watch *watch) {
    watch->heard = NULL;
    if (watch->hook)
        changes_unlisten(watch->changes, g_steal_pointer(&watch->hook));
    g_rc_box_release_full(watch, watch_clear);
}
