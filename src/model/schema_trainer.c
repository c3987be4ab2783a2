/* Kubeflow Trainer 2.3, with the fields that TrainJob had in 2.0 and 2.1. */
#include "model/rules.h"

#define ONLY_TRAINER .ignored = "only the replicated job that trains is run"
#define EVERY_FAILURE .ignored = "every failure restarts all nodes, up to maxRestarts"
#define OWN_GANGS .ignored = "Wherry's own scheduler starts each job whole"

// clang-format off
static const Schema JOB_SET_SPEC = {SHAPE_OBJECT, MEMBERS(
    {"replicatedJobs", LIST_BY("name", OBJECT(
        {"name", &LABEL_NAME, REQUIRED},
        {"template", OBJECT({"metadata", &METADATA}, {"spec", &BATCH_JOB_SPEC})},
        {"replicas", BETWEEN(1, 1)},
        {"groupName", &STRING},
        {"dependsOn", &OPEN_LIST, ONLY_TRAINER}))},
    {"network", &OPEN, .ignored = "nodes reach each other by loopback ports"},
    {"coordinator", &OPEN, .ignored = "node 0 always coordinates"},
    {"successPolicy", &OPEN, ONLY_TRAINER},
    {"startupPolicy", &OPEN, ONLY_TRAINER},
    {"failurePolicy", OBJECT(
        {"maxRestarts", &COUNT, .about = "How often all nodes restart together after a failure."},
        {"restartStrategy", &STRING, EVERY_FAILURE, UNLESS("Recreate", "BlockingRecreate")},
        {"rules", &OPEN_LIST, EVERY_FAILURE})},
    {"volumeClaimPolicies", &OPEN_LIST, .ignored = "claims are not made for a job"},
    {"ttlSecondsAfterFinished", &COUNT, .ignored = "a TrainJob stays until it is deleted"},
    {"suspend", &BOOLEAN, .ignored = "only a TrainJob's own spec.suspend counts"},
    {"managedBy", &STRING, .ignored = "only a TrainJob's own spec.managedBy counts"})};

static const Schema JOB_SET = {SHAPE_OBJECT, MEMBERS(
    {"metadata", &METADATA},
    {"spec", &JOB_SET_SPEC})};

static const Schema RUNTIME_SPEC = {SHAPE_OBJECT, .rule = rule_runtime, .members = MEMBERS(
    {"mlPolicy", OBJECT(
        {"numNodes", &POSITIVE, .about = "For jobs that give no number; 1 by default."},
        {"torch", OBJECT(
            {"envInjection", &OPEN, .ignored = "only the container `node` gets the variables"})},
        {"jax", SCHEMA(SHAPE_OBJECT)},
        {"xgboost", SCHEMA(SHAPE_OBJECT)},
        {"mpi", OBJECT(
            {"numProcPerNode", &COUNT},
            {"mpiImplementation", &STRING},
            {"sshAuthMountPath", &STRING},
            {"runLauncherAsNode", &BOOLEAN})},
        {"flux", OBJECT({"numProcPerNode", &COUNT})}),
     .about = "The framework whose variables the nodes get."},
    {"podGroupPolicy", OBJECT({"coscheduling", &OPEN}, {"volcano", &OPEN}), OWN_GANGS},
    {"template", &JOB_SET, REQUIRED, .about = "A JobSet, whose container `node` trains."})};

static const Schema TARGETS = {SHAPE_LIST, .item = OBJECT({"name", &STRING, REQUIRED})};

static const Schema INITIALIZER = {SHAPE_OBJECT, MEMBERS(
    {"storageUri", &STRING},
    {"env", &ENVIRONMENT},
    {"secretRef", &OPEN})};

static const Schema TRAIN_JOB_SPEC = {SHAPE_OBJECT, .rule = rule_train_job, .members = MEMBERS(
    {"runtimeRef", OBJECT(
        {"name", &OBJECT_NAME, REQUIRED},
        {"apiGroup", ONE_OF("trainer.kubeflow.org")},
        {"kind", ONE_OF("ClusterTrainingRuntime", "TrainingRuntime")}),
     REQUIRED, .about = "The runtime that it starts from, such as torch-distributed."},
    {"trainer", OBJECT(
        {"image", STRING_WITH(rule_image)},
        {"command", &COMMAND_WORDS},
        {"args", &COMMAND_WORDS},
        {"env", &ENVIRONMENT},
        {"numNodes", &POSITIVE},
        {"numProcPerNode", SCHEMA(SHAPE_INTEGER_OR_STRING, .rule = rule_process_count)},
        {"resourcesPerNode", &RESOURCES}),
     .about = "Overrides the runtime's container `node`."},
    {"initializer", OBJECT({"dataset", &INITIALIZER}, {"model", &INITIALIZER}),
     .about = "Not supported yet."},
    {"suspend", &BOOLEAN, .about = "While true, the job has no pods."},
    {"activeDeadlineSeconds", &COUNT, .about = "Fails the job this long after its start."},
    {"managedBy", ONE_OF("trainer.kubeflow.org/trainjob-controller", "kueue.x-k8s.io/multikueue")},
    {"runtimePatches", LIST(OBJECT(
        {"manager", &STRING, REQUIRED},
        {"time", &TIME},
        {"trainingRuntimeSpec", OBJECT({"template", &JOB_SET})})),
     .about = "Strategic merge patches of the runtime, applied in order."},
    {"labels", &LABELS},
    {"annotations", &ANNOTATIONS},
    {"podTemplateOverrides", LIST(EXTEND(&POD_TEMPLATE, {"targetJobs", &TARGETS, REQUIRED}))},
    {"podSpecOverrides", LIST(EXTEND(&POD_SPEC, {"targetJobs", &TARGETS, REQUIRED}))})};

static const Schema RUNTIME = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", &RUNTIME_SPEC, REQUIRED})};

static const Schema TRAIN_JOB = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", &TRAIN_JOB_SPEC, REQUIRED},
    {"status", &STATUS})};
// clang-format on

const Schema *schema_of_trainer_kind(KindId id) {
    return id == KIND_TRAIN_JOB ? &TRAIN_JOB : &RUNTIME;
}
