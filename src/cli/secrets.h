/* Secrets that live as long as one job or pod. Each is made before its owner, which would otherwise
 * wait for it. */
#pragma once
#include "cli/api.h"

char *secret_name_new(const char *stem);

/* A `length` of -1 means text. */
void secret_put(json_t *secret, const char *key, const char *value, gssize length);

/* Stores all of an array, or none. */
bool secrets_create(Client *client, const json_t *secrets, GError **error);

/* A request may be carried out and its answer lost. After `failure` to store `sent`, this is the
 * stored object if that has these Secrets, and so is the one that was sent. */
json_t *secrets_find_owner(Client *client, const json_t *secrets, const json_t *sent,
                           const GError *failure);

void secrets_give(Client *client, const json_t *secrets, const json_t *owner);

/* Deletes them after `failure` to store `sent`, unless it may be there after all. */
void secrets_withdraw(Client *client, const json_t *secrets, const json_t *sent,
                      const GError *failure);

void secrets_delete(Client *client, const json_t *secrets);
