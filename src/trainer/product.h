/* A dense layer's gradient as its two factors: the layer's inputs, and the gradient of its
 * outputs. For a small minibatch they are far smaller than their product, which is then made a few
 * rows at a time and used while it is in the cache. */
#pragma once
#include <stddef.h>

typedef struct {
    size_t rank, rows, columns;
    const float *left;  /* rank by rows */
    const float *right; /* rank by columns */
} Product;

/* Calls `use` with each row of transpose(left) * right and where in the whole it starts, from
 * several threads. `destination` is a matrix of the same shape that `use` is about to touch. */
void product_run(const Product *product, const float *destination,
                 void (*use)(size_t start, size_t length, const float *row, void *data),
                 void *data);
