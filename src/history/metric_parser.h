/* Turns the bytes of one log into lines of metrics, through progress bars and tracebacks. Pure. */
#pragma once
#include "base/clock.h"
#include "history/pairs.h"

typedef struct {
    Pairs pairs;
    Micros time;
    double lap;    /* rises where steps may start again: the epoch, or a count of bars; or NAN */
    guint drawing; /* lines that share one, unless it is 0, are redrawn versions of each other */
} MetricLine;

typedef void (*MetricHeard)(const MetricLine *line, void *data);

typedef struct MetricParser MetricParser;

MetricParser *metric_parser_new(void);
void metric_parser_free(MetricParser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricParser, metric_parser_free)

/* Takes any bytes, cut anywhere. A line is heard once it has ended, and only if it has metrics. */
void metric_parser_feed(MetricParser *parser, const char *bytes, size_t length, Micros time,
                        MetricHeard heard, void *data);
