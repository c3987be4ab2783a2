#include "base/json.h"

#include <string.h>

#include "base/error.h"

enum { MAX_KEY = 128 };

/* Copies the first key of `path`, and returns the rest, or NULL after the last key. */
static const char *next_key(const char *path, char key[MAX_KEY]) {
    size_t length = 0;
    for (; *path && *path != '.'; path++) {
        if (length < MAX_KEY - 1)
            key[length++] = *path;
    }
    key[length] = '\0';
    return *path ? path + 1 : NULL;
}

json_t *json_at(const json_t *root, const char *path) {
    json_t *value = (json_t *)root;
    while (value && path) {
        char key[MAX_KEY];
        path = next_key(path, key);
        value = json_object_get(value, key);
    }
    return json_is_null(value) ? NULL : value;
}

const char *json_string_at(const json_t *root, const char *path) {
    return json_string_value(json_at(root, path));
}

const char *json_string_or(const json_t *root, const char *path, const char *fallback) {
    const char *value = json_string_at(root, path);
    return value ? value : fallback;
}

json_int_t json_integer_or(const json_t *root, const char *path, json_int_t fallback) {
    const json_t *value = json_at(root, path);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool json_true_at(const json_t *root, const char *path) {
    const json_t *value = json_at(root, path);
    return json_is_true(value);
}

bool json_is_at(const json_t *root, const char *path, const char *expected) {
    const char *value = json_string_at(root, path);
    return value && expected && strcmp(value, expected) == 0;
}

json_t *json_find(const json_t *array, const char *path, const char *value) {
    EACH_ITEM(item, array) {
        if (json_is_at(item, path, value))
            return item;
    }
    return NULL;
}

bool json_has_string(const json_t *array, const char *value) {
    EACH_ITEM(item, array) {
        if (g_strcmp0(json_string_value(item), value) == 0)
            return true;
    }
    return false;
}

bool json_same(const json_t *a, const json_t *b) {
    return a == b || json_equal(a, b);
}

int json_measure(const json_t *value, gint64 *bytes) {
    int below = 0;
    *bytes += (gint64)json_string_length(value) + 3;
    EACH_FIELD(key, member, value) {
        int height = json_measure(member, bytes);
        below = MAX(below, height);
        *bytes += (gint64)strlen(key) + 3;
    }
    EACH_ITEM(item, value) {
        int height = json_measure(item, bytes);
        below = MAX(below, height);
    }
    return below + (json_is_object(value) || json_is_array(value));
}

static json_t *own_child(json_t *parent, const char *key, json_type type) {
    json_t *child = json_object_get(parent, key);
    if (child && json_typeof(child) == type) {
        /* The parent is ours, so a child that only it holds is ours too. */
        if (child->refcount == 1)
            return child;
        child = json_copy(child);
    } else {
        child = type == JSON_ARRAY ? json_array() : json_object();
    }
    json_object_set_new(parent, key, child);
    return child;
}

static json_t *own_parent(json_t *root, const char *path, char last_key[MAX_KEY]) {
    while ((path = next_key(path, last_key)))
        root = own_child(root, last_key, JSON_OBJECT);
    return root;
}

void json_put(json_t *root, const char *path, json_t *value) {
    char key[MAX_KEY];
    if (value)
        json_object_set_new(own_parent(root, path, key), key, value);
    else if (json_at(root, path))
        json_object_del(own_parent(root, path, key), key);
}

json_t *json_edit_object(json_t *root, const char *path) {
    char key[MAX_KEY];
    return own_child(own_parent(root, path, key), key, JSON_OBJECT);
}

json_t *json_edit_array(json_t *root, const char *path) {
    char key[MAX_KEY];
    return own_child(own_parent(root, path, key), key, JSON_ARRAY);
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value || !text)
        return value;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_textf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return json_text(text);
}

void json_release(void *value) {
    json_decref(value);
}

/* Rewrites the number at `from` in the fewest digits that read back the same, at `to`. */
static size_t shorten_real(char *to, const char *from, size_t length) {
    enum { SAFE_DIGITS = 15, EXACT_DIGITS = 17 };
    json_auto_t *number = json_real(g_ascii_strtod(from, NULL));
    for (size_t digits = SAFE_DIGITS; digits < EXACT_DIGITS; digits++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
        size_t size = json_dumpb(number, text, sizeof text - 1,
                                 JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits));
        if (size <= length && g_ascii_strtod(text, NULL) == json_real_value(number)) {
            memcpy(to, text, size);
            return size;
        }
    }
    memmove(to, from, length);
    return length;
}

static size_t quoted_length(const char *text) {
    const char *end = text + 1;
    while (*(end += strcspn(end, "\"\\")) == '\\')
        end += 2;
    return (size_t)(end + 1 - text);
}

/* Jansson gives every number the same precision, so it either rounds some or pads 0.1 with noise.
 */
static char *dump(const json_t *value, size_t flags) {
    char *text = json_dumps(value, JSON_ENCODE_ANY | flags);
    if (!text)
        return NULL;
    char *to = text;
    for (const char *from = text; *from;) {
        bool is_number = g_ascii_isdigit(*from);
        size_t length = is_number      ? strspn(from, G_CSET_DIGITS ".e+-")
                        : *from == '"' ? quoted_length(from)
                                       : strcspn(from, G_CSET_DIGITS "\"");
        if (is_number && strspn(from, G_CSET_DIGITS) < length)
            to += shorten_real(to, from, length);
        else
            to = (to == from ? to : (char *)memmove(to, from, length)) + length;
        from += length;
    }
    *to = '\0';
    return text;
}

char *json_compact(const json_t *value) {
    return dump(value, JSON_COMPACT);
}

char *json_pretty(const json_t *value) {
    return dump(value, JSON_INDENT(4));
}

char *json_as_text(const json_t *value) {
    return json_is_string(value) ? g_strdup(json_string_value(value)) : json_compact(value);
}

json_t *json_parse(const char *text, size_t length, GError **error) {
    json_error_t failure;
    json_t *value = json_loadb(text ? text : "", length, JSON_REJECT_DUPLICATES, &failure);
    if (!value)
        error_set(error, WHERRY_ERROR_BAD_REQUEST, "not valid JSON at line %d, column %d: %s",
                  failure.line, failure.column, failure.text);
    return value;
}
