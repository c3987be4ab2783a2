#include "base/limits.h"
#include "control/pipeline/graph_parts.h"
#include "control/pipeline/records.h"

enum { MOST_FAILURES = 10 };

static bool is_stopped(const Graph *graph, const Node *node) {
    return graph->is_stopping && !node->outlasts_stop;
}

static bool has_begun(const Node *node) {
    return json_at(node->facts, "startedAt") != NULL;
}

static void note_time(const Graph *graph, Node *node, const char *field) {
    if (!json_at(node->facts, field))
        json_put(node->facts, field, time_json_precise(graph->now));
}

static void add_failures(json_t *failures, const json_t *more) {
    EACH_ITEM(failure, more) {
        if (json_array_size(failures) < MOST_FAILURES)
            json_array_append(failures, failure);
    }
}

static void let_held_begin(Graph *graph, Node *group) {
    gint64 most = group->task->template->parallelism;
    while (group->held.head && (!most || group->under_way < most)) {
        group->under_way++;
        g_queue_push_tail(&graph->to_begin, g_queue_pop_head(&group->held));
    }
}

static void tell_dependents(Node *group, const Node *ended) {
    for (guint i = 0; i < ended->task->dependents->len; i++) {
        const Task *task = ended->task->dependents->pdata[i];
        Node *dependent = group->children->pdata[task->index];
        dependent->is_blocked |= ended->state == TASK_FAILED || ended->state == TASK_OMITTED;
        dependent->follows_start |= has_begun(ended) || ended->state == TASK_FAILED;
        dependent->follows_failure |= ended->follows_failure;
        if (--dependent->unmet == 0)
            g_queue_push_tail(&group->held, dependent);
    }
}

/* Iterations are made a few at a time, so that a long loop holds little. */
static void continue_loop(Graph *graph, Node *loop) {
    gint64 most = loop->task->parallelism ? loop->task->parallelism : graph->width;
    while (loop->children->len < json_array_size(loop->items) && loop->under_way < most) {
        gint64 index = loop->children->len;
        if (is_stopped(graph, loop) && !iteration_is_in_past(graph, loop, index)) {
            loop->is_incomplete = true;
            break;
        }
        loop->under_way++;
        json_array_append_new(loop->outcomes, json_null());
        g_queue_push_tail(&graph->to_begin, node_new(graph, loop, loop->task, index));
    }
    if (!loop->under_way)
        g_queue_push_tail(&graph->to_conclude, loop);
}

static void tell_parent(Graph *graph, const Node *node, json_t *outcome) {
    Node *parent = node->parent;
    parent->under_way--;
    parent->is_incomplete |= node->state == TASK_FAILED || node->state == TASK_OMITTED;
    add_failures(parent->failures, json_at(outcome, "failures"));
    if (parent->kind == NODE_LOOP) {
        json_array_set(parent->outcomes, (size_t)node->index, outcome);
        continue_loop(graph, parent);
        return;
    }
    json_object_set(parent->outcomes, node->task->name, outcome);
    tell_dependents(parent, node);
    let_held_begin(graph, parent);
    if (--parent->unfinished == 0)
        g_queue_push_tail(&graph->to_conclude, parent);
}

static void count_step(StepCounts *counts, const Node *step) {
    counts->done++;
    counts->succeeded += step->state == TASK_SUCCEEDED;
    counts->failed += step->state == TASK_FAILED;
    counts->cached += json_true_at(step->facts, "cached");
}

/* `values` may be NULL. */
static void end(Graph *graph, Node *node, TaskState state, const json_t *values) {
    node->state = state;
    if (state == TASK_SUCCEEDED || state == TASK_FAILED)
        note_time(graph, node, "finishedAt");
    if (node->kind == NODE_STEP)
        count_step(&graph->counts, node);
    json_auto_t *outcome = values ? json_copy((json_t *)values) : json_object();
    json_put(outcome, "state", json_string(task_state_name(state)));
    if (state == TASK_FAILED)
        json_put(outcome, "failures", json_incref(node->failures));
    node_note(graph, node);
    node_forget_children(graph, node);
    if (node->parent)
        tell_parent(graph, node, outcome);
    else
        graph->outcome = json_incref(outcome);
}

