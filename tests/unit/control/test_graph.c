/* Random pipelines in a toy format, run in random orders, with the graph made anew at random. */
#include "base/limits.h"
#include "control/pipeline/graph.h"
#include "control/pipeline/records.h"

/* A task's source is {"items", "skips"}. A step's one output is its input, the path to it. */
static json_t *toy_items(const Task *task, const Scope *scope, GError **error) {
    return json_incref(json_at(task->source, "items"));
}

static json_t *toy_inputs(const Task *task, const Scope *scope, GError **error) {
    if (json_true_at(task->source, "skips"))
        return NULL;
    EACH_ITEM(name, task->after) {
        const json_t *outcome = json_object_get(scope->outcomes, json_string_value(name));
        g_assert_nonnull(outcome);
        g_assert_true(task->always || task->is_exit || json_is_at(outcome, "state", "Succeeded") ||
                      json_is_at(outcome, "state", "Skipped"));
    }
    return json_pack("{s:{s:o}}", "parameters", "path",
                     json_textf("%s/%s.%d", json_string_or(scope->inputs, "parameters.path", ""),
                                task->name, (int)json_integer_value(scope->item)));
}

static json_t *toy_group_outputs(const Task *task, const Scope *inside, GError **error) {
    return json_pack("{s:O}", "parameters", inside->outcomes);
}

static json_t *toy_loop_outputs(const Task *task, const RunFacts *run, const json_t *outcomes,
                                GError **error) {
    return json_pack("{s:{s:O}}", "parameters", "all", outcomes);
}

static const Dialect TOY = {"toy", .items = toy_items, .inputs = toy_inputs,
                            .group_outputs = toy_group_outputs, .loop_outputs = toy_loop_outputs};

static json_t *source_new(Pipeline *pipeline, int items) {
    json_t *source = json_pack("{s:[]}", "items");
    for (int i = 0; i < items; i++)
        json_array_append_new(json_at(source, "items"), json_integer(i));
    json_array_append_new(json_edit_array(pipeline->notes, "sources"), source);
    return source;
}

static bool chance(GRand *random, int one_in) {
    return g_rand_int_range(random, 0, one_in) == 0;
}

static Template *random_group(Pipeline *pipeline, GRand *random, int depth) {
    Template *group = pipeline_add_template(pipeline, "group", TEMPLATE_GROUP, NULL);
    group->parallelism = g_rand_int_range(random, 0, 3);
    for (int i = 0, count = g_rand_int_range(random, depth ? 0 : 3, 6); i < count; i++) {
        g_autofree char *name = g_strdup_printf("t%d", i);
        json_t *source = source_new(pipeline, g_rand_int_range(random, 0, 4));
        json_put(source, "skips", json_boolean(chance(random, 8)));
        Template *template = depth < 2 && chance(random, 3)
                                 ? random_group(pipeline, random, depth + 1)
                                 : pipeline_add_template(pipeline, "step", TEMPLATE_STEP, NULL);
        Task *task = pipeline_add_task(pipeline, group, name, template, source);
        task->loops = chance(random, 4);
        task->parallelism = g_rand_int_range(random, 0, 3);
        task->always = chance(random, 6);
        task->is_exit = i > 0 && chance(random, 8);
        for (int earlier = 0; earlier < i; earlier++) {
            if (chance(random, 2))
                json_array_append_new(task->after, json_textf("t%d", earlier));
        }
    }
    return group;
}

static Pipeline *pipeline_around(Pipeline *pipeline, Template *root) {
    pipeline_add_task(pipeline, NULL, "root", root, NULL);
    g_assert_true(pipeline_link(pipeline, NULL));
    return pipeline;
}

typedef struct {
    RunFacts facts;
    GRand *random;
    json_t *stored; /* records by id */
    json_t *ended;  /* {path: whether it succeeded} */
    guint fail_one_in, restart_one_in;
    int stop_after;
} Trial;

