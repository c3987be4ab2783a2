#include "model/run.h"

#include "base/error.h"
#include "base/text.h"
#include "model/job.h"
#include "model/object.h"

bool is_run(const json_t *object) {
    return json_is_at(object, "kind", "Run");
}

bool is_run_pod(const json_t *pod) {
    return json_is_at(object_owner(pod), "kind", "Run");
}

bool run_awaits_retry(const json_t *run) {
    return is_run(run) && json_is_at(run, "status.progress.state", "Failed") &&
           json_integer_or(run, "spec.retries", 0) >
               json_integer_or(run, "status.progress.retries", 0);
}

bool run_is_finished(const json_t *run) {
    return job_is_finished(run) && job_is_stopped(run);
}

json_t *run_retry_patch(const json_t *run, GError **error) {
    if (text_is(job_state(run), "Failed"))
        return json_pack("{s:{s:I, s:n, s:n}}", "spec", "retries",
                         json_integer_or(run, "status.progress.retries", 0) + 1, "terminate",
                         "suspend");
    error_set(error, WHERRY_ERROR_CONFLICT,
              "the run %s is %s; only a failed or terminated run can be retried", object_name(run),
              job_state(run));
    return NULL;
}

json_t *run_terminate_patch(const json_t *run, GError **error) {
    if (!job_is_finished(run))
        return json_pack("{s:{s:b}}", "spec", "terminate", true);
    error_set(error, WHERRY_ERROR_CONFLICT, "the run %s has ended, so there is nothing to stop",
              object_name(run));
    return NULL;
}
