/* The fields of a pipeline spec and a platform spec. */
#include "control/pipeline/kfp/parts.h"
#include "model/walk.h"

// clang-format off
static const Schema ANY = {SHAPE_ANY};
#define LONG INTEGER_OR_STRING

static const Schema ARTIFACT = {SHAPE_OBJECT, MEMBERS(
    {"artifactType", &OPEN},
    {"isArtifactList", &BOOLEAN},
    {"isOptional", &BOOLEAN},
    {"metadata", &OPEN},
    {"description", &STRING})};

static const Schema PARAMETER = {SHAPE_OBJECT, MEMBERS(
    {"parameterType", ONE_OF("NUMBER_INTEGER", "NUMBER_DOUBLE", "STRING", "BOOLEAN", "LIST",
                             "STRUCT", "TASK_FINAL_STATUS", "TASK_CONFIG")},
    {"defaultValue", &ANY},
    {"isOptional", &BOOLEAN},
    {"literals", LIST(&ANY)},
    {"description", &STRING})};

static const Schema DEFINITIONS = {SHAPE_OBJECT, MEMBERS(
    {"parameters", MAP(&PARAMETER)},
    {"artifacts", MAP(&ARTIFACT)})};

static const Schema OUTPUT_PARAMETER = {SHAPE_OBJECT, MEMBERS(
    {"producerTask", &STRING, REQUIRED},
    {"outputParameterKey", &STRING, REQUIRED})};

static const Schema PARAMETER_SOURCE = {SHAPE_OBJECT, MEMBERS(
    {"runtimeValue", OBJECT({"constant", &ANY})},
    {"componentInputParameter", &STRING},
    {"taskOutputParameter", &OUTPUT_PARAMETER},
    {"taskFinalStatus", OBJECT({"producerTask", &STRING, REQUIRED})},
    {"parameterExpressionSelector", &STRING})};

static const Schema ARTIFACT_SOURCE = {SHAPE_OBJECT, MEMBERS(
    {"componentInputArtifact", &STRING},
    {"taskOutputArtifact", OBJECT(
        {"producerTask", &STRING, REQUIRED},
        {"outputArtifactKey", &STRING, REQUIRED})})};

static const Schema TASK = {SHAPE_OBJECT, MEMBERS(
    {"taskInfo", &OPEN},
    {"componentRef", OBJECT({"name", &STRING, REQUIRED}), REQUIRED},
    {"inputs", OBJECT(
        {"parameters", MAP(&PARAMETER_SOURCE)},
        {"artifacts", MAP(&ARTIFACT_SOURCE)})},
    {"dependentTasks", &STRINGS},
    {"cachingOptions", OBJECT({"enableCache", &BOOLEAN}, {"cacheKey", &STRING})},
    {"triggerPolicy", OBJECT(
        {"condition", &STRING},
        {"strategy", ONE_OF("ALL_UPSTREAM_TASKS_SUCCEEDED", "ALL_UPSTREAM_TASKS_COMPLETED",
                            "TRIGGER_STRATEGY_UNSPECIFIED")})},
    {"parameterIterator", OBJECT(
        {"itemInput", &STRING, REQUIRED},
        {"items", OBJECT({"raw", &STRING}, {"inputParameter", &STRING}), REQUIRED})},
    {"artifactIterator", OBJECT(
        {"itemInput", &STRING, REQUIRED},
        {"items", OBJECT({"inputArtifact", &STRING, REQUIRED}), REQUIRED})},
    {"iteratorPolicy", OBJECT({"parallelismLimit", &COUNT})},
    {"retryPolicy", OBJECT(
        {"maxRetryCount", &COUNT},
        {"backoffDuration", &STRING},
        {"backoffFactor", &ANY},
        {"backoffMaxDuration", &STRING},
        {"policy", ONE_OF("POLICY_ALWAYS", "POLICY_ON_FAILURE", "POLICY_ON_ERROR",
                          "POLICY_ON_TRANSIENT_ERROR", "POLICY_UNSPECIFIED")})})};

static const Schema PARAMETER_SELECTOR = {SHAPE_OBJECT, MEMBERS(
    {"producerSubtask", &STRING, REQUIRED},
    {"outputParameterKey", &STRING, REQUIRED})};

