/* What a recurring run is to do next. Free of I/O.
 *
 * `status.nextTime` is the first time that has no run yet. A run is created first, under a name
 * made from its time, and then `nextTime` moves on. If the server dies in between, creating it
 * again finds it there: FINALIZER_SCHEDULE keeps even a deleted run until it has been counted. */
#pragma once
#include "base/clock.h"
#include "base/json.h"

typedef struct {
    json_t *run;    /* to create, or NULL */
    json_t *status; /* to write once that run exists; NULL if it stays as it is */
    Micros wake;    /* or 0 */
} RecurringPlan;

void recurring_plan_clear(RecurringPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecurringPlan, recurring_plan_clear)

/* Borrowed: an array of the names of the runs that the plan must know about, or NULL. */
const json_t *recurring_runs_to_check(const json_t *recurring, Micros now);

/* `unfinished` is an array of those of them that are. `uuid` is any fresh one. */
RecurringPlan recurring_plan(const json_t *recurring, const json_t *unfinished, Micros now,
                             const char *uuid);

/* The status for when the plan's run could not be created, or NULL if it says so already. */
json_t *recurring_status_after_failure(const json_t *recurring, const char *cause);

/* Whether `run` could be created a second time if it were gone. `recurring` may be NULL. */
bool recurring_has_yet_to_count(const json_t *recurring, const json_t *run);
