/* What editors, web pages and template tools leave in a file, told apart from other faults.
 * Each check returns true if it finds nothing, and otherwise sets `error`. */
#pragma once
#include "base/source.h"

#define NUL_MISTAKE "a string holds the character \\0; encode binary data as base64"

/* Why this text, unquoted, cannot be what its author meant. NULL if it can be. */
const char *plain_scalar_mistake(const char *text, bool is_key);

/* Why a file that starts with this text is no manifest. NULL if it can be one. */
const char *start_mistake(const char *text);

/* For a line that a parser has stumbled on. */
bool check_line(const Source *source, int line, GError **error);

/* For the document around `line`, once it is known to be faulty. */
bool check_indentation(const Source *source, int line, GError **error);

/* For a value that was read from a source with invalid bytes. */
bool check_encoding(const Source *source, int line, const char *text, GError **error);
