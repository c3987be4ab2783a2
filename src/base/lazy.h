/* Libraries that are loaded on first use, so that commands which need none start quickly. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* For a list of functions written as `#define FUNCTIONS(X) X(one) X(two)`. */
#define LAZY_MEMBER(function) __typeof__(function) *(function);
#define LAZY_NAME(function) #function,

/* Fills `table`, a struct of LAZY_MEMBERs, from `names`, which ends with NULL. */
bool lazy_load(const char *soname, const char *const *names, void *table, GError **error);
