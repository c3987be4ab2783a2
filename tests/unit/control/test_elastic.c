#include "control/training/figures.h"
#include "model/admit.h"
#include "world.h"

#define SETTINGS "settings: {modelDef: a.b, trainingData: data}"
#define WORKER "template: {spec: {containers: [{name: w, image: host}]}}"

#define assert_progress(world, field, expected)                                                    \
    assert_json(json_at((world)->job, "status.progress." field), expected)

static json_t *job_new(const char *spec) {
    json_t *job = object_new(KIND_ELASTIC_JOB, "default", "j");
    json_put(job, "spec", yamlf("{%s}", spec));
    return job;
}

static World running(int workers, const char *more) {
    g_autofree char *spec = g_strdup_printf(
        SETTINGS ", replicaSpecs: {Worker: {replicas: %d, " WORKER "}}, %s", workers, more);
    World world = world_of(KIND_ELASTIC_JOB, job_new(spec));
    world_settle(&world);
    assert_progress(&world, "state", "Running");
    return world;
}

/* Waits out whatever delay its replacement has. */
static void fail(World *world, const char *replica, int code) {
    world_exit(world, replica, code, NULL);
    world_settle(world);
    if (!job_is_finished(world->job) && !world_is_running(world, replica)) {
        world->now = world->wake;
        world_settle(world);
    }
}

static void test_pods_have_commands_and_classes(void) {
    g_auto(World) world = running(3, "workerPriorities: {highFraction: 0.5, low: batch}");
    const json_t *master = pod_container(world_pod(&world, "master-0"), "master");
    assert_json(json_at(master, "command"), "[wherry, trainer, master]");
    assert_json(json_at(master, "image"), "wherry");
    assert_json(json_at(pod_container(world_pod(&world, "worker-2"), "w"), "command"),
                "[python3, -m, wherry.elastic.worker]");
    assert_json(json_at(world_pod(&world, "worker-0"), "spec.priorityClassName"), "high");
    assert_json(json_at(world_pod(&world, "worker-1"), "spec.priorityClassName"), "batch");
    g_assert_cmpstr(object_annotation(world_pod(&world, "worker-1"), ANNOTATION_SHARE), ==, "3");
    g_assert_true(pod_takes_all_cores(world_pod(&world, "ps-0")));
    g_auto(World) rounded = running(3, "workerPriorities: {highFraction: 500m, roundUp: true}");
    assert_json(json_at(world_pod(&rounded, "worker-1"), "spec.priorityClassName"), "high");
}

static void test_kills_cost_nothing(void) {
    g_auto(World) world = running(2, "runPolicy: {backoffLimit: 0}");
    static const char *const KILLED[] = {"master-0", "ps-0", "worker-1"};
    for (int round = 0; round < 30; round++) {
        world_exit(&world, KILLED[round % 3], round % 2 ? 137 : 143, NULL);
        world_settle(&world);
        assert_progress(&world, "state", "Running");
    }
    assert_json(world.starts, "{master-0: 11, ps-0: 11, worker-0: 1, worker-1: 11}");
    fail(&world, "worker-1", 1);
    assert_progress(&world, "reason", "BackoffLimitExceeded");
}

static void test_a_server_may_crash_only_while_training_advances(void) {
    g_auto(World) world = running(1, "");
    for (int round = 1; round <= 9; round++) {
        json_put(world.figures, "records", json_integer(round));
        fail(&world, "ps-0", 139);
    }
    fail(&world, "ps-0", 139);
    assert_progress(&world, "state", "Running");
    fail(&world, "ps-0", 139);
    assert_progress(&world, "reason", "CrashLoop");
    assert_progress(&world, "stopped", "true");
}

static void test_workers_fail_the_job_only_once_none_is_sound(void) {
    g_auto(World) world = running(2, "");
    for (int round = 0; round < 9; round++)
        fail(&world, "worker-1", 1);
    assert_progress(&world, "state", "Running");
    fail(&world, "worker-0", 1);
    fail(&world, "worker-1", 1);
    assert_progress(&world, "reason", "CrashLoop");
}

