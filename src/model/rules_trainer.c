/* TrainJobs and their runtimes, apart and together. */
#include "model/object.h"
#include "model/rules.h"
#include "model/train_job.h"

static void check_nodes(Walk *walk, const char *below, gint64 nodes) {
    if (!check_replica_total(walk, below, nodes))
        return;
    char suffix[32];
    g_snprintf(suffix, sizeof suffix, "-node-0-%d", (int)(MAX(nodes, 1) - 1));
    check_pod_name(walk, "", suffix);
}

void rule_train_job(Walk *walk, json_t *spec) {
    EACH_FIELD(name, initializer, json_at(spec, "initializer")) {
        walk_refuse(walk, "initializer",
                    "the %s initializer is not supported yet, since it runs an image of its own; "
                    "download the %s in the training code, or mount a claim that holds it",
                    name, name);
    }
    check_nodes(walk, "trainer.numNodes", json_integer_or(spec, "trainer.numNodes", 1));
}

/* "MPI" or "Flux" if that is what the runtime needs, and otherwise NULL. */
static const char *unsupported_policy(const json_t *spec) {
    return json_at(spec, "mlPolicy.mpi") ? "MPI" : json_at(spec, "mlPolicy.flux") ? "Flux" : NULL;
}

void rule_runtime(Walk *walk, json_t *spec) {
    const json_t *policy = json_at(spec, "mlPolicy");
    if (json_object_size(policy) - (json_at(policy, "numNodes") != NULL) > 1)
        walk_refuse(walk, "mlPolicy",
                    "names several frameworks; keep one of torch, jax, xgboost, mpi and flux");
    if (unsupported_policy(spec))
        walk_warn(walk, "mlPolicy",
                  "%s is not supported yet, so jobs on this runtime are refused; use a torch, "
                  "jax or xgboost runtime",
                  unsupported_policy(spec));
}

static void check_torch_variables(Walk *walk, const json_t *job) {
    const char *const *reserved = WORDS("PET_NNODES", "PET_NPROC_PER_NODE", "PET_NODE_RANK",
                                        "PET_MASTER_ADDR", "PET_MASTER_PORT");
    EACH_ITEM(variable, json_at(job, "spec.trainer.env")) {
        const char *name = json_string_or(variable, "name", "");
        if (!g_strv_contains(reserved, name))
            continue;
        g_autofree char *field = g_strdup_printf("spec.trainer.env[%zu].name", variable_index);
        walk_refuse(walk, field, "%s is set by the torch runtime; remove it", name);
    }
}

static void check_target(Walk *walk, const char *field, const json_t *target, const json_t *spec) {
    const char *name = json_string_at(target, "name");
    if (!json_find(json_at(spec, "template.spec.replicatedJobs"), "name", name))
        walk_refuse(walk, field, "the runtime has no replicated job \"%.80s\"; use %s", name,
                    json_string_at(runtime_trainer(spec), "name"));
}

static void check_targets(Walk *walk, const json_t *job, const json_t *spec) {
    EACH_ITEM(patch, json_at(job, "spec.runtimePatches")) {
        EACH_ITEM(target, json_at(patch, "trainingRuntimeSpec.template.spec.replicatedJobs")) {
            check_target(walk, "spec.runtimePatches", target, spec);
        }
    }
    for (const char *const *field = WORDS("spec.podTemplateOverrides", "spec.podSpecOverrides");
         *field; field++) {
        EACH_ITEM(override, json_at(job, *field)) {
            EACH_ITEM(target, json_at(override, "targetJobs")) {
                check_target(walk, *field, target, spec);
            }
        }
    }
}

/* The pod is made from both objects, so its faults have no field of their own in the job. */
static void check_pod(Walk *walk, const json_t *job) {
    json_auto_t *template = train_job_pod_template(job);
    g_auto(Findings) found = {0};
    Walk inner = {.findings = &found, .unknown = UNKNOWN_FIELDS_IGNORE};
    walk_start(&inner, "", &RUNNABLE_POD_TEMPLATE, template);
    EACH_ITEM(fault, found.errors) {
        walk_refuse(walk, "spec", "in the pod that this job and its runtime make, %s: %s",
                    json_string_at(fault, "field"), json_string_at(fault, "message"));
    }
}

void check_train_job_pod(const json_t *job, Findings *findings) {
    json_auto_t *spec = train_job_runtime(job);
    if (!spec)
        return;
    g_autoptr(GString) path = g_string_new(NULL);
    Walk walk = {.findings = findings, .path = path};
    check_targets(&walk, job, spec);
    check_pod(&walk, job);
}

static bool check_usable(Walk *walk, const json_t *job, const json_t *spec) {
    static const char FIELD[] = "spec.runtimeRef.name";
    const char *name = json_string_or(job, FIELD, "");
    if (!spec)
        walk_refuse(walk, FIELD, "there is no %s \"%s\"; create it first, or use torch-distributed",
                    json_string_or(job, "spec.runtimeRef.kind", "ClusterTrainingRuntime"), name);
    else if (unsupported_policy(spec))
        walk_refuse(walk, FIELD,
                    "\"%s\" needs %s, which is not supported yet; use a torch, jax or xgboost "
                    "runtime, such as torch-distributed",
                    name, unsupported_policy(spec));
    else if (!json_find(json_at(runtime_trainer(spec), "template.spec.template.spec.containers"),
                        "name", "node"))
        walk_refuse(walk, FIELD,
                    "\"%s\" has nothing to train with; give it a replicated job `node`, with a "
                    "container `node`",
                    name);
    else
        return true;
    return false;
}

bool admit_train_job_runtime(json_t *job, const json_t *runtime, Findings *findings) {
    g_autoptr(GString) path = g_string_new(NULL);
    Walk walk = {.findings = findings, .kind = kind_get(KIND_TRAIN_JOB), .root = job, .path = path};
    const json_t *spec = json_at(runtime, "spec");
    if (!check_usable(&walk, job, spec))
        return false;
    g_autofree char *text = json_compact(spec);
    object_set_annotation(job, ANNOTATION_RUNTIME, text);

    if (!json_at(job, "spec.trainer.numNodes"))
        check_nodes(&walk, "spec.runtimeRef.name", json_integer_or(spec, "mlPolicy.numNodes", 1));
    if (json_at(spec, "mlPolicy.torch"))
        check_torch_variables(&walk, job);
    check_train_job_pod(job, findings);
    EACH_ITEM(other, json_at(spec, "template.spec.replicatedJobs")) {
        if (other != runtime_trainer(spec))
            walk_warn(&walk, "spec.runtimeRef.name",
                      "the runtime's replicated job \"%s\" is not run; do its work in the "
                      "training code or an init container",
                      json_string_or(other, "name", ""));
    }
    return json_array_size(findings->errors) == 0;
}
