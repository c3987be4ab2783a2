/* An optimizer's settings, as a worker reads them from the user's own object. */
#pragma once
#include "base/json.h"
#include "trainer/kernels.h"

typedef struct {
    Rule rule;
    bool is_torch; /* the two frameworks mean slightly different things by the same names */
    bool nesterov, maximize;
    double momentum, dampening, beta1, beta2, epsilon;
    double initial; /* of Adagrad's sums */
    double rate_decay, l2, decay, clip;
} Optimizer;

/* NULL gives plain SGD. */
Optimizer optimizer_parse(const json_t *settings);

/* How many numbers it keeps for each weight. */
int optimizer_slots(const Optimizer *optimizer);

/* Whether it leaves a weight, and its slots, alone when the gradient is zero. */
bool optimizer_skips_zeros(const Optimizer *optimizer);

/* Update `number`, from 1, by the sum of `gradients` gradients. */
Step optimizer_step(const Optimizer *optimizer, double rate, gint64 number, gint64 gradients);
