/* A short-lived pod that mounts a claim and runs `wherry carry` in it. It is made with the caller's
 * own rights, so nobody reaches a claim this way who could not already. */
#pragma once
#include "base/clock.h"
#include "cli/api.h"
#include "cli/command.h"

#define COURIER_TIMEOUT_FLAG                                                                       \
    { "timeout", 0, "DURATION", "on a cluster, how long its pod may take to start (default: 2m)" }

bool courier_read_timeout(const Invocation *invocation, Micros *timeout, GError **error);

typedef struct {
    Client *client;
    const json_t *holder; /* a claim, a job that has outputs, or a run */
    const char *sub_path; /* the part of the claim that it sees; NULL for all */
    bool writes;
    Micros start_timeout;
    bool reads_s3; /* into an empty folder, in place of a claim */
} Courier;

/* The folder of a job's outputs in OUTPUTS_CLAIM. NULL if it has none, or is a claim. */
const char *job_output_path(const json_t *job);

/* Returns once the pod has ended, and deletes it. `words` ends in NULL; `secret` may be NULL. */
bool courier_run(const Courier *courier, const char *const *words, json_t *secret, GError **error);
