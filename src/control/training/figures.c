#include "control/training/figures.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum { MOST_METRICS = 100, LONGEST_SENTENCE = 2000 };

/* Comes back the same from any store: whole numbers as integers, and others with few digits. NULL
 * for what JSON cannot hold, such as nan. */
static json_t *number_new(const char *text) {
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        return NULL;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    value = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.15g", value), NULL);
    return value == trunc(value) && fabs(value) < 9e18 ? json_integer((json_int_t)value)
                                                       : json_real(value);
}

/* An object of the texts in "a=1 b=2". */
static json_t *read_pairs(const char *text) {
    json_t *pairs = json_object();
    g_auto(GStrv) words = g_strsplit(text, " ", MOST_METRICS + 1);
    for (char **word = words; *word; word++) {
        const char *equals = strchr(*word, '=');
        if (equals)
            json_object_setn_new(pairs, *word, (size_t)(equals - *word), json_text(equals + 1));
    }
    return pairs;
}

static void put_fraction(json_t *figures, const char *part, const char *whole, const char *text) {
    g_auto(GStrv) halves = g_strsplit(text, "/", 2);
    bool is_fraction = g_strv_length(halves) == 2;
    json_put(figures, part, is_fraction ? number_new(halves[0]) : NULL);
    json_put(figures, whole, is_fraction ? number_new(halves[1]) : NULL);
}

static void read_progress(json_t *figures, const char *text) {
    static const char *const NUMBERS[][2] = {{"rate", "recordsPerSecond"},
                                             {"loss", "loss"},
                                             {"workers", "workers"},
                                             {"version", "version"}};
    json_auto_t *pairs = read_pairs(text);
    if (!json_at(pairs, "records"))
        return;
    put_fraction(figures, "epoch", "epochs", json_string_or(pairs, "epoch", ""));
    put_fraction(figures, "records", "totalRecords", json_string_at(pairs, "records"));
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++)
        json_put(figures, NUMBERS[i][1], number_new(json_string_or(pairs, NUMBERS[i][0], "")));
    Micros left;
    json_put(figures, "secondsLeft",
             duration_parse(json_string_or(pairs, "left", ""), &left) ? json_integer(left / SECOND)
                                                                      : NULL);
}

static void read_evaluation(json_t *figures, const char *text) {
    json_auto_t *pairs = read_pairs(text);
    json_t *version = number_new(json_string_or(pairs, "version", ""));
    if (!version)
        return;
    json_t *metrics = json_object();
    EACH_FIELD(name, value, pairs) {
        if (!text_is(name, "version"))
            json_object_set_new(metrics, name, number_new(json_string_value(value)));
    }
    json_put(figures, "evaluation",
             json_pack("{s:o, s:o}", "version", version, "metrics", metrics));
}

static void read_error(json_t *figures, const char *text) {
    g_autofree char *sentence = g_strchomp(g_strndup(text, LONGEST_SENTENCE));
    if (g_str_has_suffix(sentence, ".") || g_str_has_suffix(sentence, ":"))
        sentence[strlen(sentence) - 1] = '\0';
    json_put(figures, "error", json_text(sentence));
}

void figures_read_line(json_t *figures, const char *line) {
    static const struct {
        const char *start;
        void (*read)(json_t *figures, const char *text);
    } LINES[] = {
        {"progress: ", read_progress}, {"evaluation: ", read_evaluation}, {"error: ", read_error}};
    for (size_t i = 0; i < G_N_ELEMENTS(LINES); i++) {
        if (g_str_has_prefix(line, LINES[i].start))
            LINES[i].read(figures, line + strlen(LINES[i].start));
    }
}