/* For a task whose own facts say why it failed. */
static void end_as_failed(Graph *graph, Node *node) {
    note_time(graph, node, "finishedAt");
    json_decref(node->failures);
    node->failures = json_pack(
        "[{s:s, s:O*, s:O*, s:O*, s:O}]", "task", node->label, "pod", json_at(node->facts, "pod"),
        "reason", json_at(node->facts, "reason"), "message", json_at(node->facts, "message"),
        "finishedAt", json_at(node->facts, "finishedAt"));
    add_failures(graph->failures, node->failures);
    end(graph, node, TASK_FAILED, NULL);
}

static void fail(Graph *graph, Node *node, const char *reason, const char *message) {
    json_put(node->facts, "reason", json_string(reason));
    json_put(node->facts, "message", json_text(message));
    end_as_failed(graph, node);
}

static void succeed(Graph *graph, Node *leaf, json_t *outputs) {
    json_put(leaf->facts, "outputs", outputs);
    end(graph, leaf, TASK_SUCCEEDED, outputs);
}

static Scope scope_inside(const Graph *graph, const Node *group) {
    return (Scope){graph->run, group ? group->inputs : NULL, group ? group->outcomes : NULL};
}

static Scope scope_around(const Graph *graph, const Node *node) {
    if (node->index < 0)
        return scope_inside(graph, node->parent);
    Scope scope = scope_inside(graph, node->parent->parent);
    scope.item = json_array_get(node->parent->items, (size_t)node->index);
    return scope;
}

/* Takes `outcomes`. False if it has failed instead. */
static bool open_for_children(Graph *graph, Node *node, size_t count, json_t *outcomes) {
    node->outcomes = outcomes;
    if (graph->tasks + (gint64)count > limits.tasks) {
        g_autofree char *message = g_strdup_printf(
            "would take the run past %" G_GINT64_FORMAT
            " tasks; give each step more of the work, or raise limits.tasks in config.yaml",
            limits.tasks);
        fail(graph, node, "TooManyTasks", message);
        return false;
    }
    node->children = g_ptr_array_new();
    node->failures = json_array();
    node->state = TASK_RUNNING;
    note_time(graph, node, "startedAt");
    node_note(graph, node);
    return true;
}

static void begin_group(Graph *graph, Node *group) {
    const GPtrArray *tasks = group->task->template->tasks;
    if (!open_for_children(graph, group, tasks->len, json_object()))
        return;
    group->unfinished = tasks->len;
    for (guint i = 0; i < tasks->len; i++) {
        Node *child = node_new(graph, group, tasks->pdata[i], -1);
        if (!child->unmet)
            g_queue_push_tail(&group->held, child);
    }
    let_held_begin(graph, group);
    if (!tasks->len)
        g_queue_push_tail(&graph->to_conclude, group);
}

static void begin_import(Graph *graph, Node *node) {
    g_autoptr(GError) error = NULL;
    Occasion occasion = {graph->run, node->inputs, node->id, "", ""};
    json_t *outputs = graph->dialect->step_outputs(node->task, &occasion, NULL, &error);
    note_time(graph, node, "startedAt");
    if (outputs)
        succeed(graph, node, outputs);
    else
        fail(graph, node, "BadInput", error->message);
}

static bool is_left_out(const Graph *graph, const Node *node) {
    const Task *task = node->task;
    if (node->was_reached)
        return false;
    if (task->is_exit && node->index < 0 && task->waits_for)
        return !node->follows_start && node->is_blocked;
    return is_stopped(graph, node) || (node->is_blocked && !task->always);
}

static void begin(Graph *graph, Node *node) {
    if (is_left_out(graph, node)) {
        end(graph, node, TASK_OMITTED, NULL);
        return;
    }
    node->follows_failure |= node->is_blocked;
    if (node->is_from_past) {
        if (json_at(node->facts, "outputs"))
            end(graph, node, TASK_SUCCEEDED, json_at(node->facts, "outputs"));
        else
            end_as_failed(graph, node);
        return;
    }
    g_autoptr(GError) error = NULL;
    Scope scope = scope_around(graph, node);
    scope.task_id = node->id;
    if (node->kind == NODE_LOOP)
        node->items = graph->dialect->items(node->task, &scope, &error);
    else
        node->inputs = graph->dialect->inputs(node->task, &scope, &error);
    if (error)
        fail(graph, node, "BadInput", error->message);
    else if (!node->items && !node->inputs)
        end(graph, node, TASK_SKIPPED, NULL);
    else if (node->kind == NODE_GROUP)
        begin_group(graph, node);
    else if (node->kind == NODE_IMPORT)
        begin_import(graph, node);
    else if (node->kind == NODE_STEP && has_begun(node))
        g_queue_push_head(&graph->steps, node);
    else if (node->kind == NODE_STEP)
        g_queue_push_tail(&graph->steps, node);
    else if (open_for_children(graph, node, json_array_size(node->items), json_array()))
        continue_loop(graph, node);
}

