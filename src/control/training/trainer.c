/* Trainer v2's TrainJob, whose runtime names the framework. */
#include "control/training/pods.h"
#include "model/train_job.h"

#define CONTAINER "node"
enum { USUAL_PORT = 29500, USUAL_BACKOFF_LIMIT = 6 };

static char *processes_per_node(const json_t *job, const json_t *runtime, const json_t *template) {
    const json_t *given = json_at(job, "spec.trainer.numProcPerNode");
    given = given ? given : json_at(runtime, "mlPolicy.torch.numProcPerNode");
    if (json_is_integer(given))
        return json_compact(given);
    const char *word = json_string_value(given);
    if (word && strcmp(word, "auto") != 0 && strcmp(word, "cpu") != 0)
        return g_strdup(word);
    Resources asked = container_requests(pod_container(template, CONTAINER));
    if (asked.gpus && g_strcmp0(word, "cpu") != 0)
        return g_strdup("auto");
    return g_strdup_printf("%" G_GINT64_FORMAT, MAX((asked.cpu + 999) / 1000, 1));
}

/* Nothing is retried unless the runtime asks for it, so that a failure is told at once. */
static Restart read_retries(Training *training, const json_t *runtime, const json_t *template) {
    gint64 restarts = json_integer_or(runtime, "template.spec.failurePolicy.maxRestarts", 0);
    const json_t *limit = json_at(runtime_trainer(runtime), "template.spec.backoffLimit");
    if (restarts > 0) {
        training->together = TOGETHER_ALWAYS;
        training->backoff_limit = restarts;
        return RESTART_NEW_POD;
    }
    training->backoff_limit = limit ? json_integer_value(limit) : USUAL_BACKOFF_LIMIT;
    if (json_is_at(template, "spec.restartPolicy", "OnFailure"))
        return RESTART_ON_FAILURE;
    return limit || training->together == TOGETHER_ALWAYS ? RESTART_NEW_POD : RESTART_NEVER;
}

static void describe(Training *training) {
    json_auto_t *runtime = train_job_runtime(training->job);
    json_auto_t *template = train_job_pod_template(training->job);
    if (!template)
        return;
    gint64 count = json_integer_or(training->job, "spec.trainer.numNodes",
                                   json_integer_or(runtime, "mlPolicy.numNodes", 1));
    Role *nodes =
        training_add_role(training, json_string_or(runtime_trainer(runtime), "name", "node"), count,
                          template, read_retries(training, runtime, template));
    nodes->port = USUAL_PORT;
    if (count > 0)
        training_replica(training, nodes, 0)->listens = true;
    if (json_at(runtime, "mlPolicy.torch")) {
        g_autofree char *processes = processes_per_node(training->job, runtime, template);
        g_ascii_string_to_signed(processes, 10, 1, G_MAXINT32, &training->processes, NULL);
    }
}

static void configure(const Training *training, const Replica *replica, const json_t *addresses,
                      json_t *pod) {
    json_auto_t *runtime = train_job_runtime(training->job);
    const Replica *first = training->replicas->pdata[0];
    const char *host = address_host(addresses, first);
    int port = address_port(addresses, first);
    int nodes = (int)training->replicas->len;
    int index = (int)replica->index;
    object_set_label(pod, "jobset.sigs.k8s.io/jobset-name", object_name(training->job));
    object_set_label(pod, "jobset.sigs.k8s.io/replicatedjob-name", replica->role->key);
    object_set_label(pod, "jobset.sigs.k8s.io/job-index", "0");
    pod_add_label(pod, "batch.kubernetes.io/job-completion-index", "%d", index);
    pod_add_variable(pod, NULL, "JOB_COMPLETION_INDEX", "%d", index);
    if (json_at(runtime, "mlPolicy.torch")) {
        g_autofree char *processes = processes_per_node(training->job, runtime, pod);
        pod_add_variable(pod, CONTAINER, "PET_NNODES", "%d", nodes);
        pod_add_variable(pod, CONTAINER, "PET_NPROC_PER_NODE", "%s", processes);
        pod_add_variable(pod, CONTAINER, "PET_NODE_RANK", "%d", index);
        pod_add_variable(pod, CONTAINER, "PET_MASTER_ADDR", "%s", host);
        pod_add_variable(pod, CONTAINER, "PET_MASTER_PORT", "%d", port);
    } else if (json_at(runtime, "mlPolicy.jax")) {
        pod_add_variable(pod, CONTAINER, "JAX_NUM_PROCESSES", "%d", nodes);
        pod_add_variable(pod, CONTAINER, "JAX_PROCESS_ID", "%d", index);
        pod_add_variable(pod, CONTAINER, "JAX_COORDINATOR_ADDRESS", "%s:%d", host, port);
    } else if (json_at(runtime, "mlPolicy.xgboost")) {
        gint64 gpus = container_requests(pod_container(pod, CONTAINER)).gpus;
        pod_add_variable(pod, CONTAINER, "DMLC_TRACKER_URI", "%s", host);
        pod_add_variable(pod, CONTAINER, "DMLC_TRACKER_PORT", "%d", port);
        pod_add_variable(pod, CONTAINER, "DMLC_TASK_ID", "%d", index);
        pod_add_variable(pod, CONTAINER, "DMLC_NUM_WORKER", "%d", nodes * (int)MAX(gpus, 1));
    }
}

const Framework TRAINER = {CONTAINER, describe, configure};