static const Schema DAG_OUTPUTS = {SHAPE_OBJECT, MEMBERS(
    {"parameters", MAP(OBJECT(
        {"valueFromParameter", &PARAMETER_SELECTOR},
        {"valueFromOneof", OBJECT({"parameterSelectors", LIST(&PARAMETER_SELECTOR)})}))},
    {"artifacts", MAP(OBJECT(
        {"artifactSelectors", LIST(OBJECT(
            {"producerSubtask", &STRING, REQUIRED},
            {"outputArtifactKey", &STRING, REQUIRED}))}))})};

static const Schema COMPONENT = {SHAPE_OBJECT, MEMBERS(
    {"inputDefinitions", &DEFINITIONS},
    {"outputDefinitions", &DEFINITIONS},
    {"dag", OBJECT({"tasks", MAP(&TASK)}, {"outputs", &DAG_OUTPUTS})},
    {"executorLabel", &STRING},
    {"taskConfigPassthroughs", LIST(OBJECT({"field", &STRING}, {"applyToTask", &BOOLEAN}))})};

static const Schema VARIABLES = {SHAPE_LIST, .item = OBJECT(
    {"name", &STRING, REQUIRED},
    {"value", &STRING})};

static const Schema CONTAINER = {SHAPE_OBJECT, MEMBERS(
    {"image", &STRING, REQUIRED},
    {"command", &STRINGS},
    {"args", &STRINGS},
    {"env", &VARIABLES},
    {"resources", OBJECT(
        {"resourceCpuRequest", &STRING}, {"resourceCpuLimit", &STRING},
        {"resourceMemoryRequest", &STRING}, {"resourceMemoryLimit", &STRING},
        {"cpuRequest", &QUANTITY}, {"cpuLimit", &QUANTITY},
        {"memoryRequest", &QUANTITY}, {"memoryLimit", &QUANTITY},
        {"accelerator", OBJECT(
            {"resourceType", &STRING}, {"resourceCount", &STRING},
            {"type", &STRING}, {"count", &LONG})})})};

static const Schema EXECUTOR = {SHAPE_OBJECT, MEMBERS(
    {"container", &CONTAINER},
    {"importer", OBJECT(
        {"artifactUri", OBJECT({"constant", &STRING}, {"runtimeParameter", &STRING}), REQUIRED},
        {"typeSchema", &OPEN},
        {"metadata", &OPEN},
        {"reimport", &BOOLEAN},
        {"downloadToWorkspace", &BOOLEAN})},
    {"resolver", &OPEN},
    {"customJob", &OPEN})};

const Schema KFP_PIPELINE_SPEC = {SHAPE_OBJECT, MEMBERS(
    {"pipelineInfo", OBJECT(
        {"name", &STRING, REQUIRED},
        {"displayName", &STRING},
        {"description", &STRING}), REQUIRED},
    {"schemaVersion", &STRING},
    {"sdkVersion", &STRING},
    {"root", &COMPONENT, REQUIRED},
    {"components", MAP(&COMPONENT)},
    {"deploymentSpec", OBJECT({"executors", MAP(&EXECUTOR)})},
    {"defaultPipelineRoot", &STRING})};

static const Schema SECRET = {SHAPE_OBJECT, MEMBERS(
    {"secretName", &STRING},
    {"secretNameParameter", &PARAMETER_SOURCE},
    {"optional", &BOOLEAN})};

static const Schema CONFIG_MAP = {SHAPE_OBJECT, MEMBERS(
    {"configMapName", &STRING},
    {"configMapNameParameter", &PARAMETER_SOURCE},
    {"optional", &BOOLEAN})};

#define MOUNT_PATH {"mountPath", &STRING, REQUIRED}
#define KEYS_TO_ENV(key) \
    {"keyToEnv", LIST(OBJECT({key, &STRING, REQUIRED}, {"envVar", &STRING, REQUIRED}))}

static const Schema POD_METADATA = {SHAPE_OBJECT, MEMBERS(
    {"labels", &LABELS},
    {"annotations", &ANNOTATIONS})};