static void store(Trial *trial, Graph *graph) {
    json_auto_t *records = graph_take_records(graph);
    EACH_ITEM(record, records) {
        json_object_set(trial->stored, json_string_at(record, "id"), record);
    }
}

static Graph *reopen(const Trial *trial) {
    json_auto_t *records = json_array();
    EACH_FIELD(id, record, trial->stored) {
        json_array_append(records, record);
    }
    return graph_new(&trial->facts, records, 3);
}

static void end_one(Trial *trial, Graph *graph, GPtrArray *running) {
    Node *step = g_ptr_array_steal_index(
        running, (guint)g_rand_int_range(trial->random, 0, (int)running->len));
    const char *path = json_string_at(step->inputs, "parameters.path");
    bool fails = trial->fail_one_in && g_str_hash(path) % trial->fail_one_in == 0;
    g_assert_null(json_object_get(trial->ended, path));
    json_object_set_new(trial->ended, path, json_boolean(!fails));
    if (fails)
        graph_fail_step(graph, step, "Toy", "failed", 1);
    else
        graph_end_step(graph, step, json_incref(step->inputs), 1);
}

/* Returns the outcome without the order of its failures. */
static json_t *carry_out(Trial *trial) {
    Graph *graph = reopen(trial);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    for (int ended = 0;; ended++) {
        bool is_stopped = trial->stop_after && ended >= trial->stop_after;
        if (is_stopped)
            graph_stop(graph);
        graph_advance(graph, 1);
        for (Node *step; (step = graph_take_step(graph));) {
            g_assert_true(!is_stopped || step->outlasts_stop || json_at(step->facts, "startedAt"));
            graph_note_step(graph, step, TASK_RUNNING);
            g_ptr_array_add(running, step);
        }
        store(trial, graph);
        if (graph_outcome(graph))
            break;
        g_assert_cmpuint(running->len, >, 0);
        if (trial->restart_one_in && chance(trial->random, (int)trial->restart_one_in)) {
            graph_free(graph);
            graph = reopen(trial);
            g_ptr_array_set_size(running, 0);
        } else {
            end_one(trial, graph, running);
        }
    }
    g_assert_cmpuint(running->len, ==, 0);
    json_t *outcome = json_deep_copy(graph_outcome(graph));
    json_object_del(outcome, "failures");
    graph_free(graph);
    return outcome;
}

static Trial trial_new(const Pipeline *pipeline, GRand *random) {
    return (Trial){{pipeline}, random, json_object(), json_object()};
}

