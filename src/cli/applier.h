/* Creates or updates the objects of checked manifests, as `kubectl apply` does. */
#pragma once
#include <stdio.h>

#include "cli/manifests.h"

/* Writes a line about each to `report`, in the order given. One that the server refuses is
 * reported with its line, the others still go, and the call fails at the end. */
bool manifests_apply(Manifests *manifests, Client *client, bool dry_run, FILE *report,
                     GError **error);

/* Has a job or pod run in the folder of this command, unless it names another. */
void object_set_folder(json_t *object);

/* The same, and with the PATH of this command. */
void object_set_place(json_t *object);

/* Both are new: an object as `apply` creates it, and the merge patch from `live` to that. */
json_t *object_with_last_applied(const json_t *object);
json_t *object_apply_patch(const json_t *wanted, const json_t *live);
