#include "server/microhttpd.h"

#include <glib-unix.h>
#include <poll.h>
#include <sys/socket.h>

enum { REMINDER_MS = 100 };

typedef struct {
    int socket;
    guint source;
} Peer;

Microhttpd mhd;

bool microhttpd_load(GError **error) {
    return lazy_load(LIBMICROHTTPD_SONAME, (const char *const[]){MHD_FUNCTIONS(LAZY_NAME) NULL},
                     &mhd, error);
}

static gboolean dispatch(GSource *source, GSourceFunc unused, void *daemon) {
    g_source_set_ready_time(source, -1);
    mhd.MHD_run(daemon);
    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (g_source_get_ready_time(source) < 0 &&
        mhd.MHD_get_timeout(daemon, &milliseconds) == MHD_YES)
        g_source_set_ready_time(source, g_get_monotonic_time() + (gint64)milliseconds * 1000);
    return G_SOURCE_CONTINUE;
}

GSource *microhttpd_attach(struct MHD_Daemon *daemon) {
    static GSourceFuncs functions = {.dispatch = dispatch};
    GSource *source = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(source, G_SOURCE_FUNC(mhd.MHD_run), daemon, NULL);
    g_source_add_unix_fd(
        source, mhd.MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN);
    g_source_attach(source, NULL);
    return source;
}

/* Its epoll is edge-triggered, so it misses an end of input that comes along with the last bytes,
 * and would keep the connection for ever. A shutdown makes a new edge, and discards nothing. */
static gboolean remind(void *peer) {
    shutdown(((Peer *)peer)->socket, SHUT_RD);
    return G_SOURCE_CONTINUE;
}

static gboolean on_end_of_input(int socket, GIOCondition condition, void *data) {
    Peer *peer = data;
    peer->source = g_timeout_add(REMINDER_MS, remind, peer);
    return G_SOURCE_REMOVE;
}

void microhttpd_mind_connection(void *unused, struct MHD_Connection *connection, void **slot,
                                enum MHD_ConnectionNotificationCode code) {
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        Peer *peer = *slot = g_new(Peer, 1);
        peer->socket =
            mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        peer->source = g_unix_fd_add(peer->socket, POLLRDHUP, on_end_of_input, peer);
    } else if (*slot) {
        g_autofree Peer *peer = g_steal_pointer(slot);
        g_source_remove(peer->source);
    }
}
