/* What runs share: steps' results, which are the cache, and the folders that hold artifacts. Each
 * lasts as long as some run uses it. The database's rules about commits hold here too. */
#pragma once
#include "base/clock.h"
#include "base/json.h"
#include "store/database.h"

/* A result is {"outputs", "madeBy", "made"}: values, a run's name and a time in microseconds. */
void results_keep(Database *database, const json_t *run, const char *key, const json_t *result);

/* The latest that another run has, if it was made since `since`; otherwise NULL. */
json_t *results_find(Database *database, const json_t *run, const char *key, Micros since);

/* Forgets the run's results, and its use of folders that others use too. What folders_list gives
 * afterwards is nobody else's. */
void results_withdraw(Database *database, const json_t *run);

void folders_add(Database *database, const json_t *run, const char *uri);

/* The known folder of the run's namespace that holds `uri`, or NULL. */
char *folders_find(Database *database, const json_t *run, const char *uri);

/* Makes the run a user of each known folder that holds one of the artifacts in `values`. */
void folders_share(Database *database, const json_t *run, const json_t *values);

/* An array of URIs. */
json_t *folders_list(Database *database, const json_t *run);
void folders_forget(Database *database, const json_t *run);

/* An array of the URIs of the artifacts in `values` that have a file, each once. */
json_t *values_uris(const json_t *values);