static void conclude(Graph *graph, Node *node) {
    if (node->is_incomplete) {
        end(graph, node, TASK_FAILED, NULL);
        return;
    }
    g_autoptr(GError) error = NULL;
    Scope inside = scope_inside(graph, node);
    json_auto_t *outputs =
        node->kind == NODE_LOOP
            ? graph->dialect->loop_outputs(node->task, graph->run, node->outcomes, &error)
            : graph->dialect->group_outputs(node->task, &inside, &error);
    if (outputs)
        end(graph, node, TASK_SUCCEEDED, outputs);
    else
        fail(graph, node, "BadOutput", error->message);
}

void graph_advance(Graph *graph, Micros now) {
    graph->now = now;
    while (graph->to_begin.head || graph->to_conclude.head) {
        if (graph->to_conclude.head)
            conclude(graph, g_queue_pop_head(&graph->to_conclude));
        else
            begin(graph, g_queue_pop_head(&graph->to_begin));
    }
}

void graph_stop(Graph *graph) {
    if (graph->is_stopping)
        return;
    graph->is_stopping = true;
    for (guint waiting = graph->steps.length; waiting > 0; waiting--) {
        Node *step = g_queue_pop_head(&graph->steps);
        if (is_stopped(graph, step) && !has_begun(step))
            end(graph, step, TASK_OMITTED, NULL);
        else
            g_queue_push_tail(&graph->steps, step);
    }
}

Node *graph_take_step(Graph *graph) {
    return g_queue_pop_head(&graph->steps);
}

void graph_note_step(Graph *graph, Node *step, TaskState state) {
    step->state = state;
    note_time(graph, step, "startedAt");
    node_note(graph, step);
}

void graph_end_step(Graph *graph, Node *step, json_t *outputs, Micros now) {
    graph->now = now;
    note_time(graph, step, "startedAt");
    json_put(step->facts, "reason", NULL);
    json_put(step->facts, "message", NULL);
    succeed(graph, step, outputs);
}

void graph_fail_step(Graph *graph, Node *step, const char *reason, const char *message,
                     Micros now) {
    graph->now = now;
    fail(graph, step, reason, message);
}

Graph *graph_new(const RunFacts *run, const json_t *records, gint64 width) {
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){
        .run = run,
        .dialect = run->pipeline->dialect,
        .width = width,
        .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free),
        .past = json_object(),
        .labels = json_object(),
        .changed = json_object(),
        .failures = json_array(),
    };
    EACH_ITEM(record, records) {
        json_object_set(graph->past, json_string_or(record, "id", ""), record);
        if (json_is_at(record, "kind", "step") || json_is_at(record, "kind", "import"))
            json_object_set_new(graph->labels, json_string_or(record, "label", ""),
                                json_integer(1));
    }
    g_queue_push_tail(&graph->to_begin, node_new(graph, NULL, run->pipeline->entry, -1));
    return graph;
}

void graph_free(Graph *graph) {
    g_queue_clear(&graph->to_begin);
    g_queue_clear(&graph->to_conclude);
    g_queue_clear(&graph->steps);
    g_hash_table_unref(graph->nodes);
    json_decref(graph->past);
    json_decref(graph->labels);
    json_decref(graph->changed);
    json_decref(graph->outcome);
    json_decref(graph->failures);
    g_free(graph);
}

StepCounts graph_counts(const Graph *graph) {
    return graph->counts;
}

const json_t *graph_outcome(const Graph *graph) {
    return graph->outcome;
}

const json_t *graph_failures(const Graph *graph) {
    return graph->failures;
}
