/* Each loop is written once. The compiler vectorises it for the baseline, and again for AVX2. */
#include "trainer/kernels.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define INLINED static inline __attribute__((always_inline))

INLINED float prepared(const Step *s, float gradient, float weight) {
    float g = gradient * s->scale;
    /* In this order a NaN stays one. */
    g = g > s->clip ? s->clip : g;
    g = g < -s->clip ? -s->clip : g;
    return g + s->l2 * weight;
}

INLINED void run(Rule rule, Step s, size_t count, float *restrict weights, float *restrict first,
                 float *restrict second, float *restrict peak, const float *restrict gradient) {
    for (size_t i = 0; i < count; i++) {
        float w = weights[i], g = prepared(&s, gradient[i], w);
        w -= s.decay * w;
        if (rule == RULE_SGD) {
            w -= s.rate * g;
        } else if (rule == RULE_MOMENTUM) {
            first[i] = s.momentum * first[i] + s.intake * g;
            w += s.of_momentum * first[i] + s.of_gradient * g;
        } else if (rule == RULE_ADAGRAD) {
            first[i] += g * g;
            w -= s.rate * g / (sqrtf(first[i] + s.inner_epsilon) + s.epsilon);
        } else {
            first[i] += (g - first[i]) * s.first_share;
            float v = second[i] += (g * g - second[i]) * s.second_share;
            if (rule == RULE_AMSGRAD)
                v = peak[i] = peak[i] > v ? peak[i] : v;
            w -= s.rate * first[i] / (sqrtf(v) + s.epsilon);
        }
        weights[i] = w;
    }
}

/* A constant rule in each call takes the choice out of the loop. */
INLINED void update(const Step *step, size_t count, float *weights, float *const slots[],
                    const float *gradient) {
    switch (step->rule) {
    case RULE_SGD:
        run(RULE_SGD, *step, count, weights, NULL, NULL, NULL, gradient);
        break;
    case RULE_MOMENTUM:
        run(RULE_MOMENTUM, *step, count, weights, slots[0], NULL, NULL, gradient);
        break;
    case RULE_ADAGRAD:
        run(RULE_ADAGRAD, *step, count, weights, slots[0], NULL, NULL, gradient);
        break;
    case RULE_ADAM:
        run(RULE_ADAM, *step, count, weights, slots[0], slots[1], NULL, gradient);
        break;
    case RULE_AMSGRAD:
        run(RULE_AMSGRAD, *step, count, weights, slots[0], slots[1], slots[2], gradient);
        break;
    }
}

typedef float Eight __attribute__((vector_size(32), aligned(4)));

/* A tile's twelve sums stay in registers. */
INLINED void multiply(size_t rank, size_t tiles, const float *left, const float *right, float *rows,
                      const float *wanted) {
    for (size_t tile = 0; tile < tiles; tile++) {
        Eight low[TILE_ROWS] = {0}, high[TILE_ROWS] = {0};
        for (size_t i = 0; i < TILE_ROWS; i++)
            __builtin_prefetch(wanted + (tile * TILE_ROWS + i) * TILE_COLUMNS, 1, 2);
        for (size_t k = 0; k < rank; k++, right += TILE_COLUMNS) {
            for (size_t i = 0; i < TILE_ROWS; i++) {
                low[i] += left[k * TILE_ROWS + i] * ((const Eight *)right)[0];
                high[i] += left[k * TILE_ROWS + i] * ((const Eight *)right)[1];
            }
        }
        for (size_t i = 0; i < TILE_ROWS; i++) {
            Eight *to = (Eight *)(rows + (i * tiles + tile) * TILE_COLUMNS);
            to[0] = low[i];
            to[1] = high[i];
        }
    }
}

#ifdef __x86_64__
#include <xmmintrin.h>

static bool has_avx2;

__attribute__((constructor)) static void choose_path(void) {
    const char *wanted = getenv("WHERRY_VECTOR");
    __builtin_cpu_init();
    has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               !(wanted && strcmp(wanted, "portable") == 0);
}

__attribute__((target("avx2,fma"))) static void update_avx2(const Step *step, size_t count,
                                                            float *weights, float *const slots[],
                                                            const float *gradient) {
    update(step, count, weights, slots, gradient);
}

__attribute__((target("avx2,fma,prfchw"))) static void
multiply_avx2(size_t rank, size_t tiles, const float *left, const float *right, float *rows,
              const float *wanted) {
    multiply(rank, tiles, left, right, rows, wanted);
}

/* Moments of unused weights decay to denormal numbers, which are many times slower. */
#define RUN_BEST(loop, ...)                                                                        \
    do {                                                                                           \
        enum { FLUSH_DENORMALS = 0x8040 };                                                         \
        unsigned modes = _mm_getcsr();                                                             \
        _mm_setcsr(modes | FLUSH_DENORMALS);                                                       \
        has_avx2 ? loop##_avx2(__VA_ARGS__) : loop(__VA_ARGS__);                                   \
        _mm_setcsr(modes);                                                                         \
    } while (0)
#else
static const bool has_avx2 = false;
#define RUN_BEST(loop, ...) loop(__VA_ARGS__)
#endif

void kernel_update(const Step *step, size_t count, float *weights, float *const slots[MOST_SLOTS],
                   const float *gradient) {
    RUN_BEST(update, step, count, weights, slots, gradient);
}

void kernel_multiply(size_t rank, size_t tiles, const float *left, const float *right, float *rows,
                     const float *wanted) {
    RUN_BEST(multiply, rank, tiles, left, right, rows, wanted);
}

const char *kernel_path(void) {
    return has_avx2 ? "avx2" : "portable";
}

void kernel_add(size_t count, float *restrict to, const float *restrict from) {
    for (size_t i = 0; i < count; i++)
        to[i] += from[i];
}

bool kernel_all_finite(size_t count, const float *values) {
    enum { EXPONENT = 0x7f800000 };
    uint32_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, values + i, sizeof bits);
        found |= (bits & EXPONENT) == EXPONENT;
    }
    return !found;
}
