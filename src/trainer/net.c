#include "trainer/net.h"

#include <errno.h>
#include <gio/gio.h>
#include <glib-unix.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

/* A machine that vanishes closes nothing, so it is asked now and then whether it is there. */
static int tuned(int fd) {
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 5);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 60 * 1000);
    return fd;
}

static int listen_at(const void *address, socklen_t length) {
    int family = ((const struct sockaddr *)address)->sa_family;
    AUTO_FD int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(fd, address, length) == 0 && listen(fd, SOMAXCONN) == 0 ? g_steal_fd(&fd) : -1;
}

static int listen_on(const char *host, guint16 port) {
    g_autoptr(GSocketAddress) address = g_inet_socket_address_new_from_string(host, port);
    struct sockaddr_storage native;
    g_socket_address_to_native(address, &native, sizeof native, NULL);
    return listen_at(&native, g_socket_address_get_native_size(address));
}

static GNetworkAddress *master_address(GError **error) {
    return G_NETWORK_ADDRESS(g_network_address_parse(g_getenv("WHERRY_MASTER"), 0, error));
}

int net_listen_as_master(GError **error) {
    g_autoptr(GNetworkAddress) address = master_address(error);
    if (!address)
        return -1;
    const char *host = g_network_address_get_hostname(address);
    host = text_is(host, "localhost") ? "127.0.0.1" : host;
    guint16 port = g_network_address_get_port(address);
    g_autoptr(GInetAddress) literal = g_inet_address_new_from_string(host);
    bool is_loopback = literal && g_inet_address_get_is_loopback(literal);
    int fd = listen_on(is_loopback ? host : "::", port);
    if (fd < 0 && !is_loopback)
        fd = listen_on("0.0.0.0", port);
    if (fd < 0)
        error_set_errno(error, "the master cannot listen on port %d", port);
    return fd;
}

int net_dial_master(GError **error) {
    g_autoptr(GNetworkAddress) address = master_address(error);
    if (!address)
        return -1;
    g_autofree char *port = g_strdup_printf("%d", g_network_address_get_port(address));
    g_autoptr(AddressList) found = NULL;
    int failure = getaddrinfo(g_network_address_get_hostname(address), port,
                              &(AddressList){.ai_socktype = SOCK_STREAM}, &found);
    for (const AddressList *each = found; each; each = each->ai_next) {
        AUTO_FD int fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){3}, sizeof(struct timeval));
        if (fd >= 0 && connect(fd, each->ai_addr, each->ai_addrlen) == 0)
            return tuned(g_steal_fd(&fd));
    }
    error_set(error, WHERRY_ERROR_UNAVAILABLE, "the master at %s does not answer: %s",
              g_getenv("WHERRY_MASTER"), failure ? gai_strerror(failure) : g_strerror(errno));
    return -1;
}

static GInetSocketAddress *own_address(int fd) {
    struct sockaddr_storage native = {0};
    socklen_t length = sizeof native;
    getsockname(fd, (struct sockaddr *)&native, &length);
    return G_INET_SOCKET_ADDRESS(g_socket_address_new_from_native(&native, length));
}

int net_listen_beside(int connected, json_t *where, GError **error) {
    g_autoptr(GInetSocketAddress) dialled_from = own_address(connected);
    g_autofree char *host =
        g_inet_address_to_string(g_inet_socket_address_get_address(dialled_from));
    int fd = listen_on(host, 0);
    if (fd < 0) {
        error_set_errno(error, "cannot listen on %s", host);
        return -1;
    }
    g_autoptr(GInetSocketAddress) bound = own_address(fd);
    json_put(where, "host", json_string(host));
    json_put(where, "port", json_integer(g_inet_socket_address_get_port(bound)));
    return fd;
}

int net_listen_locally(json_t *where, GError **error) {
    g_autofree char *name = g_uuid_string_random();
    struct sockaddr_un address = {AF_UNIX};
    size_t length =
        g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "wherry-%s", name);
    int fd = listen_at(&address, offsetof(struct sockaddr_un, sun_path) + 1 + length);
    if (fd < 0)
        error_set_errno(error, "cannot listen on a unix socket");
    else
        json_put(where, "socket", json_string(address.sun_path + 1));
    return fd;
}

typedef struct {
    int fd;
    void (*accepted)(int fd, void *data);
    void *data;
} Listener;

static gboolean on_caller(int listening, GIOCondition condition, void *data) {
    const Listener *listener = data;
    int fd = accept4(listening, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        listener->accepted(tuned(fd), listener->data);
    return G_SOURCE_CONTINUE;
}

static void listener_free(void *data) {
    fd_clear(&((Listener *)data)->fd);
    g_free(data);
}

guint net_accept(int listener, void (*accepted)(int fd, void *data), void *data) {
    return g_unix_fd_add_full(G_PRIORITY_DEFAULT, listener, G_IO_IN, on_caller,
                              g_memdup2(&(Listener){listener, accepted, data}, sizeof(Listener)),
                              listener_free);
}
