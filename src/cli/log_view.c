#include "cli/log_view.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/output.h"

#define ESCAPE '\033'
#define SNAPSHOT_INTERVAL (10 * SECOND)
enum { LONGEST_LINE = 1024 * 1024, LONGEST_SEQUENCE = 64 };

/* The unfinished line of one label. Carriage returns and backspaces take effect only when text
 * follows them, so a bar stays readable between its updates. */
typedef struct {
    char *label;
    char *id;
    int colour;
    GString *text;
    GString *sequence; /* an escape sequence that is not complete yet */
    bool has_style;
    bool is_returned;
    size_t backspaces;
    Micros time;
    Micros shown_at;
} Line;

struct LogView {
    bool labelled, timestamps, is_terminal, has_colour;
    GHashTable *by_label;
    GPtrArray *lines;
    char *status;
    int drawn_rows;
    bool is_mid_line; /* what passed through did not end in a newline */
};

static void line_free(void *data) {
    Line *line = data;
    g_free(line->label);
    g_free(line->id);
    g_string_free(line->text, TRUE);
    g_string_free(line->sequence, TRUE);
    g_free(line);
}

LogView *log_view_new(bool labelled, bool timestamps) {
    LogView *view = g_new0(LogView, 1);
    view->labelled = labelled;
    view->timestamps = timestamps;
    view->is_terminal = output_is_terminal(stdout);
    view->has_colour = output_has_colour(stdout);
    view->by_label = g_hash_table_new(g_str_hash, g_str_equal);
    view->lines = g_ptr_array_new_with_free_func(line_free);
    return view;
}

static Line *line_for(LogView *view, const char *label) {
    /* Without red, which looks like an error. */
    static const int COLOURS[] = {36, 33, 32, 35, 34, 96, 93, 92, 95, 94};
    Line *line = g_hash_table_lookup(view->by_label, label);
    if (line)
        return line;
    line = g_new0(Line, 1);
    line->label = g_strdup(label);
    line->colour = COLOURS[view->lines->len % G_N_ELEMENTS(COLOURS)];
    line->text = g_string_new(NULL);
    line->sequence = g_string_new(NULL);
    g_hash_table_insert(view->by_label, line->label, line);
    g_ptr_array_add(view->lines, line);
    view->labelled |= view->lines->len > 1;
    return line;
}

static void erase_drawn(LogView *view) {
    if (view->drawn_rows)
        printf("\r\033[%dA\033[J", view->drawn_rows);
    view->drawn_rows = 0;
}

static void print_line(LogView *view, const Line *line) {
    if (view->is_mid_line)
        putchar('\n');
    view->is_mid_line = false;
    if (view->labelled && view->has_colour)
        printf("\033[%dm[%s]\033[0m ", line->colour, line->label);
    else if (view->labelled)
        printf("[%s] ", line->label);
    if (view->timestamps) {
        json_auto_t *time = time_json_precise(line->time);
        printf("%s ", json_string_value(time));
    }
    fwrite(line->text->str, 1, line->text->len, stdout);
    fputs(line->has_style ? "\033[0m\n" : "\n", stdout);
}

static void end_line(LogView *view, Line *line) {
    erase_drawn(view);
    print_line(view, line);
    g_string_truncate(line->text, 0);
    g_string_truncate(line->sequence, 0);
    line->has_style = line->is_returned = false;
    line->backspaces = 0;
    line->shown_at = 0;
}

static void apply_movement(Line *line) {
    size_t length = line->is_returned ? 0 : line->text->len;
    for (; line->backspaces && length; line->backspaces--) {
        const char *last = g_utf8_find_prev_char(line->text->str, line->text->str + length);
        length = last ? (size_t)(last - line->text->str) : 0;
    }
    g_string_truncate(line->text, length);
    line->is_returned = false;
    line->backspaces = 0;
}

/* Keeps colours, and drops what would move the cursor over the lines of others. */
static void continue_sequence(const LogView *view, Line *line, char byte) {
    GString *sequence = g_string_append_c(line->sequence, byte);
    if (sequence->len == 2 && byte != '[') {
        g_string_append_c(line->text, byte);
    } else if (sequence->len > 2 && byte == 'm' && view->has_colour) {
        apply_movement(line);
        g_string_append_len(line->text, sequence->str, (gssize)sequence->len);
        line->has_style = true;
    } else if (sequence->len == 2 || (byte < '@' && sequence->len < LONGEST_SEQUENCE)) {
        return;
    }
    g_string_truncate(sequence, 0);
}

