/* Pipelines, their versions, experiments, runs and recurring runs. */
#include "model/rules.h"

// clang-format off
static const Schema DESCRIBED = {SHAPE_OBJECT, MEMBERS(
    {"displayName", &STRING, .about = "Any text; the name by default."},
    {"description", &STRING})};

#define PACKAGE \
    {"package", &STRING, REQUIRED, .about = "The SHA-256 of the pipeline, as the server holds it."}
#define ARCHIVED {"archived", &BOOLEAN, .about = "Leaves it out of the usual lists."}

static const Schema RUN_INPUTS = {SHAPE_OBJECT, .base = &DESCRIBED, .members = MEMBERS(
    PACKAGE,
    {"parameters", &OPEN, .about = "Values for the pipeline's parameters."},
    {"pipeline", &STRING, .about = "The uid of the Pipeline that the package came from."},
    {"pipelineVersion", &STRING, .about = "The uid of that pipeline's version."},
    {"pipelineRoot", &STRING, .about = "Where artifacts go, if not to the usual place."},
    {"serviceAccountName", &STRING, .about = "Whose rights its steps have on a cluster."},
    {"cache", &BOOLEAN, .about = "false runs every step, whatever the pipeline says."})};

static const Schema RUN = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", EXTEND(&RUN_INPUTS, ARCHIVED,
        {"scheduledAt", &TIME, .about = "When its recurring run was due."},
        {"suspend", &BOOLEAN, .about = "Stops its steps, which start again when this is cleared."},
        {"terminate", &BOOLEAN, .about = "Stops its steps, runs its exit handlers, and fails it."},
        {"retries", &COUNT, .about = "Raising it runs a failed run again from its failed steps."}),
     REQUIRED},
    {"status", &STATUS})};

static const Schema RECURRING_RUN = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", SCHEMA(SHAPE_OBJECT, .base = &RUN_INPUTS, .rule = rule_recurring_run, .members = MEMBERS(
        {"cron", STRING_WITH(rule_cron), .about = "Six fields, seconds first, in UTC."},
        {"intervalSeconds", &POSITIVE, .about = "In place of cron."},
        {"startTime", &TIME},
        {"endTime", &TIME},
        {"maxConcurrency", BETWEEN(1, 10), .about = "Unfinished runs at a time; 1 by default."},
        {"noCatchup", &BOOLEAN, .about = "Of the times that were missed, runs only the last."},
        {"suspend", &BOOLEAN, .about = "Starts no run, and makes up for none later."})),
     REQUIRED},
    {"status", &STATUS})};

static const Schema UPLOADED = {SHAPE_OBJECT, .base = &DESCRIBED, .members = MEMBERS(
    {"name", &STRING, .about = "Any text, by which kfp finds it; the displayName by default."},
    {"tags", &STRING_MAP})};

static const Schema PIPELINE = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", &UPLOADED})};

static const Schema PIPELINE_VERSION = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", EXTEND(&UPLOADED, PACKAGE,
        {"codeSourceUrl", &STRING},
        {"pipeline", &STRING, REQUIRED, .about = "The uid of its Pipeline."}), REQUIRED})};

static const Schema EXPERIMENT = {SHAPE_OBJECT, .base = &API_OBJECT, .members = MEMBERS(
    {"spec", EXTEND(&DESCRIBED, ARCHIVED)})};

static const Schema *const SCHEMAS[KIND_COUNT] = {
    [KIND_RUN] = &RUN,
    [KIND_RECURRING_RUN] = &RECURRING_RUN,
    [KIND_PIPELINE] = &PIPELINE,
    [KIND_PIPELINE_VERSION] = &PIPELINE_VERSION,
    [KIND_EXPERIMENT] = &EXPERIMENT,
};
// clang-format on

const Schema *schema_of_pipeline_kind(KindId id) {
    return SCHEMAS[id];
}
