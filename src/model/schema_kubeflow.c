/* The jobs of Kubeflow's training operator, and every earlier TFJob. */
#include "base/text.h"
#include "model/rules.h"

#define JOB(spec) EXTEND(&API_OBJECT, {"spec", spec, REQUIRED}, {"status", &STATUS})
#define SPEC(check, parent, ...) SCHEMA(SHAPE_OBJECT, MEMBERS(__VA_ARGS__), parent, .rule = (check))
#define ROLES(...)                                                                                 \
    SCHEMA(SHAPE_MAP, .item = &ROLE, .choices = WORDS(__VA_ARGS__)), REQUIRED,                     \
        .about = "The replicas of each role: " #__VA_ARGS__ "."

// clang-format off
static const Schema CLEANING = {SHAPE_STRING, .choices = WORDS("None", "Running", "All")};

static const Schema EARLY_POLICY = {SHAPE_OBJECT, MEMBERS(
    {"cleanPodPolicy", &CLEANING, .about = "Which pods are deleted at the end. Their logs are kept."},
    {"ttlSecondsAfterFinished", &COUNT, .about = "Deletes the job this long after it has finished."})};

static const Schema FLAT_POLICY = {SHAPE_OBJECT, .base = &EARLY_POLICY, .members = MEMBERS(
    {"activeDeadlineSeconds", &COUNT, .about = "Fails the job this long after its start."},
    {"backoffLimit", &COUNT, .about = "How many retries the job gets; by default, any number."})};

const Schema RUN_POLICY = {SHAPE_OBJECT, .base = &FLAT_POLICY, .members = MEMBERS(
    {"suspend", &BOOLEAN, .about = "While true, the job has no pods."},
    {"managedBy", ONE_OF("kubeflow.org/training-operator", "kueue.x-k8s.io/multikueue")},
    {"schedulingPolicy", OBJECT(
        {"minAvailable", &COUNT, .about = "How many replicas must fit before any starts."},
        {"minResources", &RESOURCE_LIST},
        {"priorityClass", &STRING},
        {"queue", &STRING, .ignored = "all jobs wait in one queue"},
        {"scheduleTimeoutSeconds", &COUNT, .ignored = "a job holds nothing while it waits"})})};

#define WITH_RUN_POLICY {"runPolicy", &RUN_POLICY, .about = "Retries, deadlines and cleaning up."}

static const Schema ROLE = {SHAPE_OBJECT, MEMBERS(
    {"replicas", &COUNT, .about = "How many pods have this role; 1 by default."},
    {"restartPolicy", ONE_OF("Never", "OnFailure", "ExitCode", "Always"),
     .about = "What follows a failure. ExitCode retries codes of 128 and above."},
    {"template", &RUNNABLE_POD_TEMPLATE, REQUIRED, .about = "The pod of each replica."})};

#define TF_ROLES {"tfReplicaSpecs", ROLES("Worker", "Chief", "Master", "PS", "Evaluator")}
static const Schema LISTED_ROLE = {SHAPE_STRING, .choices = WORDS("MASTER", "WORKER", "PS")};

static const Schema LISTED_SPEC = {SHAPE_OBJECT, MEMBERS(
    {"replicaSpecs", LIST(OBJECT(
        {"tfReplicaType", &LISTED_ROLE, .about = "MASTER by default."},
        {"replicas", &COUNT},
        {"tfPort", &PORT},
        {"template", &RUNNABLE_POD_TEMPLATE})), REQUIRED},
    {"tfImage", STRING_WITH(rule_image), .about = "The image of a PS that has no template."},
    {"terminationPolicy", OBJECT({"chief", OBJECT(
        {"replicaName", &LISTED_ROLE},
        {"replicaIndex", &COUNT})})},
    {"RuntimeId", &STRING, .about = "Chosen at creation, for the names of its pods."},
    WITH_RUN_POLICY)};

static const Schema ELASTIC_POLICY = {SHAPE_OBJECT, MEMBERS(
    {"minReplicas", &POSITIVE},
    {"maxReplicas", &POSITIVE},
    {"maxRestarts", &COUNT},
    {"nProcPerNode", &POSITIVE},
    {"rdzvBackend", &STRING},
    {"rdzvHost", &STRING},
    {"rdzvPort", &PORT},
    {"rdzvId", &STRING},
    {"rdzvConf", LIST(OBJECT({"key", &STRING}, {"value", &STRING}))},
    {"standalone", &BOOLEAN},
    {"metrics", &OPEN_LIST, .ignored = "nothing scales a job by its metrics"})};

static const Schema *const AT_V1[KIND_COUNT] = {
    [KIND_TF_JOB] = JOB(SPEC(rule_tf_job, &FLAT_POLICY, TF_ROLES, WITH_RUN_POLICY,
        {"successPolicy", ONE_OF("AllWorkers"),
         .about = "Without a Chief or Master, wait for every worker rather than worker 0."},
        {"enableDynamicWorker", &BOOLEAN, .about = "Workers may come and go."})),
    [KIND_PYTORCH_JOB] = JOB(SPEC(rule_pytorch_job, &FLAT_POLICY,
        {"pytorchReplicaSpecs", ROLES("Worker", "Master")}, WITH_RUN_POLICY,
        {"elasticPolicy", &ELASTIC_POLICY, .about = "Settings for torchrun's rendezvous."},
        {"nprocPerNode", STRING_WITH(rule_process_count),
         .about = "Processes in each replica: a number in quotes, auto, cpu or gpu."})),
    [KIND_XGBOOST_JOB] = JOB(SPEC(rule_xgboost_job, &FLAT_POLICY,
        {"xgbReplicaSpecs", ROLES("Master", "Worker")}, WITH_RUN_POLICY)),
    [KIND_JAX_JOB] = JOB(SPEC(rule_jax_job, &FLAT_POLICY,
        {"jaxReplicaSpecs", ROLES("Worker")}, WITH_RUN_POLICY)),
};

static const Schema *const TF_V1BETA2 =
    JOB(SPEC(rule_tf_job, &FLAT_POLICY, TF_ROLES, WITH_RUN_POLICY));

static const Schema *const TF_V1ALPHA2 =
    JOB(SPEC(rule_tf_job, &EARLY_POLICY, TF_ROLES, WITH_RUN_POLICY));

static const Schema *const TF_V1ALPHA1 = JOB(SPEC(rule_listed_tf_job, &LISTED_SPEC,
    {"cleanupPodPolicy", &CLEANING},
    {"schedulerName", &STRING, .ignored = "Wherry's own scheduler starts each job whole"}));

static const Schema *const TF_2017 = JOB(SPEC(rule_listed_tf_job, &LISTED_SPEC,
    {"tensorboard", &OPEN, .ignored = "no TensorBoard is started with a job"}));
// clang-format on

const Schema *schema_of_kubeflow_job(const Kind *kind) {
    if (text_is(kind->version, "v1"))
        return AT_V1[kind->id];
    if (kind_lists_roles(kind))
        return text_is(kind->group, "tensorflow.org") ? TF_2017 : TF_V1ALPHA1;
    return text_is(kind->version, "v1beta2") ? TF_V1BETA2 : TF_V1ALPHA2;
}
