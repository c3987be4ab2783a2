#include "control/training/pass.h"

#include "base/text.h"

void pass_wake_at(Pass *pass, Micros time) {
    pass->wake = pass->wake ? MIN(pass->wake, time) : time;
}

void pass_enter(Pass *pass, const char *state, const char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_put(pass->progress, "state", json_string(state));
    json_put(pass->progress, "reason", json_text(reason));
    json_put(pass->progress, "message", json_text(message));
    if (text_is(state, "Succeeded") || text_is(state, "Failed"))
        json_put(pass->progress, "completionTime", time_json_precise(pass->now));
}

void pass_fail_for(Pass *pass, const Observed *culprit, bool out_of_retries) {
    g_autofree char *what = failure_describe(&culprit->failure);
    gint64 limit = pass->training->backoff_limit;
    json_put(pass->progress, "culprit", json_string(culprit->replica->label));
    if (out_of_retries) {
        pass_enter(pass, "Failed", "BackoffLimitExceeded",
                   "%s %s, and the job has reached its backoff limit of %" G_GINT64_FORMAT,
                   culprit->replica->label, what, limit);
        json_put(pass->progress, "retries", json_integer(limit));
    } else {
        pass_enter(pass, "Failed", "ReplicaFailed", "%s %s", culprit->replica->label, what);
    }
}

bool pass_is_over_limit(const Pass *pass, gint64 retries) {
    return pass->training->backoff_limit >= 0 && retries > pass->training->backoff_limit;
}
