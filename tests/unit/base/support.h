/* What the unit tests share. */
#pragma once
#include "base/document.h"
#include "base/error.h"
#include "base/json.h"

/* Call first, in place of g_test_init. */
void tests_start(int *argc, char ***argv);

/* The value of a YAML text with one document. */
json_t *yaml(const char *text);
G_GNUC_PRINTF(1, 2) json_t *yamlf(const char *format, ...);

/* `expected` is YAML, or NULL for a value that must be absent. */
#define assert_json(value, expected) check_json(value, expected, G_STRLOC)
void check_json(const json_t *value, const char *expected, const char *place);

#define assert_contains(text, part) check_contains(text, part, G_STRLOC)
void check_contains(const char *text, const char *part, const char *place);

/* An object whose keys collide often, and whose strings are those that YAML tends to misread. */
json_t *random_object(GRand *random, int depth, bool with_nulls);