static const Schema KUBERNETES = {SHAPE_OBJECT, MEMBERS(
    {"secretAsVolume", LIST(EXTEND(&SECRET, MOUNT_PATH))},
    {"secretAsEnv", LIST(EXTEND(&SECRET, KEYS_TO_ENV("secretKey")))},
    {"configMapAsVolume", LIST(EXTEND(&CONFIG_MAP, MOUNT_PATH))},
    {"configMapAsEnv", LIST(EXTEND(&CONFIG_MAP, KEYS_TO_ENV("configMapKey")))},
    {"pvcMount", LIST(OBJECT(MOUNT_PATH,
        {"subPath", &STRING},
        {"pvcNameParameter", &PARAMETER_SOURCE},
        {"constant", &STRING},
        {"componentInputParameter", &STRING},
        {"taskOutputParameter", &OUTPUT_PARAMETER}))},
    {"emptyDirMounts", LIST(OBJECT(MOUNT_PATH,
        {"volumeName", &STRING, REQUIRED},
        {"medium", &STRING},
        {"sizeLimit", &QUANTITY}))},
    {"genericEphemeralVolume", LIST(OBJECT(MOUNT_PATH,
        {"volumeName", &STRING, REQUIRED},
        {"accessModes", &STRINGS},
        {"size", &QUANTITY, REQUIRED},
        {"defaultStorageClass", &BOOLEAN},
        {"storageClassName", &STRING},
        {"metadata", &POD_METADATA}))},
    {"enabledSharedMemory", OBJECT({"volumeName", &STRING}, {"size", &QUANTITY})},
    {"fieldPathAsEnv", LIST(OBJECT({"name", &STRING, REQUIRED}, {"fieldPath", &STRING, REQUIRED}))},
    {"activeDeadlineSeconds", &LONG},
    {"podMetadata", &POD_METADATA},
    {"securityContext", OBJECT(
        {"runAsUser", &LONG}, {"runAsGroup", &LONG}, {"runAsNonRoot", &BOOLEAN})},
    {"initContainers", LIST(OBJECT(
        {"name", &STRING, REQUIRED},
        {"image", &STRING, REQUIRED},
        {"command", &STRINGS},
        {"args", &STRINGS},
        {"env", &VARIABLES},
        {"volumeMounts", LIST(OBJECT(MOUNT_PATH, {"volumeName", &STRING, REQUIRED}))},
        {"restartPolicy", &STRING},
        {"resources", &OPEN}))},
    {"nodeSelector", OBJECT({"labels", &STRING_MAP}, {"nodeSelectorJson", &PARAMETER_SOURCE})},
    {"tolerations", LIST(OBJECT(
        {"key", &STRING}, {"operator", &STRING}, {"value", &STRING}, {"effect", &STRING},
        {"tolerationSeconds", &LONG},
        {"tolerationJson", &PARAMETER_SOURCE}))},
    {"nodeAffinity", LIST(OBJECT(
        {"matchExpressions", &OPEN_LIST},
        {"matchFields", &OPEN_LIST},
        {"weight", &COUNT},
        {"nodeAffinityJson", &PARAMETER_SOURCE}))},
    {"podAffinity", LIST(OBJECT(
        {"matchPodExpressions", &OPEN_LIST}, {"matchPodLabels", &STRING_MAP},
        {"matchNamespaceExpressions", &OPEN_LIST}, {"matchNamespaceLabels", &STRING_MAP},
        {"topologyKey", &STRING},
        {"namespaces", &STRINGS},
        {"weight", &COUNT},
        {"anti", &BOOLEAN}))},
    {"podResourceClaims", LIST(OBJECT(
        {"resourceClaimTemplateName", &STRING},
        {"resourceClaimJson", &PARAMETER_SOURCE}))},
    {"imagePullSecret", LIST(&SECRET)},
    {"imagePullPolicy", &STRING})};

const Schema KFP_PLATFORM_SPEC = {SHAPE_OBJECT, MEMBERS(
    {"deploymentSpec", OBJECT({"executors", MAP(&KUBERNETES)})},
    {"platform", &STRING},
    {"pipelineConfig", OBJECT(
        {"workspace", OBJECT(
            {"size", &QUANTITY, REQUIRED},
            {"kubernetes", OBJECT({"pvcSpecPatch", &OPEN})})},
        {"activeDeadlineSeconds", &INTEGER},
        {"semaphoreKey", &STRING}, {"mutexName", &STRING},
        {"resourceTtl", &INTEGER}, {"resourceTtlOnCompletion", &INTEGER},
        {"resourceTtlOnSuccess", &INTEGER}, {"resourceTtlOnFailure", &INTEGER})})};
// clang-format on

bool kfp_check_shape(const Schema *schema, json_t *value, GError **error) {
    g_auto(Findings) findings = {0};
    walk_start(&(Walk){&findings, UNKNOWN_FIELDS_REFUSE, .root = value}, "", schema, value);
    const json_t *first = json_array_get(findings.errors, 0);
    const char *field = json_string_or(first, "field", "");
    return !first || kfp_refuse(error, "%.500s: %s", *field ? field : "the spec",
                                json_string_at(first, "message"));
}
