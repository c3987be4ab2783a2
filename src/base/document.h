/* Files that people write, in YAML or JSON, read into JSON with the line of every value. */
#pragma once
#include <glib.h>
#include <jansson.h>

typedef struct Document Document;

/* Reads every document of a file as editors save it: UTF-8 or UTF-16, with or without a byte-order
 * mark, with any line ending. Empty documents are dropped, and the items of a `List` become
 * documents. Holds to `limits`. Returns an array of Document that frees them, or NULL with a
 * message of the form "FILE:LINE: what is wrong; the fix". */
GPtrArray *documents_parse(const char *file_name, const char *bytes, size_t length, GError **error);

/* The same for a path; "-" is standard input. */
GPtrArray *documents_read(const char *path, GError **error);

/* An array of the documents of a file that a Python program wrote. Scalars mean what they do to
 * PyYAML, and only the whole file's size is limited. Any thread may call. */
json_t *compiled_parse(const char *file_name, const char *bytes, size_t length, GError **error);

/* Borrowed, and free to edit: aliases are copies. */
json_t *document_value(const Document *document);
const char *document_file(const Document *document);

/* The line, from 1, of a field such as "spec.containers[0].image", or of its nearest parent that
 * exists. "" is the document itself. */
int document_line(const Document *document, const char *field);

/* Block-style YAML with sorted keys, as kubectl prints it, that reads back to the same value. */
char *yaml_dump(const json_t *value);
