/* The words for each cause: what happened, and what to do about it. docs/why.md lists them. */
#pragma once
#include "control/diagnosis/failure.h"

/* Sets `cause`, `summary`, `evidence`, `fix`, `replica` and `exitCode`. `record` is history's. */
void advise_on_failure(json_t *why, const Failure *failure, const json_t *record, const char *name);

/* Sets `cause`, `summary` and `fix`, from the reason and message of a wait. */
void advise_on_wait(json_t *why, const char *name, const char *reason, const char *message);

/* For a status that tells of a replica which the cluster took away, and which starts again. False,
 * with nothing changed, for any other `message`. */
bool advise_on_restart(json_t *why, const char *message);
