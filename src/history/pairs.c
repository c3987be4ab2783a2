#include "history/pairs.h"

#include <math.h>
#include <string.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    MOST_WHOLE_DIGITS = 15, /* a number with more is a hash or an id */
    LONGEST_QUOTATION = 8,
};

typedef struct {
    const char *start;
    size_t length;
} Word;

typedef struct {
    double value;
    bool is_whole;
    const char *end;
} Number;

typedef struct {
    Pairs *pairs;
    const char *prefix; /* for the names after a word such as "validation" */
    int step_rank;
    bool counts_versions;
} Scan;

static bool is_one_of(char character, const char *set) {
    return character && strchr(set, character);
}

static bool is_in_name(char character) {
    return g_ascii_isalnum(character) || character == '_' || character == '-' || character == '.' ||
           character == '/' || character == '@' || (guchar)character >= 0x80;
}

static const char *skip_spaces(const char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static const char *skip_digits(const char *text) {
    while (g_ascii_isdigit(*text))
        text++;
    return text;
}

static Word word_at(const char *text) {
    const char *end = text;
    while (is_in_name(*end))
        end++;
    return (Word){text, (size_t)(end - text)};
}

/* Its place from 1 among lower-case `words`, whatever its case, or 0. */
static int word_rank(Word word, const char *const *words) {
    for (int i = 0; word.length && words[i]; i++) {
        if ((*word.start | 0x20) == *words[i] && strlen(words[i]) == word.length &&
            g_ascii_strncasecmp(word.start, words[i], word.length) == 0)
            return i + 1;
    }
    return 0;
}

static bool word_ends_in(Word word, const char *end) {
    size_t length = strlen(end);
    return word.length >= length && memcmp(word.start + word.length - length, end, length) == 0;
}

static bool word_is(Word word, const char *text) {
    return word.length == strlen(text) && word_ends_in(word, text);
}

static Word last_part(Word word) {
    size_t start = word.length;
    while (start && g_ascii_isalnum(word.start[start - 1]))
        start--;
    return (Word){word.start + start, word.length - start};
}

static bool read_number(const char *text, Number *number) {
    const char *digits = text + (*text == '-' || *text == '+');
    const char *whole_end = skip_digits(digits);
    bool is_written_out = whole_end > digits || (*digits == '.' && g_ascii_isdigit(digits[1]));
    if (!is_written_out && !word_rank(word_at(digits), WORDS("nan", "inf", "infinity")))
        return false;
    if (whole_end - digits > MOST_WHOLE_DIGITS || is_one_of(*whole_end, "xX"))
        return false;
    char *end;
    double value = g_ascii_strtod(text, &end);
    *number = (Number){value, end == whole_end, end};
    /* Programs write 1e+20; 12e45 is a hash. */
    bool is_hash = whole_end - digits > 1 && *whole_end == 'e' && g_ascii_isdigit(whole_end[1]);
    return !is_hash && (!is_written_out || isfinite(value));
}

/* What goes on is a date, a time, an address, a version, a fraction or a quantity with a unit. */
static bool ends_value(const char *text) {
    text += *text == '%';
    if (*text == '.' || *text == ',')
        return !g_ascii_isdigit(text[1]) && (*text == ',' || !g_ascii_isalpha(text[1]));
    return !*text || is_one_of(*text, " \t;|)]}'\"");
}

/* Quotes, and what NumPy, PyTorch, TensorFlow and JAX print around a number. */
static const char *skip_wrapping(const char *text) {
    if (*text == '\'' || *text == '"')
        return text + 1;
    if (!g_ascii_isalpha(*text))
        return text;
    Word word = word_at(text);
    bool wraps =
        text[word.length] == '(' &&
        (g_str_has_prefix(text, "np.") || word_rank(word, WORDS("tensor", "tf.tensor", "array")));
    return wraps ? text + word.length + 1 : text;
}

static bool read_step(Scan *scan, Word name, const char *after) {
    int rank = word_rank(name, WORDS("epoch", "episode", "round", "batch", "iter", "iteration",
                                     "step", "global_step", "version"));
    if (!rank || (word_rank(name, WORDS("version")) && !scan->counts_versions))
        return false;
    Number number;
    if (!read_number(skip_wrapping(after + strspn(after, "'\" :=[#")), &number) ||
        !isfinite(number.value) || !(ends_value(number.end) || is_one_of(*number.end, "/:")))
        return true;
    if (rank == 1) {
        scan->pairs->epoch = number.value;
    } else if (rank > scan->step_rank) {
        scan->pairs->step = number.value;
        scan->step_rank = rank;
    }
    return true;
}

static bool has_lower_case(Word word) {
    for (size_t i = 0; i < word.length; i++) {
        if (g_ascii_islower(word.start[i]))
            return true;
    }
    return false;
}

static bool names_no_metric(Word name, Number number) {
    const double YEAR_2001 = 1e9;
    if (word_rank(last_part(name),
                  WORDS("version", "id", "uid", "gid", "pid", "tid", "port", "rank", "seed", "hash",
                        "sha", "commit", "code", "exitcode", "errno", "status", "signal", "line",
                        "address", "addr", "date", "timestamp", "device", "py")) ||
        word_rank(name, WORDS("python", "torch", "pytorch", "tensorflow", "keras", "jax", "numpy",
                              "transformers", "cuda", "cudnn", "nccl", "driver", "capability",
                              "info", "debug", "warning", "v_num")))
        return true;
    if (number.value > YEAR_2001 && word_rank(last_part(name), WORDS("time", "ts", "at", "t")))
        return true;
    bool is_variable = memchr(name.start, '_', name.length) && !has_lower_case(name);
    return number.is_whole && is_variable;
}

/* As in "found: 3 files". */
static bool starts_sentence(const char *text) {
    text = skip_spaces(text);
    return g_ascii_isalpha(*text) && !is_one_of(*skip_spaces(text + word_at(text).length), ":=");
}

static void add_pair(Scan *scan, Word name, double value) {
    const char *prefix = scan->prefix;
    if (*prefix && (g_ascii_strncasecmp(name.start, prefix, strlen(prefix) - 1) == 0 ||
                    g_ascii_strncasecmp(name.start, "train", strlen("train")) == 0))
        prefix = "";
    if (scan->pairs->count == MOST_PAIRS || strlen(prefix) + name.length > LONGEST_METRIC_NAME ||
        !g_utf8_validate(name.start, (gssize)name.length, NULL))
        return;
    Pair *pair = &scan->pairs->items[scan->pairs->count++];
    char *own = g_stpcpy(pair->name, prefix);
    *(char *)mempcpy(own, name.start, name.length) = '\0';
    /* "Loss" is "loss", while "AUC" stays. */
    if (g_ascii_isupper(*own) && !strpbrk(own + 1, G_CSET_A_2_Z))
        *own = g_ascii_tolower(*own);
    pair->value = value;
}

/* Returns where to go on, or NULL if no number follows the name. */
static const char *read_pair(Scan *scan, Word name, const char *after) {
    const char *sign = skip_spaces(after + (*after == '\'' || *after == '"'));
    Number number;
    if ((*sign != '=' && *sign != ':') ||
        !read_number(skip_wrapping(skip_spaces(sign + 1)), &number) || !ends_value(number.end))
        return NULL;
    bool is_port = sign == after && g_ascii_isdigit(sign[1]);
    bool is_prose = *sign == ':' && number.is_whole &&
                    (is_port || starts_sentence(number.end) || word_rank(name, WORDS("error")));
    if (!is_prose && !names_no_metric(name, number))
        add_pair(scan, name, number.value);
    return number.end;
}

static void read_qualifier(Scan *scan, Word word) {
    static const char *const PREFIXES[] = {"",     "",      "val_",  "val_",
                                           "val_", "eval_", "eval_", "test_"};
    int rank = word_rank(word, WORDS("train", "training", "val", "valid", "validation", "eval",
                                     "evaluation", "test"));
    if (rank)
        scan->prefix = PREFIXES[rank - 1];
}

static bool is_pythons_complaint(Word word, const char *after) {
    if (*after == ':')
        return (word.length > strlen("Error") && word_ends_in(word, "Error")) ||
               word_ends_in(word, "Exception") || word_ends_in(word, "Warning");
    return (word_is(word, "Traceback") && g_str_has_prefix(after, " (")) ||
           (word_is(word, "File") && g_str_has_prefix(after, " \""));
}

static bool marks_notice(Word word, const char *after) {
    return word_is(word, "WARNING") || word_is(word, "ERROR") || word_is(word, "NCCL") ||
           (*after == ':' &&
            (word_ends_in(word, ".cc") || word_ends_in(word, ".cpp") || word_ends_in(word, ".h")));
}

/* The arguments of a call, as in Linear(in_features=10), are settings. */
static const char *skip_arguments(const char *text) {
    int depth = 0;
    do
        depth += (*text == '(') - (*text == ')');
    while (*++text && depth);
    return text;
}

static const char *read_word(Scan *scan, Word word) {
    const char *after = word.start + word.length;
    if (*after == '(')
        return skip_arguments(after);
    if (read_step(scan, word, after))
        return after;
    const char *end = read_pair(scan, word, after);
    if (!end)
        read_qualifier(scan, word);
    return end ? end : after;
}

/* XGBoost and LightGBM start a line with the round, as "[7]" and a tab. */
static double read_round(const char *line) {
    bool has_round =
        *line == '[' && g_ascii_isdigit(line[1]) && g_str_has_prefix(skip_digits(line + 1), "]\t");
    Number number;
    return has_round && read_number(line + 1, &number) ? number.value : NAN;
}

int pairs_read(const char *line, Pairs *pairs) {
    pairs->count = 0;
    pairs->step = read_round(line);
    pairs->epoch = NAN;
    /* An elastic job's master counts its updates as the model's version. */
    Scan scan = {pairs, "",
                 .counts_versions = g_str_has_prefix(line, "progress: ") ||
                                    g_str_has_prefix(line, "evaluation: ")};
    const char *next = line;
    while (*next) {
        Word word = word_at(next);
        bool is_name = (g_ascii_isalpha(*next) || *next == '_') &&
                       (next == line || is_one_of(next[-1], " \t,;:|([{]'\""));
        if (!is_name) {
            next += MAX(word.length, 1);
            continue;
        }
        bool is_complaint = is_pythons_complaint(word, next + word.length);
        if (is_complaint || marks_notice(word, next + word.length)) {
            pairs->count = 0;
            return !is_complaint ? 0 : word_ends_in(word, "Warning") ? 1 : LONGEST_QUOTATION;
        }
        next = read_word(&scan, word);
    }
    /* One setting of many, each on its own line. */
    if (pairs->count == 1 && next[-1] == ',' && isnan(pairs->step) && isnan(pairs->epoch))
        pairs->count = 0;
    return 0;
}
