/* Which server a command talks to, and how it proves who it is. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* All NULL means the server of this home, over its socket. */
typedef struct {
    char *url;
    char *token;
    char *ca_file; /* absolute; NULL trusts the system's authorities */
} Target;

/* Fails for an address that a token must not be sent to. */
bool target_check_url(const char *url, GError **error);

/* Another server, with the token and authority that WHERRY_TOKEN or WHERRY_TOKEN_FILE, and
 * WHERRY_CA_FILE, give. */
bool target_set_remote(Target *target, const char *url, GError **error);

void target_clear(Target *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)
