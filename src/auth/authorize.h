/* Who is calling, and what they may do. Every route passes through `authorize`. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "model/kinds.h"

typedef struct {
    const char *name; /* NULL for a caller who is not known */
    bool owns_home;
} Principal;

Principal principal_of_socket(int unix_socket);

/* `header` is the value of Authorization, or NULL. */
Principal principal_of_bearer(const char *header, const char *owner_token);

/* `kind`, `namespace` and `name` are NULL where a request has none. */
bool authorize(Principal principal, const char *verb, const Kind *kind, const char *namespace,
               const char *name, GError **error);
