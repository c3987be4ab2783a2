#include "history/growth.h"

#include <glib-unix.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { FALLBACK_MS = 100 };

struct Growth {
    void (*grew)(void *data);
    void *data;
    int descriptor;
    guint timer; /* where the user's inotify watches have run out */
};

static int inotify = -1;
static GHashTable *watchers; /* lists of Growth, by descriptor */

static void tell_each(void *descriptor, void *list, void *unused) {
    for (const GSList *link = list; link; link = link->next) {
        const Growth *growth = link->data;
        growth->grew(growth->data);
    }
}

static gboolean on_events(int fd, GIOCondition condition, void *unused) {
    /* Events about files carry no name, so they are all of one size. */
    enum { BATCH = 256 };
    _Alignas(struct inotify_event) char bytes[BATCH * sizeof(struct inotify_event)];
    ssize_t length = read(fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < length; at += sizeof(struct inotify_event)) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        if (event->mask & IN_Q_OVERFLOW)
            g_hash_table_foreach(watchers, tell_each, NULL);
        else
            tell_each(NULL, g_hash_table_lookup(watchers, GINT_TO_POINTER(event->wd)), NULL);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_timer(void *data) {
    const Growth *growth = data;
    growth->grew(growth->data);
    return G_SOURCE_CONTINUE;
}

Growth *growth_watch(const char *path, void (*grew)(void *data), void *data) {
    if (inotify < 0 && (inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0) {
        watchers = g_hash_table_new(NULL, NULL);
        g_unix_fd_add(inotify, G_IO_IN, on_events, NULL);
    }
    Growth *growth = g_new(Growth, 1);
    *growth = (Growth){grew, data, inotify_add_watch(inotify, path, IN_MODIFY)};
    void *key = GINT_TO_POINTER(growth->descriptor);
    if (growth->descriptor < 0)
        growth->timer = g_timeout_add(FALLBACK_MS, on_timer, growth);
    else
        g_hash_table_insert(watchers, key,
                            g_slist_prepend(g_hash_table_lookup(watchers, key), growth));
    return growth;
}

void growth_stop(Growth *growth) {
    void *key = GINT_TO_POINTER(growth->descriptor);
    GSList *others =
        growth->timer ? NULL : g_slist_remove(g_hash_table_lookup(watchers, key), growth);
    if (growth->timer) {
        g_source_remove(growth->timer);
    } else if (others) {
        g_hash_table_insert(watchers, key, others);
    } else {
        g_hash_table_remove(watchers, key);
        inotify_rm_watch(inotify, growth->descriptor);
    }
    g_free(growth);
}