static void add_byte(const LogView *view, Line *line, char byte) {
    if (line->sequence->len) {
        continue_sequence(view, line, byte);
    } else if (byte == ESCAPE) {
        g_string_append_c(line->sequence, byte);
    } else if (byte == '\r') {
        line->is_returned = true;
    } else if (byte == '\b') {
        line->backspaces++;
    } else {
        if (line->is_returned || line->backspaces)
            apply_movement(line);
        g_string_append_c(line->text, byte);
    }
}

/* Keeps a bar that runs for an hour from being silent in a file. */
static void print_snapshot(LogView *view, Line *line, const LogPiece *piece) {
    bool is_bar = piece->length && (piece->text[0] == '\r' || piece->text[0] == '\b' ||
                                    line->is_returned || line->backspaces);
    if (!line->shown_at)
        line->shown_at = piece->time;
    if (is_bar && line->text->len && piece->time - line->shown_at >= SNAPSHOT_INTERVAL) {
        print_line(view, line);
        line->shown_at = piece->time;
    }
}

static void pass_through(LogView *view, const LogPiece *piece) {
    erase_drawn(view);
    fwrite(piece->text, 1, piece->length, stdout);
    if (piece->ends_line)
        putchar('\n');
    view->is_mid_line = !piece->ends_line;
}

void log_view_add(LogView *view, const LogPiece *piece) {
    Line *line = line_for(view, piece->label);
    if (!view->labelled && !view->timestamps) {
        pass_through(view, piece);
        return;
    }
    if (!text_is(line->id, piece->id)) {
        if (line->text->len)
            end_line(view, line);
        g_free(line->id);
        line->id = g_strdup(piece->id);
    }
    if (!view->is_terminal)
        print_snapshot(view, line, piece);
    line->time = piece->time;
    for (size_t i = 0; i < piece->length; i++)
        add_byte(view, line, piece->text[i]);
    if (piece->ends_line || line->text->len >= LONGEST_LINE)
        end_line(view, line);
}

void log_view_set_status(LogView *view, const char *text) {
    g_free(view->status);
    view->status = g_strdup(text);
}

void log_view_draw(LogView *view) {
    erase_drawn(view);
    /* The cursor cannot go back to what has scrolled away, and each line must take one row. */
    int most_rows = view->is_terminal ? output_rows() - 1 : 0;
    for (guint i = 0; i < view->lines->len && view->drawn_rows < most_rows; i++) {
        const Line *line = view->lines->pdata[i];
        if (!line->text->len)
            continue;
        fputs("\033[?7l", stdout);
        print_line(view, line);
        fputs("\033[?7h", stdout);
        view->drawn_rows++;
    }
    /* In one write, so that it does not flicker. */
    g_autoptr(GString) rows = g_string_new(NULL);
    const char *row = view->is_mid_line ? NULL : view->status;
    for (; row && view->drawn_rows < most_rows; view->drawn_rows++) {
        size_t length = strcspn(row, "\n");
        g_string_append_printf(rows, "\033[?7l%.*s\n\033[?7h", (int)length, row);
        row = row[length] ? row + length + 1 : NULL;
    }
    fputs(rows->str, stdout);
    output_flush();
}

void log_view_make_way(LogView *view) {
    erase_drawn(view);
    output_flush();
    if (view->is_mid_line && view->is_terminal && isatty(STDERR_FILENO)) {
        fputc('\n', stderr);
        view->is_mid_line = false;
    }
}

void log_view_finish(LogView *view) {
    for (guint i = 0; i < view->lines->len; i++) {
        Line *line = view->lines->pdata[i];
        if (line->text->len)
            end_line(view, line);
    }
    log_view_make_way(view);
    if (view->status)
        puts(view->status);
}

void log_view_free(LogView *view) {
    g_free(view->status);
    g_hash_table_unref(view->by_label);
    g_ptr_array_unref(view->lines);
    g_free(view);
}
