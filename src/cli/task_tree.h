/* The tasks of one run, as its records nest them, and the rows that show them to people. */
#pragma once
#include "base/clock.h"
#include "cli/client.h"
#include "control/pipeline/records.h"

enum { TASK_STATE_COUNT = TASK_OMITTED + 1 };

typedef struct TaskNode {
    json_t *record;
    TaskState state;
    struct TaskNode *parent; /* NULL for the entry */
    GPtrArray *children;
    gint64 counts[TASK_STATE_COUNT]; /* of its children */
} TaskNode;

typedef struct TaskTree TaskTree;

TaskTree *task_tree_new(void);
void task_tree_free(TaskTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskTree, task_tree_free)

/* `before` is the record that was replaced, or NULL. */
typedef void (*TaskFunction)(const TaskNode *node, const json_t *before, void *data);

/* Fetches what has changed since the last call, and tells `on_change`, which may be NULL. */
bool task_tree_update(TaskTree *tree, Client *client, const json_t *run, TaskFunction on_change,
                      void *data, GError **error);

/* Of TaskNode, in the order in which they came. Borrowed. */
const GPtrArray *task_tree_nodes(const TaskTree *tree);

/* The tree in at most `most_rows` lines, with no last newline. Of a loop it shows the counts and a
 * few iterations. What runs or has failed is the last to be left out. */
char *task_tree_draw(const TaskTree *tree, guint most_rows, bool has_colour);

/* Of a loop: "7 of 10 done, 2 running, 1 failed". */
char *task_describe_counts(const TaskNode *loop);
gint64 task_count_done(const TaskNode *loop);

/* "12ms", "3.4s" or "5m10s"; up to now if `end` is 0. Empty if `start` is. */
char *elapsed_describe(Micros start, Micros end);
