/* Short ways to read and build Jansson values.
 * A path is keys joined by dots, such as "spec.runPolicy.suspend"; a key that itself holds a dot
 * needs json_object_get. Readers accept NULL and values of the wrong type, and return borrowed
 * values. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Both declare their variables, and evaluate the container once. */
#define EACH_ITEM(item, array)                                                                     \
    for (json_t *item##_array = (json_t *)(array), *item = NULL; item##_array;                     \
         item##_array = NULL)                                                                      \
        for (size_t item##_index = 0; ((item) = json_array_get(item##_array, item##_index));       \
             item##_index++)
#define EACH_FIELD(key, value, object)                                                             \
    for (json_t *key##_object = (json_t *)(object), *value G_GNUC_UNUSED = NULL; key##_object;     \
         key##_object = NULL)                                                                      \
        for (const char *key = json_object_iter_key(json_object_iter(key##_object));               \
             (key) && ((value) = json_object_iter_value(json_object_key_to_iter(key)));            \
             (key) = json_object_iter_key(                                                         \
                 json_object_iter_next(key##_object, json_object_key_to_iter(key))))

/* NULL if the value is absent or null. */
json_t *json_at(const json_t *root, const char *path);
const char *json_string_at(const json_t *root, const char *path);
const char *json_string_or(const json_t *root, const char *path, const char *fallback);
json_int_t json_integer_or(const json_t *root, const char *path, json_int_t fallback);
bool json_true_at(const json_t *root, const char *path);
bool json_is_at(const json_t *root, const char *path, const char *expected);

/* The first item whose string at `path` is `value`, or NULL. */
json_t *json_find(const json_t *array, const char *path, const char *value);
bool json_has_string(const json_t *array, const char *value);

/* Like json_equal, but two NULLs are equal. */
bool json_same(const json_t *a, const json_t *b);

/* Adds about the length of `value` as JSON to `bytes`, and returns how many levels it has. */
int json_measure(const json_t *value, gint64 *bytes);

/* Takes `value`; NULL removes the key. Objects on the way are made, or replaced by shallow copies,
 * so after json_copy(root) this never changes a value that others hold. */
void json_put(json_t *root, const char *path, json_t *value);

/* The object or array at `path`, made or copied as json_put does, so that it may be edited. */
json_t *json_edit_object(json_t *root, const char *path);
json_t *json_edit_array(json_t *root, const char *path);

/* A string from any bytes: what is not UTF-8 becomes U+FFFD. NULL gives NULL. */
json_t *json_text(const char *text);
G_GNUC_PRINTF(1, 2) json_t *json_textf(const char *format, ...);

/* json_decref, as a GDestroyNotify. */
void json_release(void *value);

/* Compact, or indented for people. Numbers are exact, in the fewest digits. Free with g_free. */
char *json_compact(const json_t *value);
char *json_pretty(const json_t *value);

/* A string as it is, and anything else as compact JSON. */
char *json_as_text(const json_t *value);

/* Refuses duplicate keys. The error is BAD_REQUEST, with line and column. */
json_t *json_parse(const char *text, size_t length, GError **error);
