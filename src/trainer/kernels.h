/* The loops over weights. Any thread may call them. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { MOST_SLOTS = 3, TILE_ROWS = 6, TILE_COLUMNS = 16 };

typedef enum { RULE_SGD, RULE_MOMENTUM, RULE_ADAGRAD, RULE_ADAM, RULE_AMSGRAD } Rule;

/* One update, in terms that cover both Keras' and PyTorch's form of each rule. */
typedef struct {
    Rule rule;
    float scale, clip, l2; /* g = clip(gradient * scale) + l2 * w */
    float decay;           /* w -= decay * w */
    float rate;
    float momentum, intake;          /* m = momentum * m + intake * g */
    float of_momentum, of_gradient;  /* w += of_momentum * m + of_gradient * g */
    float first_share, second_share; /* Adam's 1 - beta */
    float inner_epsilon, epsilon;    /* under the root, and beside it */
} Step;

void kernel_update(const Step *step, size_t count, float *weights, float *const slots[MOST_SLOTS],
                   const float *gradient);

/* Fills TILE_ROWS rows of `tiles` tiles with transpose(left) * right. `left` is `rank` by
 * TILE_ROWS, and each tile of `right` is `rank` by TILE_COLUMNS. Meanwhile it fetches as much of
 * `wanted`. */
void kernel_multiply(size_t rank, size_t tiles, const float *left, const float *right, float *rows,
                     const float *wanted);

void kernel_add(size_t count, float *to, const float *from);

bool kernel_all_finite(size_t count, const float *values);

/* "avx2" or "portable". WHERRY_VECTOR=portable forces the second. */
const char *kernel_path(void);
