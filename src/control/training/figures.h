/* Reads the lines in which an ElasticJob's master tells of its progress. Free of I/O. */
#pragma once
#include "base/json.h"

/* Brings `figures` up to date with one line, without changing any value that they share. They are
 * status.training, as docs/api.md gives it, and `error`: the sentence with which it gave up. */
void figures_read_line(json_t *figures, const char *line);
