/* The job that the flags and command line of `run` describe. */
#pragma once
#include "cli/command.h"

/* `summary` receives words such as "2 workers, tensorflow (from the script's imports)". */
json_t *run_job_build(const Invocation *invocation, char **summary, GError **error);

/* The contents of the job's ENVIRONMENT_KEY: this command's variables, then those of --env-file,
 * then those of -e. Those written K=V are left out unless `with_assignments`, as a job that
 * run_job_build made has them in its spec. */
GString *run_environment(const Invocation *invocation, bool with_assignments, GError **error);
