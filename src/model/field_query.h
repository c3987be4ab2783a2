/* Questions about an object's fields, as Argo's resource templates write them. A text that cannot
 * be read fails as INVALID whatever the object, which may be NULL to check just that. */
#pragma once
#include "base/json.h"

/* What `kubectl get -o jsonpath=TEMPLATE` prints, without `range`. "{}" is the whole object. */
char *jsonpath_print(const char *template, const json_t *object, GError **error);

typedef struct {
    guint terms, holding;
} Tally;

/* Terms are joined by commas. Each is PATH, !PATH, PATH OPERATOR VALUE, or PATH in (A, B) and its
 * opposite, notin. A path may hold gjson's #, and #(TERM) for the first item that meets a term. */
bool condition_tally(const char *condition, const json_t *object, Tally *tally, GError **error);

/* The first value at a path of either notation, borrowed; or NULL. */
json_t *field_find(const char *path, const json_t *object);
