/* A subject's curves, read from what history keeps. How far each file was read is remembered for
 * some minutes, so asking again costs only what is new. Call from the main loop only. */
#pragma once
#include "history/curves.h"

typedef struct {
    const char *uid;     /* of the subject */
    json_t *attempts;    /* its records, oldest first */
    json_t *tasks;       /* a run's records, or NULL */
    const char *replica; /* NULL for all */
    const char *names;   /* with commas between them; NULL for all */
    guint points;        /* of each curve; FEWEST_POINTS or more */
} MetricsQuery;

/* The answer is JSON as text, since writing that is also too slow for the main loop. */
typedef void (*MetricsDone)(const char *answer, void *data);

/* Reads on a thread, which shares the records, so they must not be edited. */
void metrics_read(const MetricsQuery *query, MetricsDone done, void *data);
