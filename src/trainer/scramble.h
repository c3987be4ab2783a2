/* SplitMix64's step. Checkpoints rest on what it gives, so it must never change. */
#pragma once
#include <glib.h>

static inline guint64 scramble(guint64 x) {
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}
