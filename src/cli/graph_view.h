/* Shows how a run's tasks get on, beside its logs: on a terminal as a tree that is redrawn in
 * place, and elsewhere as a line on standard error for each change. */
#pragma once
#include "cli/client.h"
#include "cli/log_view.h"

typedef struct GraphView GraphView;

/* Borrows all three. */
GraphView *graph_view_new(Client *client, const json_t *run, LogView *logs);
void graph_view_free(GraphView *view);

/* Call before each wait in the main loop. Returns true if it has turned that loop itself, so that
 * there may be more to do at once. */
bool graph_view_update(GraphView *view);

/* Shows the last changes of a run that has ended or is suspended. */
void graph_view_finish(GraphView *view);

/* Says that it has succeeded, and prints its outputs. */
void graph_view_print_outputs(const GraphView *view);

/* Gives each warning once. */
void graph_view_warn(GraphView *view, const char *text);

/* Call once the logs are followed, since a first step starts before that. */
void graph_view_warn_of_past(GraphView *view);
