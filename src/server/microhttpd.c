#include "server/microhttpd.h"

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
