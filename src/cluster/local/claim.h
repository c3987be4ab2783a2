/* Reads the file in which a shim claims an attempt and records its exit. */
#pragma once
#include "base/json.h"

/* Its KEY=VALUE lines as an object of strings; empty if the file is empty or missing. */
json_t *claim_read(const char *path);
gint64 claim_number(const json_t *claim, const char *key);

/* Whether the exit record is whole. */
bool claim_has_exit(const json_t *claim);

/* The exit as a container's terminated state. `command` and `folder` serve to explain a failure to
 * start, and may be NULL. */
json_t *claim_to_terminated(const json_t *claim, const char *command, const char *folder);

/* A terminated state for an attempt without an exit record. */
json_t *terminated_new(int exit_code, const char *reason, const char *message);
