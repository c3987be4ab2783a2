#include "cli/graph_view.h"

#include "base/text.h"
#include "cli/output.h"
#include "cli/task_tree.h"
#include "cli/watch.h"
#include "model/job.h"

/* A server that was stopped says so in the logs, which must be read before a new watch would start
 * it again. */
#define PAUSE_BEFORE_REWATCH (200 * MILLISECOND)
enum { MOST_LINES_OF_LOOP = 100, LONGEST_LINE = 400, PARTS_OF_LOOP = 10 };

typedef struct {
    guint lines, failures;
    gint64 part; /* of PARTS_OF_LOOP, as told last */
} Told;

struct GraphView {
    Client *client;
    json_t *run; /* its latest version */
    LogView *logs;
    char *namespace, *by_name;
    Watch *watch;
    guint pause;
    bool may_watch;
    TaskTree *tree;
    gint64 change;
    bool is_terminal;
    guint clock;
    GHashTable *told; /* an outermost loop's node -> Told */
    json_t *warnings; /* has a key for each that was given */
};

static char *describe_steps(const json_t *run) {
    const json_t *steps = json_at(run, "status.progress.steps");
    json_int_t known = json_integer_or(steps, "known", 0);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" JSON_INTEGER_FORMAT " of %" JSON_INTEGER_FORMAT " step%s",
                    json_integer_or(steps, "done", 0), known, text_plural(known));
    if (json_integer_or(steps, "cached", 0))
        g_string_append_printf(text, ", %" JSON_INTEGER_FORMAT " cached",
                               json_integer_or(steps, "cached", 0));
    return g_string_free(text, FALSE);
}

/* A third of the terminal is left to the logs. */
static void draw(const GraphView *view) {
    g_autofree char *steps = describe_steps(view->run);
    g_autofree char *rows = task_tree_draw(view->tree, (guint)MAX(output_rows() * 2 / 3 - 1, 1),
                                           output_has_colour(stdout));
    g_autofree char *text = g_strdup_printf("%s: %s, %s%s%s", object_name(view->run),
                                            job_state(view->run), steps, *rows ? "\n" : "", rows);
    log_view_set_status(view->logs, text);
}

static gboolean on_second(void *view) {
    draw(view);
    return G_SOURCE_CONTINUE;
}

static char *describe_change(const TaskNode *node) {
    const json_t *record = node->record;
    g_autofree char *elapsed =
        elapsed_describe(time_at(record, "startedAt"), time_at(record, "finishedAt"));
    json_int_t attempt = json_integer_or(record, "attempt", 0);
    switch (node->state) {
    case TASK_RUNNING:
        return attempt ? g_strdup_printf("started attempt %" JSON_INTEGER_FORMAT, attempt + 1)
                       : g_strdup("started");
    case TASK_SUCCEEDED:
        return json_true_at(record, "cached")
                   ? g_strdup("is cached")
                   : g_strconcat("succeeded", *elapsed ? " in " : "", elapsed, NULL);
    case TASK_FAILED:
        return g_strconcat("failed", json_string_at(record, "message") ? ": " : NULL,
                           json_string_at(record, "message"), NULL);
    case TASK_SKIPPED:
        return g_strdup("was skipped");
    default:
        return NULL;
    }
}

static void tell(const GraphView *view, const TaskNode *node, const char *what) {
    g_autofree char *line = g_strconcat(json_string_or(node->record, "label", ""), " ", what, NULL);
    g_autofree char *plain = output_plain(line, LONGEST_LINE);
    log_view_make_way(view->logs);
    say("%s", plain);
}

static const TaskNode *outermost_loop(const TaskNode *node) {
    const TaskNode *loop = NULL;
    while ((node = node->parent))
        loop = json_is_at(node->record, "kind", "loop") ? node : loop;
    return loop;
}

static Told *told_of(const GraphView *view, const TaskNode *loop) {
    if (!g_hash_table_contains(view->told, loop))
        g_hash_table_insert(view->told, (void *)loop, g_new0(Told, 1));
    return g_hash_table_lookup(view->told, loop);
}

static bool is_news(const TaskNode *node, const json_t *before) {
    bool is_step =
        json_is_at(node->record, "kind", "step") || json_is_at(node->record, "kind", "import");
    return (is_step || (node->state == TASK_SKIPPED && !json_true_at(node->record, "hidden"))) &&
           (!json_same(json_at(before, "state"), json_at(node->record, "state")) ||
            json_integer_or(before, "attempt", 0) != json_integer_or(node->record, "attempt", 0));
}

/* kfp lets such a step succeed. Metrics have no file, but metadata. */
static void warn_of_unwritten(const TaskNode *node, GraphView *view) {
    EACH_FIELD(name, artifacts, json_at(node->record, "outputs.artifacts")) {
        const json_t *artifact = json_array_get(artifacts, 0);
        if (!json_true_at(artifact, "empty") || json_object_size(json_at(artifact, "metadata")))
            continue;
        g_autofree char *text = g_strdup_printf("%s wrote no file for its output %s",
                                                json_string_or(node->record, "name", ""), name);
        graph_view_warn(view, text);
    }
}

