#include "model/scale.h"

#include "base/error.h"
#include "model/object.h"

static const char *const WORKERS[KIND_COUNT] = {
    [KIND_PYTORCH_JOB] = "spec.pytorchReplicaSpecs.Worker",
    [KIND_JAX_JOB] = "spec.jaxReplicaSpecs.Worker",
    [KIND_ELASTIC_JOB] = "spec.replicaSpecs.Worker",
};

static const char *const IDENTITY[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                       "metadata.resourceVersion"};

bool kind_has_scale(const Kind *kind) {
    return WORKERS[kind->id] != NULL;
}

json_t *scale_paths(const Kind *kind) {
    return json_pack("{s:o, s:s}", "specReplicasPath",
                     json_textf(".%s.replicas", WORKERS[kind->id]), "statusReplicasPath",
                     ".status.replicaStatuses.Worker.active");
}

static void copy_identity(json_t *to, const json_t *from) {
    for (size_t i = 0; i < G_N_ELEMENTS(IDENTITY); i++)
        json_put(to, IDENTITY[i], json_incref(json_at(from, IDENTITY[i])));
}

json_t *scale_of_job(const Kind *kind, const json_t *job) {
    const json_t *workers = json_at(job, WORKERS[kind->id]);
    json_t *scale = json_pack("{s:s, s:s}", "apiVersion", "autoscaling/v1", "kind", "Scale");
    copy_identity(scale, job);
    json_put(scale, "spec.replicas",
             json_integer(json_integer_or(workers, "replicas", workers ? 1 : 0)));
    json_put(scale, "status.replicas",
             json_integer(json_integer_or(job, "status.replicaStatuses.Worker.active", 0)));
    json_put(scale, "status.selector",
             json_textf(LABEL_JOB "=%s," LABEL_REPLICA_TYPE "=worker", object_name(job)));
    return scale;
}

json_t *scale_apply(const Kind *kind, const json_t *job, const json_t *scale, GError **error) {
    if (!json_is_at(scale, "kind", "Scale")) {
        error_set(error, WHERRY_ERROR_BAD_REQUEST,
                  "the request is no Scale; send one, with the workers in spec.replicas");
        return NULL;
    }
    if (!json_at(job, WORKERS[kind->id])) {
        error_set(error, WHERRY_ERROR_INVALID, "%s has no workers to scale; add %s",
                  object_name(job), WORKERS[kind->id]);
        return NULL;
    }
    json_t *scaled = json_deep_copy(job);
    copy_identity(scaled, scale);
    /* Go's clients leave out a count of 0. */
    json_t *count = json_at(scale, "spec.replicas");
    json_put(json_edit_object(scaled, WORKERS[kind->id]), "replicas",
             count ? json_incref(count) : json_integer(0));
    return scaled;
}
