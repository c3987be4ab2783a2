/* Preloaded into the stand-in node's pods, which share one network: a socket bound to every
 * address gets only the pod's own, so that two pods can listen on the same port. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, __CONST_SOCKADDR_ARG wanted, socklen_t length) {
    const struct sockaddr *address = wanted.__sockaddr__;
    const char *text = getenv("STAND_IN_POD_IP");
    struct in_addr pod;
    if (!address || !text || inet_pton(AF_INET, text, &pod) != 1)
        return (int)syscall(SYS_bind, fd, address, length);

    if (length >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET) {
        struct sockaddr_in own = *wanted.__sockaddr_in__;
        if (own.sin_addr.s_addr == htonl(INADDR_ANY))
            own.sin_addr = pod;
        return (int)syscall(SYS_bind, fd, &own, sizeof own);
    }
    if (length >= sizeof(struct sockaddr_in6) && address->sa_family == AF_INET6 &&
        IN6_IS_ADDR_UNSPECIFIED(&wanted.__sockaddr_in6__->sin6_addr)) {
        struct sockaddr_in6 own = *wanted.__sockaddr_in6__;
        int no = 0;
        own.sin6_addr.s6_addr16[5] = 0xffff;
        own.sin6_addr.s6_addr32[3] = pod.s_addr;
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no);
        return (int)syscall(SYS_bind, fd, &own, sizeof own);
    }
    return (int)syscall(SYS_bind, fd, address, length);
}
