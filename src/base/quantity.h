/* Kubernetes quantities, such as 500m, 0.5, 2Gi and 1e9, held in thousandths and rounded up. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* False for what is no quantity, is negative, or is over about 8 Pi. */
bool quantity_parse(const char *text, gint64 *milli);
bool quantity_from_json(const json_t *string_or_number, gint64 *milli);

/* Whole units, such as bytes, rounded up; 0 if absent or invalid. */
gint64 quantity_units(const json_t *string_or_number);

/* Exact, for a manifest: "2", "500m"; "512Mi", "1000". */
char *quantity_format_milli(gint64 milli);
char *quantity_format_bytes(gint64 bytes);

/* Rounded, for a sentence: "1.5 GiB". */
char *bytes_describe(gint64 bytes);
