/* kfp 2's executor logs its own steps, and all of its input, around each Python component. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* Where one log stands. It starts as zeros. */
typedef struct {
    bool is_in_line, is_in_input;
} Chatter;

/* Whether the next piece of that log, a line or part of one, is the executor's own. */
bool chatter_takes(Chatter *chatter, const char *piece, bool ends_line);

char *log_without_chatter(const char *log);

/* Removes the executor's frames from the lines of a traceback. */
void drop_executor_frames(json_t *lines);
