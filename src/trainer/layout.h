/* Where each part of a model lives. A model is {"tensors": [{name, role, shape, ...}],
 * "optimizers": [...]}, as a worker describes it. */
#pragma once
#include "base/error.h"
#include "base/json.h"

typedef enum {
    ROLE_TRAINED,
    ROLE_TABLE, /* trained rows that are made on demand; its shape is that of one row */
    ROLE_MEAN,  /* takes the mean of the values that a group of minibatches gives it */
    ROLE_SUM,   /* takes the sum of their changes */
    ROLE_COUNT, /* the same, in 64-bit integers */
} Role;

Role layout_role(const json_t *tensor);
size_t layout_elements(const json_t *tensor);
size_t layout_bytes(const json_t *tensor);

static inline gint64 layout_shard_of_row(gint64 id, gint64 shards) {
    return (id % shards + shards) % shards;
}

/* A copy of `model` in which each tensor but a table has a `shard` and an `offset`, and which has
 * each shard's size in `bytes`. */
json_t *layout_place(const json_t *model, gint64 shards);

/* Fails, naming the first difference, unless `saved` has the tensors of `model`. */
bool layout_check_fit(const json_t *model, const json_t *saved, GError **error);

/* Whether the state that `saved` has of its optimizer means the same to that of `model`. */
bool layout_shares_optimizer(const json_t *model, const json_t *saved);
