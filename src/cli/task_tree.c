#include "cli/task_tree.h"

#include <string.h>

#include "base/text.h"
#include "cli/api.h"
#include "cli/output.h"

enum { MOST_ITERATIONS = 4, DEEPEST_INDENT = 8, WIDEST_NAME = 48, LONGEST_MESSAGE = 200 };

static const struct {
    const char *style;
    int weight; /* the lightest rows are left out first */
} STATES[TASK_STATE_COUNT] = {
    [TASK_PENDING] = {"2", 1},   [TASK_RUNNING] = {"36", 2}, [TASK_SUCCEEDED] = {"32", 0},
    [TASK_FAILED] = {"1;31", 3}, [TASK_SKIPPED] = {"2", 0},  [TASK_OMITTED] = {"2", 0},
};
enum { WEIGHT_COUNT = 4 };

struct TaskTree {
    GHashTable *by_id;
    GPtrArray *nodes;
    gint64 change;
};

typedef struct {
    const TaskNode *node;
    int depth;
} Row;

static void node_free(void *data) {
    TaskNode *node = data;
    json_decref(node->record);
    g_ptr_array_unref(node->children);
    g_free(node);
}

TaskTree *task_tree_new(void) {
    TaskTree *tree = g_new0(TaskTree, 1);
    tree->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tree->nodes = g_ptr_array_new_with_free_func(node_free);
    return tree;
}

void task_tree_free(TaskTree *tree) {
    g_hash_table_unref(tree->by_id);
    g_ptr_array_unref(tree->nodes);
    g_free(tree);
}

const GPtrArray *task_tree_nodes(const TaskTree *tree) {
    return tree->nodes;
}

static TaskNode *add_node(TaskTree *tree, const json_t *record) {
    TaskNode *node = g_new0(TaskNode, 1);
    node->children = g_ptr_array_new();
    node->parent = g_hash_table_lookup(tree->by_id, json_string_or(record, "parent", ""));
    if (node->parent) {
        g_ptr_array_add(node->parent->children, node);
        node->parent->counts[node->state]++;
    }
    g_hash_table_insert(tree->by_id, g_strdup(json_string_or(record, "id", "?")), node);
    g_ptr_array_add(tree->nodes, node);
    return node;
}

static void set_record(TaskNode *node, json_t *record) {
    TaskState state = record_state(record);
    if (node->parent) {
        node->parent->counts[node->state]--;
        node->parent->counts[state]++;
    }
    node->state = state;
    node->record = json_incref(record);
}

bool task_tree_update(TaskTree *tree, Client *client, const json_t *run, TaskFunction on_change,
                      void *data, GError **error) {
    g_autofree char *what = g_strdup_printf("tasks?since=%" G_GINT64_FORMAT, tree->change);
    json_auto_t *news = api_get_about(client, run, what, error);
    EACH_ITEM(record, json_at(news, "items")) {
        TaskNode *node = g_hash_table_lookup(tree->by_id, json_string_or(record, "id", "?"));
        node = node ? node : add_node(tree, record);
        json_auto_t *before = node->record;
        set_record(node, record);
        if (on_change)
            on_change(node, before, data);
    }
    tree->change = json_integer_or(news, "change", tree->change);
    return news != NULL;
}

gint64 task_count_done(const TaskNode *loop) {
    return loop->counts[TASK_SUCCEEDED] + loop->counts[TASK_SKIPPED];
}

char *task_describe_counts(const TaskNode *loop) {
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GINT64_FORMAT " of %" JSON_INTEGER_FORMAT " done",
                    task_count_done(loop), json_integer_or(loop->record, "total", 0));
    if (loop->counts[TASK_RUNNING])
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " running", loop->counts[TASK_RUNNING]);
    if (loop->counts[TASK_FAILED])
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " failed", loop->counts[TASK_FAILED]);
    return g_string_free(text, FALSE);
}

char *elapsed_describe(Micros start, Micros end) {
    Micros elapsed = MAX((end ? end : g_get_real_time()) - start, 0);
    if (!start)
        return g_strdup("");
    if (end && elapsed < SECOND)
        return g_strdup_printf("%dms", (int)(elapsed / MILLISECOND));
    if (end && elapsed < 10 * SECOND)
        return g_strdup_printf("%.1fs", (double)elapsed / SECOND);
    return duration_format(elapsed);
}

static bool is_loop(const TaskNode *node) {
    return json_is_at(node->record, "kind", "loop");
}

/* An iteration's tasks have its index in their labels, so it needs no row of its own. */
static bool has_row(const TaskNode *node) {
    if (!node->parent || !json_is_at(node->record, "kind", "group"))
        return node->parent != NULL;
    bool is_mere_frame = json_true_at(node->record, "hidden") || is_loop(node->parent);
    return !is_mere_frame || (node->state == TASK_FAILED && !node->counts[TASK_FAILED]);
}

