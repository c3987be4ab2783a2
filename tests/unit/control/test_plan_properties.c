/* Jobs whose pods end at random. Each pass also checks that a second does nothing. */
#include "world.h"

#define PICK(random, array) ((array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))])

typedef struct {
    KindId kind;
    const char *roles;
    const char *spec;
    const char *replicas[3];
} Shape;

static const Shape SHAPES[] = {
    {KIND_TF_JOB, "Worker: 3", "", {"worker-0", "worker-1", "worker-2"}},
    {KIND_TF_JOB, "Worker: 3", "successPolicy: AllWorkers", {"worker-0", "worker-1", "worker-2"}},
    {KIND_TF_JOB, "Chief: 1, PS: 1, Worker: 1", "", {"chief-0", "ps-0", "worker-0"}},
    {KIND_PYTORCH_JOB, "Master: 1, Worker: 2", "", {"master-0", "worker-0", "worker-1"}},
    {KIND_PYTORCH_JOB,
     "Worker: 3",
     "elasticPolicy: {minReplicas: 1, maxReplicas: 3}",
     {"worker-0", "worker-1", "worker-2"}},
};

static World random_world(GRand *random, const Shape *shape, gint64 backoff_limit) {
    static const char *const POLICIES[] = {"Never", "OnFailure", "ExitCode", "Always"};
    static const char *const TOGETHER[] = {NULL, "group", "group-if-lost"};
    static const char *const CLEANING[] = {"None", "Running", "All"};
    World world = world_new(shape->kind, shape->roles, PICK(random, POLICIES), shape->spec);
    object_set_annotation(world.job, ANNOTATION_RESTART, PICK(random, TOGETHER));
    json_put(world.job, "spec.runPolicy.cleanPodPolicy", json_string(PICK(random, CLEANING)));
    json_put(world.job, "spec.runPolicy.backoffLimit", json_integer(backoff_limit));
    return world;
}

static void end_random_replicas(World *world, GRand *random, const Shape *shape) {
    static const int CODES[] = {0, 0, 1, 137, 139};
    static const char *const LOGS[] = {NULL, NULL, "Connection reset by peer"};
    for (int count = g_rand_int_range(random, 1, 3); count > 0; count--) {
        const char *replica = PICK(random, shape->replicas);
        int code = PICK(random, CODES);
        if (world_is_running(world, replica))
            world_exit(world, replica, code, PICK(random, LOGS));
    }
}

static json_t *result_of(const World *world) {
    json_t *result = json_deep_copy(json_at(world->job, "status"));
    json_put(result, "progress.stopped", NULL);
    json_put(result, "progress.active", NULL);
    return result;
}

static void assert_result_stays(World *world, GRand *random, const Shape *shape) {
    json_auto_t *result = result_of(world);
    json_auto_t *starts = json_deep_copy(world->starts);
    end_random_replicas(world, random, shape);
    json_put(world->job, "spec.runPolicy.suspend", json_boolean(g_rand_boolean(random)));
    world->now += 60 * SECOND;
    world_settle(world);
    g_assert_true(job_is_stopped(world->job));
    json_array_clear(world->children);
    world_settle(world);
    json_auto_t *later = result_of(world);
    g_assert_true(json_equal(result, later));
    g_assert_true(json_equal(starts, world->starts));
}

static void test_retries_are_bounded_and_results_final(void) {
    json_auto_t *reasons = json_object();
    for (guint32 seed = 0; seed < 150; seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const Shape *shape = &PICK(random, SHAPES);
        gint64 limit = g_rand_int_range(random, 0, 4);
        g_auto(World) world = random_world(random, shape, limit);
        for (int step = 0; !job_is_finished(world.job); step++) {
            g_assert_cmpint(step, <, 100);
            end_random_replicas(&world, random, shape);
            world_settle(&world);
            world.now += g_rand_int_range(random, 0, 12) * SECOND;
            EACH_FIELD(replica, starts, world.starts) {
                g_assert_cmpint(json_integer_value(starts), <=, limit + 1);
            }
        }
        json_put(reasons, json_string_at(world.job, "status.progress.reason"), json_true());
        assert_result_stays(&world, random, shape);
    }
    assert_json(reasons, "{Succeeded: true, ReplicaFailed: true, BackoffLimitExceeded: true}");
}

/* Bit i of `failures` says whether the replica that is the i-th to end fails. */
static char *result_after(const Shape *shape, const int *order, unsigned failures, bool watched) {
    g_auto(World) world = world_new(shape->kind, shape->roles, "Never", shape->spec);
    json_decref(world_pass(&world));
    world_run_pods(&world);
    for (int i = 0; i < 3; i++) {
        world_exit(&world, shape->replicas[order[i]], (int)(failures >> i & 1), NULL);
        if (watched || i == 2)
            json_decref(world_pass(&world));
    }
    g_assert_true(job_is_finished(world.job));
    return g_strdup(json_string_at(world.job, "status.progress.message"));
}

/* A server that was down sees every exit in one pass, and must judge as if it had been up. */
static void test_exits_seen_together_are_ordered_by_time(void) {
    static const int ORDERS[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (size_t shape = 0; shape < G_N_ELEMENTS(SHAPES); shape++) {
        for (size_t order = 0; order < G_N_ELEMENTS(ORDERS); order++) {
            for (unsigned failures = 0; failures < 8; failures++) {
                g_test_message("shape %zu, order %zu, failures %u", shape, order, failures);
                g_autofree char *live = result_after(&SHAPES[shape], ORDERS[order], failures, true);
                g_autofree char *late =
                    result_after(&SHAPES[shape], ORDERS[order], failures, false);
                g_assert_cmpstr(late, ==, live);
            }
        }
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/plan/retries-are-bounded-and-results-final",
                    test_retries_are_bounded_and_results_final);
    g_test_add_func("/plan/exits-seen-together-are-ordered-by-time",
                    test_exits_seen_together_are_ordered_by_time);
    return g_test_run();
}
