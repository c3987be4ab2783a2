#include "trainer/rows.h"

#include <string.h>

#include "trainer/scramble.h"

/* Where `id` is, or else where it would go. */
static guint32 *place_of(const Rows *rows, gint64 id) {
    size_t mask = 2 * rows->room - 1, at = scramble(id) & mask;
    while (rows->places[at] && rows->ids[rows->places[at] - 1] != id)
        at = (at + 1) & mask;
    return &rows->places[at];
}

float *rows_find(const Rows *rows, gint64 id) {
    guint32 place = rows->room ? *place_of(rows, id) : 0;
    return place ? rows->values + (place - 1) * rows->width : NULL;
}

static void grow(Rows *rows) {
    rows->room = MAX(2 * rows->room, 64);
    if (rows->room > G_MAXUINT32)
        g_error("a table has 2 billion rows on one parameter server; raise --num_ps_pods");
    rows->ids = g_renew(gint64, rows->ids, rows->room);
    rows->values = g_realloc_n(rows->values, rows->room, rows->width * sizeof(float));
    g_free(rows->places);
    rows->places = g_new0(guint32, 2 * rows->room);
    for (size_t i = 0; i < rows->count; i++)
        *place_of(rows, rows->ids[i]) = i + 1;
}

float *rows_add(Rows *rows, gint64 id) {
    if (rows->count == rows->room)
        grow(rows);
    rows->ids[rows->count] = id;
    *place_of(rows, id) = rows->count + 1;
    return rows->values + rows->count++ * rows->width;
}

void rows_empty(Rows *rows) {
    if (rows->count)
        memset(rows->places, 0, 2 * rows->room * sizeof *rows->places);
    rows->count = 0;
}

void rows_clear(Rows *rows) {
    g_free(rows->ids);
    g_free(rows->values);
    g_free(rows->places);
    *rows = (Rows){rows->width};
}
