/* One pass of outcome_advance, as its parts share it. Free of I/O. */
#pragma once
#include "control/training/observe.h"

typedef struct {
    const Training *training;
    const Observation *observation;
    json_t *progress;
    Micros now;
    Micros wake;
} Pass;

void pass_wake_at(Pass *pass, Micros time);

G_GNUC_PRINTF(4, 5)
void pass_enter(Pass *pass, const char *state, const char *reason, const char *format, ...);

/* Fails the job. */
void pass_fail_for(Pass *pass, const Observed *culprit, bool out_of_retries);

bool pass_is_over_limit(const Pass *pass, gint64 retries);
