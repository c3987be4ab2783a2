#include "history/metric_parser.h"

#include <math.h>
#include <string.h>

enum { LONGEST_LINE = 16384, ESCAPE = 0x1b };

typedef enum { ESCAPE_NONE, ESCAPE_BEGUN, ESCAPE_SEQUENCE } Escape;

typedef struct {
    guint64 done, total;
    double epoch;
} Bar;

struct MetricParser {
    GString *text; /* since the last newline, carriage return or backspace */
    Micros time;
    Escape escape;
    bool follows_backspace;
    int quoted_lines;       /* of source, that may yet follow */
    double announced_epoch; /* by Keras, for its next bar */
    Bar bar;                /* the last one that had metrics */
    guint drawing;
    guint laps;
};

MetricParser *metric_parser_new(void) {
    MetricParser *parser = g_new(MetricParser, 1);
    *parser = (MetricParser){g_string_new(NULL), .announced_epoch = NAN, .bar.epoch = NAN};
    return parser;
}

void metric_parser_free(MetricParser *parser) {
    g_string_free(parser->text, TRUE);
    g_free(parser);
}

/* "3/10", or Keras's "3/Unknown". Returns what follows, or NULL. */
static const char *read_fraction(const char *text, Bar *bar) {
    char *end;
    if (!g_ascii_isdigit(*text))
        return NULL;
    bar->done = g_ascii_strtoull(text, &end, 10);
    if (g_str_has_prefix(end, "/Unknown"))
        return end + strlen("/Unknown");
    if (*end != '/' || !g_ascii_isdigit(end[1]))
        return NULL;
    bar->total = g_ascii_strtoull(end + 1, &end, 10);
    return end;
}

static bool read_keras_heading(MetricParser *parser, const char *text) {
    Bar epochs = {0};
    const char *rest =
        g_str_has_prefix(text, "Epoch ") ? read_fraction(text + strlen("Epoch "), &epochs) : NULL;
    if (!rest || *rest)
        return false;
    parser->announced_epoch = (double)epochs.done;
    return true;
}

static bool is_keras_bar(const char *text, Bar *bar) {
    const char *rest = read_fraction(text + strspn(text, " "), bar);
    return rest && *rest == ' ' &&
           (strstr(rest, "s/step") || strstr(rest, " - ETA: ") || strstr(rest, "s - "));
}

/* The bar of an epoch is one point, which each drawing corrects. A bar that no heading announced is
 * that of `evaluate`, or of a `fit` of one epoch. */
static void place_keras_bar(MetricParser *parser, Bar bar, MetricLine *line) {
    bool goes_on = parser->follows_backspace ||
                   (bar.total == parser->bar.total && bar.done > parser->bar.done);
    bool is_new = !isnan(parser->announced_epoch) || !goes_on;
    bar.epoch = is_new ? parser->announced_epoch : parser->bar.epoch;
    parser->announced_epoch = NAN;
    parser->drawing += is_new;
    parser->bar = bar;
    line->pairs.epoch = bar.epoch;
    line->drawing = parser->drawing;
}

/* " 45%|██  | 45/100 [00:01<00:02, 30it/s, loss=0.3]". Returns what follows, or NULL. */
static const char *read_tqdm_bar(const char *text, Bar *bar) {
    const char *start = strstr(text, "%|");
    const char *count = start ? strstr(start + 2, "| ") : NULL;
    const char *times = count ? read_fraction(count + 2, bar) : NULL;
    const char *end = times ? strchr(times, ']') : NULL;
    return end ? end + 1 + strspn(end + 1, " ") : NULL;
}

static void place_tqdm_bar(MetricParser *parser, Bar bar, MetricLine *line) {
    parser->drawing += bar.done != parser->bar.done || !parser->drawing;
    parser->laps += bar.done < parser->bar.done;
    parser->bar = bar;
    line->drawing = parser->drawing;
    if (isnan(line->pairs.step)) {
        line->pairs.step = (double)bar.done;
        line->lap = parser->laps;
    }
}

/* PyTorch starts each line of a traceback with "[rank0]: ". */
static bool is_indented(const char *text) {
    const char *mark = g_str_has_prefix(text, "[rank") ? strstr(text, "]: ") : NULL;
    return *(mark ? mark + strlen("]: ") : text) == ' ';
}

static void read_line(MetricParser *parser, const char *text, MetricHeard heard, void *data) {
    Bar bar = {.epoch = NAN};
    const char *after_tqdm = read_tqdm_bar(text, &bar);
    bool is_tqdm = after_tqdm && !*after_tqdm;
    /* What is printed while a bar is showing lands on the bar's line. */
    text = after_tqdm && *after_tqdm ? after_tqdm : text;
    bool is_keras = !is_tqdm && is_keras_bar(text, &bar);
    if (parser->quoted_lines && !is_tqdm && !is_keras && is_indented(text) &&
        !strstr(text, " File \"")) {
        parser->quoted_lines--;
        return;
    }
    if (read_keras_heading(parser, text))
        return;
    MetricLine line;
    parser->quoted_lines = pairs_read(text, &line.pairs);
    if (!line.pairs.count)
        return;
    line.time = parser->time;
    line.lap = line.pairs.epoch;
    line.drawing = 0;
    if (is_tqdm)
        place_tqdm_bar(parser, bar, &line);
    else if (is_keras)
        place_keras_bar(parser, bar, &line);
    heard(&line, data);
}

static void end_line(MetricParser *parser, char ending, MetricHeard heard, void *data) {
    if (parser->text->len) {
        if (parser->text->len <= LONGEST_LINE)
            read_line(parser, parser->text->str, heard, data);
        parser->follows_backspace = false;
        g_string_truncate(parser->text, 0);
    }
    parser->follows_backspace |= ending == '\b';
    parser->escape = ESCAPE_NONE;
}

static Escape escape_after(Escape escape, char byte) {
    if (escape == ESCAPE_BEGUN)
        return byte == '[' ? ESCAPE_SEQUENCE : ESCAPE_NONE;
    return byte >= '@' ? ESCAPE_NONE : ESCAPE_SEQUENCE;
}

static size_t plain_length(const char *bytes, size_t length) {
    size_t plain = 0;
    while (plain < length && ((guchar)bytes[plain] >= ' ' || bytes[plain] == '\t'))
        plain++;
    return plain;
}

void metric_parser_feed(MetricParser *parser, const char *bytes, size_t length, Micros time,
                        MetricHeard heard, void *data) {
    for (size_t i = 0; i < length;) {
        size_t plain = parser->escape ? 0 : plain_length(bytes + i, length - i);
        if (plain) {
            g_string_append_len(parser->text, bytes + i,
                                (gssize)MIN(plain, LONGEST_LINE + 1 - parser->text->len));
            parser->time = time;
        } else if (bytes[i] == '\n' || bytes[i] == '\r' || bytes[i] == '\b') {
            end_line(parser, bytes[i], heard, data);
        } else if (bytes[i] == ESCAPE) {
            parser->escape = ESCAPE_BEGUN;
        } else if (parser->escape) {
            parser->escape = escape_after(parser->escape, bytes[i]);
        }
        i += MAX(plain, 1);
    }
}
