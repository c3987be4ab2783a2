/* Secrets that live as long as one job or pod. Each is made before its owner, which would otherwise
 * wait for it. */
#pragma once
#include "cli/api.h"

char *secret_name_new(const char *stem);

/* A `length` of -1 means text. */
void secret_put(json_t *secret, const char *key, const char *value, gssize length);

/* Stores all of an array, or none. */
bool secrets_create(Client *client, const json_t *secrets, GError **error);

/* With a NULL owner, as when it could not be made, they are deleted. */
void secrets_give(Client *client, const json_t *secrets, const json_t *owner);
