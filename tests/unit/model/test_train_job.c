#include "admission.h"
#include "model/train_job.h"

static json_t *runtime(const char *policy) {
    return admitted(yamlf("{apiVersion: trainer.kubeflow.org/v1alpha1, kind: "
                          "ClusterTrainingRuntime, metadata: {name: r},"
                          " spec: {mlPolicy: {%s}, template: {spec: {replicatedJobs: [{name: node, "
                          "template: {spec: {template: {spec: {containers: ["
                          "{name: node, image: base, command: [a], resources: {limits: {cpu: 1}},"
                          " env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: "
                          "metadata.name}}}]}]}}}}}]}}}}",
                          policy));
}

static json_t *train_job(const char *spec) {
    return yamlf("{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: a}, "
                 "spec: {runtimeRef: {name: r}, %s}}",
                 spec);
}

static json_t *on_torch(const char *spec) {
    json_t *job = admitted(train_job(spec));
    json_auto_t *torch = runtime("torch: {}");
    g_auto(Findings) findings = {0};
    g_assert_true(admit_train_job_runtime(job, torch, &findings));
    return job;
}

#define PATCH(pod)                                                                                 \
    "runtimePatches: [{manager: m, trainingRuntimeSpec: {template: {spec: {replicatedJobs: "       \
    "[{name: node, template: {spec: {template: {spec: {" pod "}}}}}]}}}}]"

static void test_trainer_overrides_the_node(void) {
    json_auto_t *job = on_torch("trainer: {image: own, args: [b], env: [{name: B, value: b}, "
                                "{name: C}], resourcesPerNode: {limits: {memory: 1Gi}}}");
    json_auto_t *template = train_job_pod_template(job);
    assert_json(json_at(template, "spec.containers"),
                "[{name: node, image: own, command: [a], args: [b], resources: {limits: {cpu: 1, "
                "memory: 1Gi}},"
                " env: [{name: A, value: a}, {name: B, value: b}, {name: C}]}]");
}

static void test_overrides_of_each_release(void) {
#define MOUNT                                                                                      \
    "volumes: [{name: v}], containers: [{name: node, volumeMounts: [{name: v, mountPath: /v}]}]"
    static const char *const SPECS[] = {
        "podSpecOverrides: [{targetJobs: [{name: node}], " MOUNT "}]",
        "podTemplateOverrides: [{targetJobs: [{name: node}], spec: {" MOUNT "}}]", PATCH(MOUNT)};
    for (size_t i = 0; i < G_N_ELEMENTS(SPECS); i++) {
        json_auto_t *job = on_torch(SPECS[i]);
        json_auto_t *template = train_job_pod_template(job);
        const json_t *node = json_array_get(json_at(template, "spec.containers"), 0);
        assert_json(json_at(node, "volumeMounts"), "[{name: v, mountPath: /v}]");
        assert_json(json_at(node, "image"), "base");
        g_assert_cmpuint(json_object_size(template), ==, 1);
        g_assert_cmpuint(json_object_size(json_at(template, "spec")), ==, 2);
    }
}

static void test_refusals(void) {
    static const char *const CASES[][3] = {
        {NULL, "", "there is no ClusterTrainingRuntime \"r\""},
        {"mpi: {}", "", "needs MPI, which is not supported yet"},
        {"flux: {}", "", "needs Flux, which is not supported yet"},
        {"numNodes: 20000", "", "the limit is 10000"},
        {"torch: {}", "trainer: {env: [{name: PET_NNODES}]}", "error spec.trainer.env[0].name:"},
        {"torch: {}", "podSpecOverrides: [{targetJobs: [{name: other}]}]",
         "no replicated job \"other\""},
        {"torch: {}", "trainer: {resourcesPerNode: {requests: {cpu: 2}}}", "above its limit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        json_auto_t *job = admitted(train_job(CASES[i][1]));
        json_auto_t *its_runtime = CASES[i][0] ? runtime(CASES[i][0]) : NULL;
        g_auto(Findings) findings = {0};
        g_assert_false(admit_train_job_runtime(job, its_runtime, &findings));
        g_autofree char *text = findings_text(&findings);
        assert_contains(text, CASES[i][2]);
    }
    assert_admission(train_job("initializer: {model: {storageUri: a}}"), NULL, "not supported yet");
}

static void test_updates(void) {
    json_auto_t *running = on_torch(""), *suspended = on_torch("suspend: true");
    json_auto_t *update = train_job("suspend: true");
    assert_admission(json_incref(update), running, NULL);
    g_assert_true(json_equal(update, suspended));
    assert_admission(train_job("trainer: {numNodes: 2}"), suspended,
                     "spec.trainer: cannot be changed");
    assert_admission(train_job(PATCH("volumes: [{name: v}]")), suspended, NULL);
    assert_admission(train_job(PATCH("volumes: [{name: v}]")), running, "cannot be changed");
    assert_admission(train_job(PATCH("containers: [{name: b}]")), suspended, "image: is missing");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/train-job/trainer-overrides-the-node", test_trainer_overrides_the_node);
    g_test_add_func("/train-job/overrides-of-each-release", test_overrides_of_each_release);
    g_test_add_func("/train-job/refusals", test_refusals);
    g_test_add_func("/train-job/updates", test_updates);
    return g_test_run();
}
