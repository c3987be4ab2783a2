/* Browsers' sessions, and the single-use codes that open them. The store has only their hashes.
 * What these give may be sent only once database_after_commit has called back. */
#pragma once
#include "base/clock.h"
#include "store/database.h"

#define CODE_LIFETIME (SECOND * 5 * 60)

/* What a session stands for. Whoever issues one has authorized `user` for `scope`. */
typedef struct {
    char *user;
    char *scope;
    Micros lifetime;
} Grant;

void grant_clear(Grant *grant);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Grant, grant_clear)

/* Each gives the secret: for a cookie, or for a link. */
char *session_open(Database *database, const Grant *grant, GError **error);
char *session_offer_code(Database *database, const Grant *grant, GError **error);

/* Each fills `grant`, unless the secret is unknown or has expired. A code works once. */
bool session_look_up(Database *database, const char *secret, Grant *grant);
bool session_take_code(Database *database, const char *code, Grant *grant);

/* The home's lasting secret of that name, which is made if there is none. */
char *lasting_key(Database *database, const char *name, GError **error);