static void test_one_workers_delay_holds_up_no_other(void) {
    g_auto(World) world = running(2, "");
    for (int round = 0; round < 5; round++)
        fail(&world, "worker-1", 1);
    world_exit(&world, "worker-1", 1, NULL);
    world_exit(&world, "master-0", 137, NULL);
    world_settle(&world);
    g_assert_true(world_is_running(&world, "master-0"));
    g_assert_null(world_pod(&world, "worker-1"));
    assert_progress(&world, "state", "Running");
}

static void test_a_new_master_gets_back_those_who_had_finished(void) {
    g_auto(World) world = running(2, "");
    world_exit(&world, "ps-0", 0, NULL);
    world_exit(&world, "worker-0", 0, NULL);
    world.now += 999 * SECOND;
    world_settle(&world);
    assert_json(world.starts, "{master-0: 1, ps-0: 1, worker-0: 1, worker-1: 1}");
    json_put(world_pod(&world, "master-0"), "metadata.deletionTimestamp", time_json(world.now));
    world_reap(&world);
    world_settle(&world);
    assert_json(world.starts, "{master-0: 2, ps-0: 2, worker-0: 2, worker-1: 1}");
    fail(&world, "worker-1", 0);
    assert_json(world.starts, "{master-0: 2, ps-0: 2, worker-0: 2, worker-1: 2}");
}

static void test_a_master_is_not_left_waiting_for_workers_that_exited_with_0(void) {
    g_auto(World) world = running(2, "");
    world_exit(&world, "worker-1", 0, NULL);
    world.now += 999 * SECOND;
    for (int round = 0; round < 20 && !job_is_finished(world.job); round++) {
        world_settle(&world);
        if (round > 0 && world_is_running(&world, "worker-1"))
            world_exit(&world, "worker-1", 0, NULL);
        if (world_is_running(&world, "worker-0"))
            world_exit(&world, "worker-0", 0, NULL);
        world_settle(&world);
        world.now = MAX(world.now, world.wake);
    }
    assert_progress(&world, "reason", "CrashLoop");
    g_assert_nonnull(strstr(json_string_at(world.job, "status.progress.message"),
                            "exited with 0 before training was done, 3 times"));
}

static void test_workers_may_leave_just_before_their_master(void) {
    g_auto(World) world = running(1, "");
    world_exit(&world, "worker-0", 0, NULL);
    world_settle(&world);
    world.now += 9 * SECOND;
    world_settle(&world);
    world_exit(&world, "master-0", 0, NULL);
    world_settle(&world);
    assert_progress(&world, "state", "Succeeded");
    assert_json(world.starts, "{master-0: 1, ps-0: 1, worker-0: 1}");
}

static void test_a_clock_set_back_does_not_prolong_a_farewell(void) {
    g_auto(World) world = running(1, "");
    world_exit(&world, "worker-0", 0, NULL);
    world_settle(&world);
    world.now -= 900 * SECOND;
    world_settle(&world);
    world.now += 20 * SECOND;
    world_settle(&world);
    assert_json(world.starts, "{master-0: 1, ps-0: 1, worker-0: 2}");
}

static void test_spares_make_way_for_a_server(void) {
    g_auto(World) world = running(3, "");
    world.homeless = "ps-0";
    world_exit(&world, "ps-0", 137, NULL);
    world_settle(&world);
    g_assert_true(world_is_running(&world, "worker-2"));
    world.now = world.wake;
    world_settle(&world);
    g_assert_null(world_pod(&world, "worker-2"));
    world.homeless = NULL;
    world_settle(&world);
    assert_json(world.starts, "{master-0: 1, ps-0: 2, worker-0: 1, worker-1: 2, worker-2: 2}");
}

