#include "model/job.h"

#include "base/text.h"
#include "model/object.h"

const char *job_state(const json_t *job) {
    return json_string_or(job, "status.progress.state", "Created");
}

bool job_is_finished(const json_t *job) {
    return text_is(job_state(job), "Succeeded") || text_is(job_state(job), "Failed");
}

bool job_is_stopped(const json_t *job) {
    return json_true_at(job, "status.progress.stopped");
}

json_t *job_policy(const json_t *job, const char *field) {
    json_t *value = json_at(json_at(job, "spec.runPolicy"), field);
    return value ? value : json_at(json_at(job, "spec"), field);
}

json_t *job_suspend_patch(const json_t *job, bool suspend) {
    if (json_is_at(job, "kind", "Job") || json_is_at(job, "kind", "TrainJob"))
        return json_pack("{s:{s:b}}", "spec", "suspend", suspend);
    return json_pack("{s:{s:{s:b}}}", "spec", "runPolicy", "suspend", suspend);
}

char *job_output_name(const json_t *job) {
    return g_strdup_printf("%s-%.8s", object_name(job), object_uid(job));
}
