/* Runs a module of the built-in Python package, in the user's own `python3`. */
#pragma once
#include "base/json.h"

/* Becomes it, and so returns only on failure. `arguments` ends in NULL. */
void own_python_become(const char *module, const char *const *arguments, GError **error);

/* Gives it `question` on standard input, and returns the object that it prints. One with `error`
 * becomes an INVALID error. Without a Python, the error is NOT_FOUND. */
json_t *own_python_ask(const char *module, const json_t *question, GError **error);
