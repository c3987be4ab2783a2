#include "cluster/local/places.h"

#include "base/home.h"

char *pod_path(const json_t *pod, const char *inside) {
    return home_path("pods", object_uid(pod), inside, NULL);
}

char *attempt_path(AttemptRef attempt, const char *extension) {
    g_autofree char *name =
        g_strdup_printf("%s.%" G_GINT64_FORMAT ".%s", attempt.container, attempt.number, extension);
    return pod_path(attempt.pod, name);
}
