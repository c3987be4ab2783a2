/* What commands print. Results go to standard output, and all else to standard error. */
#pragma once
#include <stdio.h>

#include "base/json.h"

/* Each prints a line on standard error, after what standard output holds so far. */
G_GNUC_PRINTF(1, 2) void say(const char *format, ...);
G_GNUC_PRINTF(1, 2) void say_warning(const char *format, ...);
G_GNUC_PRINTF(1, 2) void say_error(const char *format, ...);

/* 0, or the errno of the first failure to write standard output. */
int output_flush(void);

/* True for a terminal that can move its cursor. */
bool output_is_terminal(FILE *stream);
bool output_has_colour(FILE *stream);

/* The height of the terminal that is standard output. */
int output_rows(void);

/* Text from users, as one line that cannot steer a terminal. Unless `longest` is 0, it is cut to
 * that many characters. */
char *output_plain(const char *text, long longest);

/* Prints "NAME: VALUE" as one such line. A value that is no string is shown as JSON. */
void print_named(const char *indent, const char *name, const json_t *value, long longest);

/* `format` is "json" or "yaml". */
void print_value(const json_t *value, const char *format);

/* What the why route answered, for people: `heading`, then its summary, evidence and fix. */
void print_why(FILE *stream, const char *heading, const json_t *why);

/* Rows of cells, printed in aligned columns. */
typedef struct Columns Columns;
Columns *columns_new(const char *indent);
G_GNUC_PRINTF(2, 3) void columns_add(Columns *columns, const char *format, ...);
void columns_end_row(Columns *columns);

/* A whole row, from cells that end in NULL. */
void columns_add_row(Columns *columns, const char *const *cells);

/* Prints the rows added since the last call. Columns keep their widths for later rows. */
void columns_print(Columns *columns);
void columns_free(Columns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Columns, columns_free)
