/* Rows of floats, keyed by any 64-bit id and kept in the order of their making. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Set `width` and leave the rest zero. */
typedef struct {
    size_t width, count, room;
    gint64 *ids;
    float *values;
    guint32 *places; /* an open hash table of twice `room`; each is a row's number plus one */
} Rows;

/* A row is good until the next is added. NULL if there is none. */
float *rows_find(const Rows *rows, gint64 id);

/* `id` must be new. The row holds anything. */
float *rows_add(Rows *rows, gint64 id);

/* Keeps the memory. */
void rows_empty(Rows *rows);
void rows_clear(Rows *rows);