/* By a stack of its own, as a recursive pipeline may be very deep. */
static GArray *list_rows(const TaskTree *tree) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Row));
    for (guint i = tree->nodes->len; i-- > 0;) {
        Row root = {tree->nodes->pdata[i]};
        if (!root.node->parent)
            g_array_append_val(stack, root);
    }
    while (stack->len) {
        Row row = g_array_index(stack, Row, stack->len - 1);
        g_array_set_size(stack, stack->len - 1);
        if (has_row(row.node))
            g_array_append_val(rows, row);
        guint first = stack->len;
        bool is_summary = json_integer_or(row.node->record, "total", 0) > MOST_ITERATIONS;
        guint shown[TASK_STATE_COUNT] = {0};
        for (guint i = 0; i < row.node->children->len; i++) {
            Row child = {row.node->children->pdata[i], row.depth + has_row(row.node)};
            TaskState state = child.node->state;
            if (!is_summary || ((state == TASK_RUNNING || state == TASK_FAILED) &&
                                shown[state]++ < MOST_ITERATIONS))
                g_array_append_val(stack, child);
        }
        for (guint low = first, high = stack->len; low + 1 < high; low++, high--) {
            Row other = g_array_index(stack, Row, low);
            g_array_index(stack, Row, low) = g_array_index(stack, Row, high - 1);
            g_array_index(stack, Row, high - 1) = other;
        }
    }
    return rows;
}

/* Of what has ended the latest rows stay, and of the rest the first. */
static GArray *pick_rows(const GArray *rows, guint room) {
    guint present[WEIGHT_COUNT] = {0}, kept[WEIGHT_COUNT];
    for (guint i = 0; i < rows->len; i++)
        present[STATES[g_array_index(rows, Row, i).node->state].weight]++;
    for (int weight = WEIGHT_COUNT - 1; weight >= 0; weight--) {
        /* Leaves a row to each lighter weight, so that the eye keeps its place. */
        guint reserved = 0;
        for (int lighter = 0; lighter < weight && room > WEIGHT_COUNT; lighter++)
            reserved += present[lighter] > 0;
        kept[weight] = MIN(present[weight], room - reserved);
        room -= kept[weight];
    }
    GArray *picked = g_array_new(FALSE, FALSE, sizeof(Row));
    for (guint i = 0; i < rows->len; i++) {
        Row row = g_array_index(rows, Row, i);
        int weight = STATES[row.node->state].weight;
        if (weight ? kept[weight] > 0 : present[0]-- <= kept[0]) {
            g_array_append_val(picked, row);
            kept[weight]--;
        }
    }
    return picked;
}

static char *row_name(Row row) {
    const json_t *record = row.node->record;
    const char *label = json_string_or(record, "label", "");
    const char *shown = json_string_at(record, "displayName");
    bool is_renamed = shown && !json_is_at(record, "name", shown);
    g_autofree char *name =
        g_strdup_printf("%*s%s%s%s%s", 2 * (1 + MIN(row.depth, DEEPEST_INDENT)), "", label,
                        is_renamed ? " (" : "", is_renamed ? shown : "", is_renamed ? ")" : "");
    return output_plain(name, WIDEST_NAME);
}

static char *row_remark(const TaskNode *node) {
    const json_t *record = node->record;
    if (is_loop(node) && json_at(record, "total"))
        return task_describe_counts(node);
    if (json_true_at(record, "cached"))
        return g_strdup("cached");
    bool speaks = node->state != TASK_SUCCEEDED && !node->counts[TASK_FAILED];
    if (speaks && json_string_at(record, "message"))
        return output_plain(json_string_at(record, "message"), LONGEST_MESSAGE);
    json_int_t attempt = json_integer_or(record, "attempt", 0);
    return attempt ? g_strdup_printf("attempt %" JSON_INTEGER_FORMAT, attempt + 1) : g_strdup("");
}

static void append_row(GString *text, Row row, long width, bool has_colour) {
    const TaskNode *node = row.node;
    Micros end = time_at(node->record, "finishedAt");
    bool is_timed = (end || node->state == TASK_RUNNING) && !json_true_at(node->record, "cached");
    const char *state = task_state_name(node->state);
    g_autofree char *name = row_name(row);
    g_autofree char *elapsed =
        elapsed_describe(is_timed ? time_at(node->record, "startedAt") : 0, end);
    g_autofree char *remark = row_remark(node);
    g_autofree char *style = g_strdup_printf("\033[%sm", STATES[node->state].style);
    g_autofree char *line =
        g_strdup_printf("%s%*s  %s%s%s%*s  %6s  %s", name, (int)(width - g_utf8_strlen(name, -1)),
                        "", has_colour ? style : "", state, has_colour ? "\033[0m" : "",
                        (int)(strlen("Succeeded") - strlen(state)), "", elapsed, remark);
    g_string_append_printf(text, "%s%s", text->len ? "\n" : "", g_strchomp(line));
}

char *task_tree_draw(const TaskTree *tree, guint most_rows, bool has_colour) {
    g_autoptr(GArray) all = list_rows(tree);
    g_autoptr(GArray) rows =
        all->len > most_rows ? pick_rows(all, MAX(most_rows, 1) - 1) : g_array_ref(all);
    long width = 0;
    for (guint i = 0; i < rows->len; i++) {
        g_autofree char *name = row_name(g_array_index(rows, Row, i));
        width = MAX(width, g_utf8_strlen(name, -1));
    }
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++)
        append_row(text, g_array_index(rows, Row, i), width, has_colour);
    if (rows->len < all->len)
        g_string_append_printf(text, "%s  and %u more", text->len ? "\n" : "",
                               all->len - rows->len);
    return g_string_free(text, FALSE);
}