/* Past its first lines, a loop tells only of failures and of each tenth that is done. */
static void tell_change(const GraphView *view, const TaskNode *node, const json_t *before) {
    const TaskNode *loop = outermost_loop(node);
    Told unlimited = {0};
    Told *told = loop ? told_of(view, loop) : &unlimited;
    g_autofree char *change = is_news(node, before) ? describe_change(node) : NULL;
    if (change &&
        (node->state == TASK_FAILED ? told->failures++ : told->lines++) < MOST_LINES_OF_LOOP)
        tell(view, node, change);
    if (!loop || told->lines <= MOST_LINES_OF_LOOP)
        return;
    gint64 part = (task_count_done(loop) + loop->counts[TASK_FAILED]) * PARTS_OF_LOOP /
                  MAX(json_integer_or(loop->record, "total", 1), 1);
    if (part > told->part) {
        g_autofree char *counts = task_describe_counts(loop);
        g_autofree char *what = g_strconcat("has ", counts, NULL);
        tell(view, loop, what);
        told->part = part;
    }
}

static void on_change(const TaskNode *node, const json_t *before, void *data) {
    GraphView *view = data;
    if (!view->is_terminal)
        tell_change(view, node, before);
    warn_of_unwritten(node, view);
}

GraphView *graph_view_new(Client *client, const json_t *run, LogView *logs) {
    GraphView *view = g_new(GraphView, 1);
    *view = (GraphView){client,
                        json_incref((json_t *)run),
                        logs,
                        g_strdup(object_namespace(run)),
                        g_strconcat("metadata.name=", object_name(run), NULL),
                        .may_watch = true,
                        .tree = task_tree_new(),
                        .is_terminal = output_is_terminal(stdout),
                        .warnings = json_object(),
                        .told = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    view->clock = view->is_terminal ? g_timeout_add(SECOND / MILLISECOND, on_second, view) : 0;
    return view;
}

void graph_view_free(GraphView *view) {
    g_clear_handle_id(&view->clock, g_source_remove);
    g_clear_handle_id(&view->pause, g_source_remove);
    g_clear_pointer(&view->watch, watch_free);
    g_hash_table_unref(view->told);
    task_tree_free(view->tree);
    json_decref(view->run);
    json_decref(view->warnings);
    g_free(view->namespace);
    g_free(view->by_name);
    g_free(view);
}

void graph_view_warn(GraphView *view, const char *text) {
    if (json_object_get(view->warnings, text))
        return;
    json_object_set_new(view->warnings, text, json_true());
    g_autofree char *plain = output_plain(text, 0);
    log_view_make_way(view->logs);
    say_warning("%s", plain);
}

void graph_view_warn_of_past(GraphView *view) {
    g_autofree char *own = g_strconcat("involvedObject.uid=", object_uid(view->run), NULL);
    json_auto_t *events = api_collect(
        view->client, &(Selection){kind_get(KIND_EVENT), view->namespace, NULL, own}, NULL);
    EACH_ITEM(event, events) {
        if (json_is_at(event, "type", "Warning") &&
            !g_str_has_prefix(json_string_or(event, "reason", ""), "Run"))
            graph_view_warn(view, json_string_or(event, "message", ""));
    }
}

/* A failure is left to the logs, which meet it too. The next change makes up for it. */
static void show(GraphView *view, json_t *run) {
    if (!text_is(object_uid(run), object_uid(view->run)))
        return;
    json_incref(run);
    json_decref(view->run);
    view->run = run;
    gint64 change = json_integer_or(run, "status.progress.change", 0);
    if (change != view->change &&
        task_tree_update(view->tree, view->client, run, on_change, view, NULL))
        view->change = change;
    if (view->is_terminal)
        draw(view);
}

static gboolean on_pause_over(void *data) {
    GraphView *view = data;
    view->pause = 0;
    view->may_watch = true;
    return G_SOURCE_REMOVE;
}

bool graph_view_update(GraphView *view) {
    bool has_worked = view->may_watch;
    if (view->may_watch) {
        view->may_watch = false;
        const Selection selection = {kind_get(KIND_RUN), view->namespace, NULL, view->by_name};
        view->watch = watch_open(view->client, &selection, NULL);
    }
    if (view->watch && watch_is_broken(view->watch)) {
        g_clear_pointer(&view->watch, watch_free);
        has_worked = true;
    }
    if (!view->watch && !view->pause)
        view->pause = g_timeout_add(PAUSE_BEFORE_REWATCH / MILLISECOND, on_pause_over, view);
    json_auto_t *events = json_array();
    if (!view->watch || !watch_take(view->watch, events, NULL) || !json_array_size(events))
        return has_worked;
    const json_t *last = json_array_get(events, json_array_size(events) - 1);
    show(view, json_at(last, "object") ?: json_array_get(json_at(last, "items"), 0));
    return true;
}

void graph_view_finish(GraphView *view) {
    json_auto_t *run = job_is_stopped(view->run)
                           ? json_incref(view->run)
                           : api_get(view->client, kind_get(KIND_RUN), view->namespace,
                                     object_name(view->run), NULL);
    show(view, run);
}

void graph_view_print_outputs(const GraphView *view) {
    const json_t *status = json_at(view->run, "status");
    g_autofree char *steps = describe_steps(view->run);
    say("%s succeeded: %s", object_name(view->run), steps);
    EACH_FIELD(name, value, json_at(status, "outputs.parameters")) {
        print_named("", name, value, 0);
    }
    EACH_FIELD(name, artifacts, json_at(status, "outputs.artifacts")) {
        EACH_ITEM(artifact, artifacts) {
            print_named("", name, json_at(artifact, "uri"), 0);
        }
    }
}
