/* The state of each task of each run, until that run is deleted. docs/api.md lists a record's
 * fields. The database's rules about commits hold here too. */
#pragma once
#include "base/json.h"
#include "store/database.h"

/* Adds or replaces by `id`. A run's `change` numbers only grow. */
void tasks_put(Database *database, const json_t *run, const json_t *record, gint64 change);

/* An array of those whose change is after `since`, in the order in which they were first put. */
json_t *tasks_list(Database *database, const json_t *run, gint64 since);

/* A new value, or NULL. */
json_t *tasks_get(Database *database, const json_t *run, const char *id);

/* The first of a record's artifacts of this name, borrowed; or NULL. */
json_t *task_artifact(const json_t *record, const char *name);

/* 0 if there is no record. */
gint64 tasks_last_change(Database *database, const json_t *run);

/* With a NULL `id`, all of them. */
void tasks_forget(Database *database, const json_t *run, const char *id);
