/* The curves of a job, a run or a pod. */
#include "history/metrics.h"

#include <string.h>

#include "history/tasks.h"
#include "server/call.h"

enum { USUAL_POINTS = 500 };

static void on_read(const char *answer, void *data) {
    const Call *call = data;
    reply_bytes(call->request, 200, "application/json", answer, strlen(answer));
}

static bool read_points(Call *call, guint *points) {
    const char *text = request_parameter(call->request, "points");
    gint64 number = USUAL_POINTS;
    if (text && !g_ascii_string_to_signed(text, 10, FEWEST_POINTS, G_MAXINT64, &number, NULL)) {
        call_refuse(call, WHERRY_ERROR_BAD_REQUEST,
                    "points is \"%.40s\"; use a whole number, %d or more", text, FEWEST_POINTS);
        return false;
    }
    *points = (guint)MIN(number, MOST_POINTS);
    return true;
}

static void on_gathered(json_t *gathered, const GError *error, void *data) {
    Call *call = data;
    const json_t *subject = call->state;
    MetricsQuery query = {object_uid(subject), json_at(gathered, "attempts"),
                          .replica = request_parameter(call->request, "replica"),
                          .names = request_parameter(call->request, "name")};
    if (call_failed(call, error) || !read_points(call, &query.points))
        return;
    json_auto_t *tasks =
        call->kind->id == KIND_RUN ? tasks_list(call->server->services.database, subject, 0) : NULL;
    query.tasks = tasks;
    metrics_read(&query, on_read, call);
}

void serve_metrics(Call *call) {
    call_gather(call, on_gathered);
}
