#include "model/step.h"

#include "model/object.h"

json_t *step_staging(const json_t *pod) {
    const char *text = object_annotation(pod, ANNOTATION_STAGING);
    return text ? json_loads(text, 0, NULL) : NULL;
}

char *artifact_path(const char *uri) {
    static const char *const PLACES[][2] = {
        {"gs://", "/gcs/"}, {"s3://", "/s3/"}, {"minio://", "/minio/"}};
    for (size_t i = 0; i < G_N_ELEMENTS(PLACES); i++) {
        if (g_str_has_prefix(uri, PLACES[i][0]))
            return g_strconcat(PLACES[i][1], uri + strlen(PLACES[i][0]), NULL);
    }
    return g_strdup(uri);
}
