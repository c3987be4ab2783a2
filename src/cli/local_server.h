/* The server of this home, as seen from outside it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* What `serve` writes to its --ready-fd when another process holds the home's lock. */
#define SERVER_LOCK_IS_HELD "\n"

bool local_server_answers(void);

/* Returns once a server accepts connections, whether this call or another started it. */
bool local_server_start(GError **error);