static void trial_clear(Trial *trial) {
    json_decref(trial->stored);
    json_decref(trial->ended);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

static void assert_all_ended_and_named_apart(const Trial *trial) {
    json_auto_t *labels = json_object();
    EACH_FIELD(id, record, trial->stored) {
        g_assert_cmpint(record_state(record), >=, TASK_SUCCEEDED);
        if (json_is_at(record, "kind", "step")) {
            g_assert_null(json_object_get(labels, json_string_at(record, "label")));
            json_object_set(labels, json_string_at(record, "label"), record);
        }
    }
}

static void prepare_retry(Trial *trial) {
    json_auto_t *before = trial->stored;
    trial->stored = json_object();
    EACH_FIELD(id, record, before) {
        json_t *next = record_for_retry(record);
        if (next)
            json_object_set_new(trial->stored, id, next);
        else if (json_at(record, "outputs"))
            json_object_del(trial->ended, json_string_at(record, "outputs.parameters.path"));
    }
    json_auto_t *ended = json_copy(trial->ended);
    EACH_FIELD(path, succeeded, ended) {
        if (json_is_false(succeeded))
            json_object_del(trial->ended, path);
    }
    trial->fail_one_in = 0;
    trial->stop_after = 0;
}

static void test_restarts_and_retries_change_nothing(void) {
    int failed_runs = 0;
    for (guint32 seed = 0; seed < 150; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(Pipeline) pipeline = pipeline_new(&TOY, NULL, "toy");
        pipeline_around(pipeline, random_group(pipeline, random, 0));
        g_auto(Trial) smooth = trial_new(pipeline, random);
        json_auto_t *whole = carry_out(&smooth);
        g_assert_true(json_is_at(whole, "state", "Succeeded"));

        g_auto(Trial) failing = trial_new(pipeline, random);
        g_auto(Trial) rough = trial_new(pipeline, random);
        g_auto(Trial) stopped = trial_new(pipeline, random);
        failing.fail_one_in = rough.fail_one_in = 7;
        rough.restart_one_in = stopped.restart_one_in = 3;
        stopped.stop_after = g_rand_int_range(random, 1, 8);
        json_auto_t *expected = carry_out(&failing);
        json_auto_t *got = carry_out(&rough);
        g_assert_true(json_equal(got, expected));
        g_assert_true(json_equal(rough.ended, failing.ended));
        failed_runs += json_is_at(got, "state", "Failed");
        json_decref(carry_out(&stopped));

        Trial *const retried[] = {&rough, &stopped};
        for (size_t i = 0; i < G_N_ELEMENTS(retried); i++) {
            assert_all_ended_and_named_apart(retried[i]);
            prepare_retry(retried[i]);
            json_auto_t *mended = carry_out(retried[i]);
            g_assert_true(json_equal(mended, whole));
            g_assert_true(json_equal(retried[i]->ended, smooth.ended));
            assert_all_ended_and_named_apart(retried[i]);
        }
    }
    g_assert_cmpint(failed_runs, >, 30);
}

static void test_endless_recursion_stops_at_the_limit(void) {
    gint64 usual = limits.tasks;
    limits.tasks = 20000;
    g_autoptr(Pipeline) pipeline = pipeline_new(&TOY, NULL, "toy");
    static const Dialect FLAT = {"flat", .inputs = (void *)toy_items};
    pipeline->dialect = &FLAT;
    Template *group = pipeline_add_template(pipeline, "again", TEMPLATE_GROUP, NULL);
    json_t *source = source_new(pipeline, 0);
    pipeline_add_task(pipeline, group, "again", group, source);
    pipeline_around(pipeline, group)->entry->source = source;
    g_assert_true(pipeline->is_recursive);
    Graph *graph = graph_new(&(RunFacts){pipeline}, NULL, 1);
    graph_advance(graph, 1);
    g_assert_true(json_is_at(graph_outcome(graph), "state", "Failed"));
    g_assert_nonnull(json_find(graph_failures(graph), "reason", "TooManyTasks"));
    graph_free(graph);
    limits.tasks = usual;
}

static void test_a_cycle_is_named(void) {
    g_autoptr(Pipeline) pipeline = pipeline_new(&TOY, NULL, "toy");
    Template *group = pipeline_add_template(pipeline, "root", TEMPLATE_GROUP, NULL);
    Template *step = pipeline_add_template(pipeline, "step", TEMPLATE_STEP, NULL);
    static const char *const LINKS[][2] = {{"tail", "a"}, {"a", "b"}, {"b", "c"}, {"c", "a"}};
    for (size_t i = 0; i < G_N_ELEMENTS(LINKS); i++)
        json_array_append_new(pipeline_add_task(pipeline, group, LINKS[i][0], step, NULL)->after,
                              json_string(LINKS[i][1]));
    g_autoptr(GError) error = NULL;
    g_assert_false(pipeline_link(pipeline, &error));
    g_assert_nonnull(strstr(error->message, "the cycle a -> b -> c -> a;"));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(g_malloc, g_free);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/graph/restarts-and-retries", test_restarts_and_retries_change_nothing);
    g_test_add_func("/graph/endless-recursion", test_endless_recursion_stops_at_the_limit);
    g_test_add_func("/graph/cycle", test_a_cycle_is_named);
    return g_test_run();
}
