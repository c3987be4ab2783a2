/* What one minibatch gives a shard, and how that changes the weights. */
#pragma once
#include "trainer/link.h"
#include "trainer/parameters.h"

typedef enum { FORM_WHOLE, FORM_ROWS, FORM_PRODUCT } Form;

typedef struct {
    Tensor *tensor;
    Form form;
    gint64 count; /* of rows, or the product's rank */
    const gint64 *ids;
    const float *left;
    const float *values; /* or the product's right */
} Piece;

/* Fills `pieces` from a payload, which they point into. It is `count` triples of 64-bit numbers
 * (tensor, form, count), and then the arrays of each, padded to 8 bytes. With a `slot`, the values
 * of whole tensors are there instead, laid out as the weights are. */
bool push_read(const Parameters *parameters, const Buffer *payload, gint64 count,
               const Region *slot, GArray *pieces);

/* Makes the pieces the first weights. */
void push_assign(Parameters *parameters, const GArray *pieces);

/* Adds them to the group. */
void push_add(const GArray *pieces);

/* Applies the mean of the group's `gradients`, whose last, if it has not been added, is `pieces`.
 * `rates` has one for each optimizer. */
void push_finish(Parameters *parameters, const GArray *pieces, gint64 gradients,
                 const json_t *rates);
