#include "store/changes.h"

enum { REMEMBERED_BYTES = 2 << 20 };

/* Text takes a tenth of the memory that parsed objects do. */
typedef struct {
    KindId kind;
    gint64 revision;
    bool removed;
    char *before;
    char *after;
} Remembered;

struct Changes {
    GHookList listeners;
    GQueue recent;
    size_t bytes;
    gint64 revision;
    gint64 forgotten_up_to[KIND_COUNT];
};

Changes *changes_new(gint64 revision) {
    Changes *changes = g_new0(Changes, 1);
    g_hook_list_init(&changes->listeners, sizeof(GHook));
    changes->revision = revision;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        changes->forgotten_up_to[kind] = revision;
    return changes;
}

static void remembered_free(void *data) {
    Remembered *remembered = data;
    g_clear_pointer(&remembered->before, g_ref_string_release);
    g_ref_string_release(remembered->after);
    g_free(remembered);
}

void changes_free(Changes *changes) {
    g_hook_list_clear(&changes->listeners);
    g_queue_clear_full(&changes->recent, remembered_free);
    g_free(changes);
}

GHook *changes_listen(Changes *changes, ChangeListener listener, void *data) {
    GHook *hook = g_hook_alloc(&changes->listeners);
    hook->func = (void *)listener;
    hook->data = data;
    g_hook_append(&changes->listeners, hook);
    return hook;
}

void changes_unlisten(Changes *changes, GHook *hook) {
    g_hook_destroy_link(&changes->listeners, hook);
}

static void tell(GHook *hook, void *change) {
    ((ChangeListener)hook->func)(change, hook->data);
}

void changes_publish(Changes *changes, const StoreChange *change, char *before_text,
                     char *after_text) {
    Remembered *latest = g_new(Remembered, 1);
    *latest = (Remembered){change->kind, change->revision, change->removed,
                           before_text ? g_ref_string_acquire(before_text) : NULL,
                           g_ref_string_acquire(after_text)};
    g_queue_push_tail(&changes->recent, latest);
    changes->bytes += g_ref_string_length(after_text);
    while (changes->bytes > REMEMBERED_BYTES) {
        Remembered *oldest = g_queue_pop_head(&changes->recent);
        changes->bytes -= g_ref_string_length(oldest->after);
        changes->forgotten_up_to[oldest->kind] = oldest->revision;
        remembered_free(oldest);
    }
    changes->revision = change->revision;
    g_hook_list_marshal(&changes->listeners, FALSE, tell, (void *)change);
}

gint64 changes_revision(const Changes *changes) {
    return changes->revision;
}

bool changes_next(const Changes *changes, KindId kind, gint64 revision, StoreChange *change) {
    const Remembered *found = NULL;
    for (const GList *link = changes->recent.tail; link; link = link->prev) {
        const Remembered *remembered = link->data;
        if (remembered->revision <= revision)
            break;
        if (remembered->kind == kind)
            found = remembered;
    }
    if (found)
        *change = (StoreChange){kind, found->revision, found->removed,
                                found->before ? json_loads(found->before, 0, NULL) : NULL,
                                json_loads(found->after, 0, NULL)};
    return found != NULL;
}

void store_change_clear(StoreChange *change) {
    json_decref(change->before);
    json_decref(change->after);
    *change = (StoreChange){0};
}

bool changes_reach_back_to(const Changes *changes, KindId kind, gint64 revision) {
    return revision >= changes->forgotten_up_to[kind];
}
