#include "model/step.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/quantity.h"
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

bool result_refuse_size(const char *key, const char *declared, gint64 size, GError **error) {
    g_autofree char *given = bytes_describe(size);
    g_autofree char *most = bytes_describe(limits.parameter_bytes);
    return error_set(error, WHERRY_ERROR_INVALID,
                     "wrote %s for %s at %s, and limits.parameterBytes is %s; pass large data as "
                     "an artifact",
                     given, key, declared, most);
}