static void test_a_queue_holds_every_worker(void) {
    g_auto(World) alone = running(2, "");
    g_assert_null(object_label(world_pod(&alone, "worker-1"), LABEL_GROUP));
    g_auto(World) queued = running(2, "runPolicy: {schedulingPolicy: {queue: q}}");
    g_assert_nonnull(object_label(world_pod(&queued, "worker-1"), LABEL_GROUP));
}

static void test_figures_survive_odd_lines(void) {
    json_auto_t *figures = json_object();
    figures_read_line(figures, "progress: epoch=1/3 records=5/9 rate=2.0 loss=1e-3 left=1m2s");
    figures_read_line(figures, "progress: is slow");
    figures_read_line(figures, "evaluation: accuracy=1");
    assert_json(figures, "{epoch: 1, epochs: 3, records: 5, totalRecords: 9, recordsPerSecond: 2, "
                         "loss: 0.001, secondsLeft: 62}");
    figures_read_line(figures, "progress: records=7/9 rate= loss=nan = \xff=1");
    figures_read_line(figures, "error: no data.");
    assert_json(figures, "{records: 7, totalRecords: 9, error: no data}");
}

/* `field` is that of the first fault, or NULL if it is admitted. `old` may be NULL. */
static void assert_refused(const char *spec, const char *old, const char *field) {
    json_auto_t *job = job_new(spec);
    json_auto_t *before = old ? job_new(old) : NULL;
    g_auto(Findings) findings = {0};
    admit(kind_get(KIND_ELASTIC_JOB), job, before, UNKNOWN_FIELDS_REFUSE, &findings);
    g_assert_cmpstr(json_string_at(json_array_get(findings.errors, 0), "field"), ==, field);
}

static void test_admission(void) {
#define ROLES(more) ", replicaSpecs: {Worker: {" WORKER "}, " more "}"
    assert_refused("settings: {modelDef: a.b}" ROLES(""), NULL, "spec.settings.trainingData");
    assert_refused("settings: {modelDef: a.b, mode: predict, predictionData: d}" ROLES(""), NULL,
                   "spec.settings.initialCheckpoint");
    assert_refused(SETTINGS ROLES("PS: {replicas: 0}"), NULL, "spec.replicaSpecs.PS.replicas");
    assert_refused(SETTINGS ROLES("") ", workerPriorities: {highFraction: 2}", NULL,
                   "spec.workerPriorities.highFraction");
    assert_refused(SETTINGS ROLES("PS: {replicas: 1}"), SETTINGS ROLES(""), NULL);
    assert_refused(SETTINGS ROLES("PS: {replicas: 2}"), SETTINGS ROLES(""),
                   "spec.replicaSpecs.PS.replicas");
    assert_refused("settings: {modelDef: a.c, trainingData: data}" ROLES(""), SETTINGS ROLES(""),
                   "spec.settings");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/elastic/pods", test_pods_have_commands_and_classes);
    g_test_add_func("/elastic/kills", test_kills_cost_nothing);
    g_test_add_func("/elastic/server-crashes",
                    test_a_server_may_crash_only_while_training_advances);
    g_test_add_func("/elastic/worker-failures", test_workers_fail_the_job_only_once_none_is_sound);
    g_test_add_func("/elastic/delay", test_one_workers_delay_holds_up_no_other);
    g_test_add_func("/elastic/early-exits",
                    test_a_master_is_not_left_waiting_for_workers_that_exited_with_0);
    g_test_add_func("/elastic/farewell", test_workers_may_leave_just_before_their_master);
    g_test_add_func("/elastic/farewell-clock", test_a_clock_set_back_does_not_prolong_a_farewell);
    g_test_add_func("/elastic/recall", test_a_new_master_gets_back_those_who_had_finished);
    g_test_add_func("/elastic/make-way", test_spares_make_way_for_a_server);
    g_test_add_func("/elastic/queue", test_a_queue_holds_every_worker);
    g_test_add_func("/elastic/figures", test_figures_survive_odd_lines);
    g_test_add_func("/elastic/admission", test_admission);
    return g_test_run();
}
