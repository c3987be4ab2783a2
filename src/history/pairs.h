/* Finds the named numbers on one line of plain text, as docs/metrics.md describes. Pure. */
#pragma once
#include <glib.h>
#include <stdbool.h>

enum { LONGEST_METRIC_NAME = 64, MOST_PAIRS = 100 };

typedef struct {
    char name[LONGEST_METRIC_NAME + 1];
    double value;
} Pair;

typedef struct {
    double step, epoch; /* NAN if the line has none */
    size_t count;
    Pair items[MOST_PAIRS];
} Pairs;

/* Returns how many indented lines of source may follow it: 0 unless it is part of a warning or a
 * traceback of Python's. */
int pairs_read(const char *line, Pairs *pairs);
