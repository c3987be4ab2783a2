/* ElasticJob. The trainer applies the defaults of its settings. */
#include "model/rules.h"

// clang-format off
static const Schema TALLY = {SHAPE_INTEGER, .least = 0, .most = G_MAXINT64};

static const Schema SETTINGS = {SHAPE_OBJECT, .rule = rule_elastic_settings, .members = MEMBERS(
    {"modelDef", &STRING, REQUIRED, .about = "The model, as FILE.NAME in the zoo."},
    {"mode", ONE_OF("train", "evaluate", "predict"), .about = "train by default."},
    {"modelZoo", &STRING, .about = "The folder of models; by default the working folder."},
    {"modelParams", &STRING, .about = "The model's arguments, as in `k=v; k=v`."},
    {"loss", &STRING},
    {"optimizer", &STRING},
    {"datasetFn", &STRING},
    {"feed", &STRING, .about = "In place of datasetFn: one that takes CSV as lines."},
    {"evalMetricsFn", &STRING},
    {"callbacks", &STRING},
    {"customDataReader", &STRING},
    {"predictionOutputsProcessor", &STRING},
    {"dataReaderParams", &STRING, .about = "The reader's arguments, as in `k=v; k=v`."},
    {"trainingData", &STRING},
    {"validationData", &STRING},
    {"predictionData", &STRING},
    {"checkpointDir", &STRING,
     .about = "Shared by the master and each PS; $WHERRY_OUTPUT/checkpoints by default."},
    {"initialCheckpoint", &STRING, .about = "A version-N folder, or a folder of them."},
    {"output", &STRING, .about = "Where the model is exported; $WHERRY_OUTPUT/model by default."},
    {"tensorboardLogDir", &STRING},
    {"logLevel", ONE_OF("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")},
    {"minibatchSize", &POSITIVE, .about = "64 by default."},
    {"minibatchesPerTask", &POSITIVE, .about = "8 by default."},
    {"epochs", &POSITIVE, .about = "1 by default."},
    {"gradsToWait", &POSITIVE, .about = "Gradients in each synchronous update; 1 by default."},
    {"checkpointSeconds", &POSITIVE, .about = "Between checkpoints for recovery; 60 by default."},
    {"leaseSeconds", &POSITIVE,
     .about = "The least time without progress before a task is offered again; 10 by default."},
    {"stallSeconds", &POSITIVE, .about = "A worker stuck for this long exits; 1800 by default."},
    {"maxSteps", &TALLY},
    {"versionTolerance", &COUNT, .about = "How many versions old a synchronous gradient may be."},
    {"evaluationSteps", &COUNT, .about = "Versions between evaluations."},
    {"evaluationStartDelaySeconds", &COUNT},
    {"evaluationThrottleSeconds", &COUNT, .about = "Seconds between evaluations."},
    {"checkpointSteps", &COUNT, .about = "Versions between checkpoints."},
    {"keepCheckpoints", &COUNT, .about = "0 keeps all."},
    {"logLossSteps", &COUNT},
    {"seed", &TALLY},
    {"async", &BOOLEAN, .about = "Applies each gradient as it comes."},
    {"stalenessModulation", &BOOLEAN, .about = "Divides the learning rate by a gradient's age."})};

static const Schema TRAINER_TEMPLATE = {SHAPE_OBJECT, .base = &POD_TEMPLATE, .members = MEMBERS(
    {"spec", SCHEMA(SHAPE_OBJECT, .base = &POD_SPEC, .rule = rule_trainer_pod)})};

#define ABOUT_TRAINER .about = "Optional. Its first container needs no image and no command."

static const Schema ROLES = {SHAPE_OBJECT, MEMBERS(
    {"Worker", OBJECT(
        {"replicas", &COUNT, .about = "1 by default. It may change at any time, and 0 pauses."},
        {"template", &RUNNABLE_POD_TEMPLATE, REQUIRED,
         .about = "Its first container is the worker, and needs no command."}), REQUIRED},
    {"Master", OBJECT(
        {"replicas", BETWEEN(1, 1)},
        {"template", &TRAINER_TEMPLATE, ABOUT_TRAINER})},
    {"PS", OBJECT(
        {"replicas", &POSITIVE, .about = "1 by default. It cannot change."},
        {"template", &TRAINER_TEMPLATE, ABOUT_TRAINER})})};

const Schema ELASTIC_JOB = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", SCHEMA(SHAPE_OBJECT, .rule = rule_elastic_job, .members = MEMBERS(
        {"settings", &SETTINGS, REQUIRED, .about = "What is trained, and how. It cannot change."},
        {"replicaSpecs", &ROLES, REQUIRED, .about = "The pods of each role."},
        {"runPolicy", &RUN_POLICY, .about = "Retries, deadlines and cleaning up."},
        {"service", OBJECT(
            {"metadata", OBJECT({"labels", &LABELS}, {"annotations", &ANNOTATIONS})},
            {"spec", &OPEN}),
         .ignored = "the master listens on loopback, and has no Service",
         .about = "Merged into the master's Service."},
        {"workerPriorities", OBJECT(
            {"highFraction", SCHEMA(SHAPE_QUANTITY, .rule = rule_fraction), REQUIRED},
            {"high", &OBJECT_NAME, .about = "The class of the first workers; high by default."},
            {"low", &OBJECT_NAME, .about = "The class of the others; low by default."},
            {"roundUp", &BOOLEAN}),
         .about = "Splits the workers between two priority classes."})), REQUIRED},
    {"status", &STATUS})};
// clang-format on
