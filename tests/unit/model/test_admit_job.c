#include "admission.h"
#include "model/object.h"

#define TEMPLATE(name) "template: {spec: {containers: [{name: " name ", image: host}]}}"
#define TF TEMPLATE("tensorflow")
#define TORCH TEMPLATE("pytorch")
#define WORKER "tfReplicaSpecs: {Worker: {" TF "}}"
#define MASTER "replicaSpecs: [{" TF "}]"

static json_t *job(const char *api_version, const char *kind, const char *spec) {
    return yamlf("{apiVersion: %s, kind: %s, metadata: {name: a}, spec: {%s}}", api_version, kind,
                 spec);
}

static json_t *tf_job(const char *version, const char *spec) {
    g_autofree char *api_version = g_strconcat("kubeflow.org/", version, NULL);
    return job(api_version, "TFJob", spec);
}

static void test_tf_versions(void) {
    static const char *const CASES[][3] = {
        {"v1", "", "error spec.tfReplicaSpecs: is missing"},
        {"v1", "tfReplicaSpecs: {}", "has no role"},
        {"v1", "tfReplicaSpecs: {ps: {" TF "}, WORKER: {" TF "}}", NULL},
        {"v1", "tfReplicaSpecs: {Workers: {" TF "}}",
         "warning spec.tfReplicaSpecs.Workers: is not a role"},
        {"v1", "tfReplicaSpecs: {Worker: {" TF "}, worker: {" TF "}}", "is given twice"},
        {"v1", "tfReplicaSpecs: {Chief: {" TF "}, Master: {" TF "}}", "both a Chief and a Master"},
        {"v1", "tfReplicaSpecs: {Chief: {replicas: 2, " TF "}}", "allows one Chief"},
        {"v1", "tfReplicaSpecs: {Worker: {" TORCH "}}", "needs a container named tensorflow"},
        {"v1", "tfReplicaSpecs: {Worker: {replicas: -1, " TF "}}", "replicas: is -1"},
        {"v1", "tfReplicaSpecs: {Worker: {replicas: 10000, " TF "}, PS: {" TF "}}",
         "10001 replicas, and the limit is 10000"},
        {"v1", WORKER ", cleanPodPolicy: All, runPolicy: {cleanPodPolicy: All}", NULL},
        {"v1", WORKER ", cleanPodPolicy: All, runPolicy: {cleanPodPolicy: None}",
         "error spec.cleanPodPolicy: disagrees"},
        {"v1", WORKER ", runPolicy: {schedulingPolicy: {minAvailable: 2}}", "could never start"},
        {"v1", WORKER ", runPolicy: {managedBy: kueue.x-k8s.io/multikueue}", "will not start"},
        {"v1", WORKER ", suspend: true",
         "error spec.suspend: unknown field; it belongs under runPolicy"},
        {"v1", MASTER, "use that, or apiVersion kubeflow.org/v1alpha1"},
        {"v1beta2", WORKER ", backoffLimit: 1", NULL},
        {"v1beta1", WORKER ", backoffLimit: 1", "warning spec.backoffLimit: unknown field"},
        {"v1alpha2", WORKER ", other: 1", "warning spec.other: unknown field"},
        {"v1alpha1", MASTER ", cleanupPodPolicy: All", NULL},
        {"v1alpha1", WORKER, "use that, or apiVersion kubeflow.org/v1"},
        {"v1alpha1", "replicaSpecs: [{" TF "}, {tfReplicaType: PS}]",
         "error spec.replicaSpecs[1].template: is missing"},
        {"v1alpha1", "replicaSpecs: [{tfReplicaType: WORKER, " TF "}]",
         "error spec.replicaSpecs: the job ends with MASTER 0"},
        {"v1alpha1",
         "replicaSpecs: [{tfReplicaType: WORKER, " TF
         "}], terminationPolicy: {chief: {replicaName: WORKER}}",
         NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_admission(tf_job(CASES[i][0], CASES[i][1]), NULL, CASES[i][2]);
}

static void test_tf_2017(void) {
    static const char *const CASES[][2] = {
        {"replicaSpecs: [{" TF "}, {tfReplicaType: PS}], tfImage: a", NULL},
        {"replicaSpecs: [{replicas: 2, " TF "}]", "exactly one MASTER"},
        {"replicaSpecs: [{tfReplicaType: WORKER, " TF "}]",
         "warning spec.replicaSpecs: has no MASTER"},
        {MASTER ", tensorboard: {logDir: a}", "warning spec.tensorboard: has no effect"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_admission(job("tensorflow.org/v1alpha1", "TfJob", CASES[i][0]), NULL, CASES[i][1]);
}

static void test_other_frameworks(void) {
    static const char *const CASES[][3] = {
        {"PyTorchJob", "pytorchReplicaSpecs: {Master: {replicas: 1, " TORCH "}}, nprocPerNode: '2'",
         NULL},
        {"PyTorchJob", "pytorchReplicaSpecs: {Master: {" TORCH "}}", "write `replicas: 1`"},
        {"PyTorchJob", "pytorchReplicaSpecs: {worker: {" TORCH "}}",
         "error spec.pytorchReplicaSpecs.worker: is not a role"},
        {"PyTorchJob", WORKER, "did you mean pytorchReplicaSpecs?"},
        {"PyTorchJob", "nprocPerNode: many", "is no number of processes"},
        {"PyTorchJob", "pytorchReplicaSpecs: {}, elasticPolicy: {}", "needs workers"},
        {"PyTorchJob", "elasticPolicy: {minReplicas: 3, maxReplicas: 2}", "above maxReplicas"},
        {"PyTorchJob", "elasticPolicy: {nProcPerNode: 1}", "is deprecated"},
        {"PyTorchJob", "elasticPolicy: {nProcPerNode: 1}, nprocPerNode: '1'", "keep only that one"},
        {"XGBoostJob", "xgbReplicaSpecs: {Worker: {" TEMPLATE("xgboost") "}}",
         "exactly one Master"},
        {"JAXJob", "jaxReplicaSpecs: {Worker: {" TEMPLATE("jax") "}}", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_admission(job("kubeflow.org/v1", CASES[i][0], CASES[i][1]), NULL, CASES[i][2]);
    assert_admission(job("batch/v1", "Job", TF), NULL, "write Never or OnFailure");
}

static void test_overridden_restart_policy(void) {
    json_auto_t *plain = tf_job("v1", WORKER);
    json_auto_t *inner = changed(
        plain, "spec: {tfReplicaSpecs: {Worker: {template: {spec: {restartPolicy: OnFailure}}}}}");
    assert_admission(json_incref(inner), NULL,
                     "gives way to the role's restartPolicy, which is Never");
    assert_admission(changed(inner, "spec: {tfReplicaSpecs: {Worker: {restartPolicy: OnFailure}}}"),
                     NULL, NULL);
}

static void test_name_leaves_room_for_pods(void) {
    json_auto_t *ten = tf_job("v1", "tfReplicaSpecs: {Worker: {replicas: 10, " TF "}}");
    g_autofree char *name = g_strnfill(54, 'a');
    json_put(ten, "metadata.name", json_string(name));
    assert_admission(json_incref(ten), NULL, NULL);
    assert_admission(changed(ten, "spec: {tfReplicaSpecs: {Worker: {replicas: 11}}}"), NULL,
                     "NAME-worker-10 would pass the limit of 63; shorten the name to 53");
    assert_admission(changed(ten, "metadata: {name: a.b}"), NULL, "(no dots)");
}

static void test_spec_gets_no_defaults(void) {
    json_auto_t *stored = admitted(tf_job("v1", WORKER));
    assert_json(json_at(stored, "spec"), "{" WORKER "}");
    json_auto_t *shown = kind_present(kind_get(KIND_TF_JOB), stored);
    assert_json(json_at(shown, "spec.runPolicy"), "{}");
    json_auto_t *sent_back = json_deep_copy(shown);
    assert_admission(json_incref(sent_back), stored, NULL);
    g_assert_true(json_equal(sent_back, stored));
}

static void test_batch_job_shows_its_selector(void) {
    json_auto_t *stored = admitted(
        job("batch/v1", "Job",
            "template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"));
    json_put(stored, "metadata.uid", json_string("u"));
    json_auto_t *shown = kind_present(kind_get(KIND_BATCH_JOB), stored);
    assert_json(json_at(shown, "spec.selector"),
                "matchLabels: {batch.kubernetes.io/controller-uid: u}");
    json_auto_t *sent_back = json_deep_copy(shown);
    assert_admission(json_incref(sent_back), stored, NULL);
    g_assert_true(json_equal(sent_back, stored));
}

static void test_updates_keep_version_and_id(void) {
    json_auto_t *old = admitted(job("tensorflow.org/v1alpha1", "TfJob", MASTER));
    g_assert_cmpuint(strlen(json_string_at(old, "spec.RuntimeId")), ==, 4);
    json_auto_t *update = tf_job("v1", MASTER ", runPolicy: {suspend: true}");
    assert_admission(json_incref(update), old, NULL);
    g_assert_cmpstr(object_annotation(update, ANNOTATION_API_VERSION), ==,
                    "tensorflow.org/v1alpha1");
    g_assert_true(json_equal(json_at(update, "spec.RuntimeId"), json_at(old, "spec.RuntimeId")));
    assert_admission(tf_job("v1", WORKER), old, "was created as tensorflow.org/v1alpha1");
}

static void collect_objects(json_t *value, GPtrArray *objects) {
    if (json_object_size(value))
        g_ptr_array_add(objects, value);
    EACH_FIELD(key, member, value) {
        collect_objects(member, objects);
    }
    EACH_ITEM(item, value) {
        collect_objects(item, objects);
    }
}

static void damage(GRand *random, json_t *root) {
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    collect_objects(root, objects);
    json_t *object = objects->pdata[g_rand_int_range(random, 0, (int)objects->len)];
    json_auto_t *source = random_object(random, 2, true);
    EACH_FIELD(key, value, object) {
        json_t *other = json_object_iter_value(json_object_iter(source));
        if (g_rand_int_range(random, 0, (int)json_object_size(object)) == 0)
            json_object_set_new(object, key,
                                other ? json_deep_copy(other) : json_integer(G_MAXINT64));
    }
}

/* Rules run on values whose parts are faulty, so the sanitizers matter here too. */
static void test_what_is_accepted_is_accepted_again(void) {
    json_auto_t *samples = json_pack(
        "[ooooo]",
        tf_job("v1", "backoffLimit: 1, runPolicy: {schedulingPolicy: {minAvailable: 1}}, "
                     "tfReplicaSpecs: {Chief: {replicas: 1, "
                     "template: {spec: {volumes: [{name: v, emptyDir: {}}], containers: [{name: "
                     "tensorflow, image: a, "
                     "env: [{name: A, value: b}], volumeMounts: [{name: v, mountPath: /v}], "
                     "resources: {limits: {memory: 1Gi}, requests: {memory: 1}}}]}}}}"),
        tf_job("v1alpha1",
               "replicaSpecs: [{replicas: 1, tfReplicaType: PS, " TF
               "}], RuntimeId: a, terminationPolicy: {chief: {replicaName: PS, replicaIndex: 0}}"),
        job("kubeflow.org/v1", "PyTorchJob",
            "nprocPerNode: '1', elasticPolicy: {minReplicas: 1}, pytorchReplicaSpecs: {Worker: "
            "{replicas: 1, " TORCH "}}"),
        job("batch/v1", "Job",
            "completions: 2, template: {spec: {restartPolicy: Never, containers: [{name: a, image: "
            "a}]}}"),
        job("trainer.kubeflow.org/v1alpha1", "TrainJob",
            "runtimeRef: {name: a}, trainer: {numNodes: 2, numProcPerNode: 1}"));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;
    for (size_t round = 0; round < 5000; round++) {
        const json_t *sample = json_array_get(samples, round % json_array_size(samples));
        const Kind *kind = kind_of(sample, NULL);
        json_auto_t *object = json_deep_copy(sample);
        damage(random, object);
        g_auto(Findings) first = {0}, second = {0};
        if (!admit(kind, object, NULL, UNKNOWN_FIELDS_WARN, &first))
            continue;
        accepted++;
        json_auto_t *again = json_deep_copy(object);
        g_assert_true(admit(kind, again, object, UNKNOWN_FIELDS_REFUSE, &second));
        g_assert_true(json_equal(again, object));
    }
    g_assert_cmpint(accepted, >, 500);
    g_assert_cmpint(accepted, <, 4000);
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/admit-job/tf-versions", test_tf_versions);
    g_test_add_func("/admit-job/tf-2017", test_tf_2017);
    g_test_add_func("/admit-job/other-frameworks", test_other_frameworks);
    g_test_add_func("/admit-job/overridden-restart-policy", test_overridden_restart_policy);
    g_test_add_func("/admit-job/name-leaves-room-for-pods", test_name_leaves_room_for_pods);
    g_test_add_func("/admit-job/spec-gets-no-defaults", test_spec_gets_no_defaults);
    g_test_add_func("/admit-job/batch-job-shows-its-selector", test_batch_job_shows_its_selector);
    g_test_add_func("/admit-job/updates-keep-version-and-id", test_updates_keep_version_and_id);
    g_test_add_func("/admit-job/what-is-accepted-is-accepted-again",
                    test_what_is_accepted_is_accepted_again);
    return g_test_run();
}
