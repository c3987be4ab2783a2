/* Shows the logs of a job on standard output.
 * One log passes through unchanged. Of several, each line comes whole, after its label: on a
 * terminal, unfinished lines stay at the bottom and are redrawn in place; elsewhere, a progress bar
 * becomes a line now and then. */
#pragma once
#include <stdbool.h>

#include "base/clock.h"

typedef struct LogView LogView;

/* A piece of one attempt's log, as the logs route sends it. */
typedef struct {
    const char *id;
    const char *label;
    Micros time;
    const char *text;
    size_t length;
    bool ends_line;
} LogPiece;

/* Labels also appear from the moment that a second one is seen. */
LogView *log_view_new(bool labelled, bool timestamps);
void log_view_add(LogView *view, const LogPiece *piece);

/* Lines that stay below the others, until the next replace them. Only for a terminal. */
void log_view_set_status(LogView *view, const char *text);

/* Call before waiting for more. */
void log_view_draw(LogView *view);

/* Call before writing to standard error, which may be the same terminal. */
void log_view_make_way(LogView *view);

/* Prints the lines that are still unfinished. */
void log_view_finish(LogView *view);
void log_view_free(LogView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogView, log_view_free)
