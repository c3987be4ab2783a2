#include "auth/authorize.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "auth/certificate.h"
#include "base/error.h"

static const Principal OWNER = {"owner", true};

Principal principal_of_socket(int unix_socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(unix_socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return (Principal){0};
    return peer.uid == geteuid() || peer.uid == 0 ? OWNER : (Principal){"another user"};
}

Principal principal_of_bearer(const char *header, const char *owner_token) {
    static const char SCHEME[] = "Bearer ";
    bool is_owner = header && g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) == 0 &&
                    secrets_equal(header + strlen(SCHEME), owner_token);
    return is_owner ? OWNER : (Principal){0};
}

bool authorize(Principal principal, const char *verb, const Kind *kind, const char *namespace,
               const char *name, GError **error) {
    if (!principal.name)
        return error_set(error, WHERRY_ERROR_UNAUTHORIZED,
                         "the request has no valid token; `wherry kubeconfig` and `wherry status "
                         "-o json` print one");
    return principal.owns_home || error_set(error, WHERRY_ERROR_FORBIDDEN,
                                            "%s may not %s %s here; use a WHERRY_HOME of your own",
                                            principal.name, verb, kind ? kind->plural : "anything");
}
