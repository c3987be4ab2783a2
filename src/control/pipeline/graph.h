/* The tasks of one run, made as it reaches them. Free of I/O, and each change costs only what it
 * touches. It needs no state but its steps' records: given those, it comes to where it was. */
#pragma once
#include "control/pipeline/pipeline.h"

typedef struct Graph Graph;
typedef struct Node Node;

typedef enum { NODE_STEP, NODE_IMPORT, NODE_GROUP, NODE_LOOP } NodeKind;

/* From TASK_SUCCEEDED on, a task has ended. */
typedef enum {
    TASK_PENDING,
    TASK_RUNNING,
    TASK_SUCCEEDED,
    TASK_FAILED,
    TASK_SKIPPED,
    TASK_OMITTED
} TaskState;

enum { NODE_ID_LENGTH = 24 };

/* Others may read the first part, and edit `facts`. It lasts until graph_end_step. */
struct Node {
    const Task *task;
    char id[NODE_ID_LENGTH + 1];
    char *label;
    gint64 depth;
    json_t *inputs;
    json_t *facts;      /* the fields of its record that are not the graph's to work out */
    bool outlasts_stop; /* it is part of an exit handler */

    Node *parent;
    NodeKind kind;
    TaskState state;
    gint64 index;  /* of an iteration; otherwise -1 */
    char *indices; /* "[2][0]", for the labels of all inside it */
    guint unmet;
    bool is_blocked;      /* something that it waits for did not succeed */
    bool follows_start;   /* something that it waits for began */
    bool follows_failure; /* it runs only since it forgives that, or rests on a task that does */
    bool was_reached;     /* an earlier graph began or skipped it */
    bool is_from_past;    /* a step or an import that had ended before this graph was made */

    GPtrArray *children; /* the rest is a group's or a loop's */
    json_t *items;
    json_t *outcomes;
    json_t *failures;
    GQueue held;
    guint unfinished, under_way;
    bool is_incomplete;
};

typedef struct {
    gint64 known, done, succeeded, cached, failed;
} StepCounts;

/* `records` are from an earlier graph of the run, in an array. `width` bounds the iterations of
 * each loop that are under way. `run` must outlive the graph. */
Graph *graph_new(const RunFacts *run, const json_t *records, gint64 width);
void graph_free(Graph *graph);

/* From now on, only exit handlers start. Steps that were taken are the caller's to end. */
void graph_stop(Graph *graph);

/* Works out all that follows from what has happened. Call before any of the readers below. */
void graph_advance(Graph *graph, Micros now);

/* A step whose inputs are there, or NULL. It stays Pending until graph_note_step. */
Node *graph_take_step(Graph *graph);

/* Call after editing its facts. */
void graph_note_step(Graph *graph, Node *step, TaskState state);

/* Success takes its values. */
void graph_end_step(Graph *graph, Node *step, json_t *outputs, Micros now);
void graph_fail_step(Graph *graph, Node *step, const char *reason, const char *message, Micros now);

/* An array of the records that have changed since the last call. */
json_t *graph_take_records(Graph *graph);

StepCounts graph_counts(const Graph *graph);

/* Both are borrowed. The entry's outcome is NULL until the run is over. The failures, as in an
 * outcome but with `reason` too, are the first few so far. */
const json_t *graph_outcome(const Graph *graph);
const json_t *graph_failures(const Graph *graph);
