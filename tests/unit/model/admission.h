/* Runs admission as a local server does, and tells what it found as text. */
#pragma once
#include "model/admit.h"
#include "support.h"

/* A line for each finding: "error FIELD: MESSAGE" or "warning FIELD: MESSAGE". */
char *findings_text(const Findings *findings);

/* Admits `object` strictly, which edits it. `old` is NULL for a creation. */
char *admission_text(json_t *object, const json_t *old);

/* Takes `object`. `expected` is a part of the admission's text, or NULL if it must find nothing. */
#define assert_admission(object, old, expected) check_admission(object, old, expected, G_STRLOC)
void check_admission(json_t *object, const json_t *old, const char *expected, const char *place);

/* A copy of `object` with a merge patch, in YAML, applied. */
json_t *changed(const json_t *object, const char *patch);

/* Takes `object`, which must be accepted, and returns it. */
json_t *admitted(json_t *object);
