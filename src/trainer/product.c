#include "trainer/product.h"

#include <string.h>

#include "trainer/kernels.h"
#include "trainer/pool.h"

typedef struct {
    const Product *product;
    size_t tiles;  /* across */
    float *packed; /* `right`, one tile's columns after another */
    const float *destination;
    void (*use)(size_t start, size_t length, const float *row, void *data);
    void *data;
} Run;

static void pack_right(const Run *run) {
    const Product *product = run->product;
    float *to = run->packed;
    for (size_t column = 0; column < product->columns; column += TILE_COLUMNS) {
        size_t length = MIN(TILE_COLUMNS, product->columns - column);
        for (size_t k = 0; k < product->rank; k++, to += TILE_COLUMNS)
            memcpy(to, product->right + k * product->columns + column, length * sizeof *to);
    }
}

/* Does the bands of rows that begin in the range. */
static void run_bands(size_t start, size_t length, void *data) {
    const Run *run = data;
    const Product *product = run->product;
    size_t band = TILE_ROWS * product->columns, stride = run->tiles * TILE_COLUMNS;
    g_autofree float *left = g_new0(float, TILE_ROWS * product->rank);
    g_autofree float *rows = g_new(float, TILE_ROWS *stride);
    for (size_t at = (start + band - 1) / band * band; at < start + length; at += band) {
        size_t first = at / product->columns, count = MIN(TILE_ROWS, product->rows - first);
        for (size_t k = 0; k < product->rank; k++)
            memcpy(left + k * TILE_ROWS, product->left + k * product->rows + first,
                   count * sizeof *left);
        kernel_multiply(product->rank, run->tiles, left, run->packed, rows, run->destination + at);
        for (size_t i = 0; i < count; i++)
            run->use(at + i * product->columns, product->columns, rows + i * stride, run->data);
    }
}

void product_run(const Product *product, const float *destination,
                 void (*use)(size_t start, size_t length, const float *row, void *data),
                 void *data) {
    size_t tiles = (product->columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
    g_autofree float *packed = g_new0(float, tiles *TILE_COLUMNS * product->rank);
    Run run = {product, tiles, packed, destination, use, data};
    pack_right(&run);
    pool_run(product->rows * product->columns, run_bands, &run);
}
