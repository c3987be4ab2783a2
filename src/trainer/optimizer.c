#include "trainer/optimizer.h"

#include <math.h>

static const struct {
    const char *name;
    int slots;
} RULES[] = {
    [RULE_SGD] = {"sgd", 0},   [RULE_MOMENTUM] = {"momentum", 1}, [RULE_ADAGRAD] = {"adagrad", 1},
    [RULE_ADAM] = {"adam", 2}, [RULE_AMSGRAD] = {"amsgrad", 3},
};

static double number(const json_t *settings, const char *name) {
    return json_number_value(json_at(settings, name));
}

Optimizer optimizer_parse(const json_t *settings) {
    Optimizer optimizer = {
        .is_torch = json_is_at(settings, "framework", "torch"),
        .nesterov = json_true_at(settings, "nesterov"),
        .maximize = json_true_at(settings, "maximize"),
        .momentum = number(settings, "momentum"),
        .dampening = number(settings, "dampening"),
        .beta1 = number(settings, "beta1"),
        .beta2 = number(settings, "beta2"),
        .epsilon = number(settings, "epsilon"),
        .initial = number(settings, "initial"),
        .rate_decay = number(settings, "rateDecay"),
        .l2 = number(settings, "l2"),
        .decay = number(settings, "decay"),
        .clip = number(settings, "clip"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(RULES); i++) {
        if (json_is_at(settings, "rule", RULES[i].name))
            optimizer.rule = i;
    }
    return optimizer;
}

int optimizer_slots(const Optimizer *optimizer) {
    return RULES[optimizer->rule].slots;
}

bool optimizer_skips_zeros(const Optimizer *optimizer) {
    return (optimizer->rule == RULE_SGD || optimizer->rule == RULE_ADAGRAD) && optimizer->l2 == 0 &&
           optimizer->decay == 0;
}

/* Keras keeps the rate inside the momentum, and PyTorch outside. */
static void set_momentum(Step *step, const Optimizer *o, double rate, gint64 number) {
    double outside = o->is_torch ? -rate : 1, inside = o->is_torch ? 1 : -rate;
    step->momentum = o->momentum;
    step->intake = number == 1 ? inside : inside * (1 - o->dampening);
    step->of_momentum = o->nesterov ? outside * o->momentum : outside;
    step->of_gradient = o->nesterov ? -rate : 0;
}

static void set_adam(Step *step, const Optimizer *o, double rate, gint64 number) {
    double correction = sqrt(1 - pow(o->beta2, number));
    step->rate = rate * correction / (1 - pow(o->beta1, number));
    step->first_share = 1 - o->beta1;
    step->second_share = 1 - o->beta2;
    step->epsilon = o->is_torch ? o->epsilon * correction : o->epsilon;
}

Step optimizer_step(const Optimizer *o, double rate, gint64 number, gint64 gradients) {
    Step step = {
        .rule = o->rule,
        .scale = (o->maximize ? -1.0 : 1.0) / gradients,
        .clip = o->clip > 0 ? o->clip : INFINITY,
        .l2 = o->l2,
        .decay = o->decay * rate,
        .rate = rate,
    };
    if (o->rule == RULE_MOMENTUM) {
        set_momentum(&step, o, rate, number);
    } else if (o->rule == RULE_ADAGRAD) {
        step.rate = rate / (1 + (number - 1) * o->rate_decay);
        *(o->is_torch ? &step.epsilon : &step.inner_epsilon) = o->epsilon;
    } else if (o->rule != RULE_SGD) {
        set_adam(&step, o, rate, number);
    }
    return step;
}
