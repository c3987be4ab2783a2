#include "base/document.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/mistakes.h"
#include "base/readers.h"
#include "base/text.h"

struct Document {
    Source *source;
    const Place *place;
    json_t *value;
};

static void document_free(void *data) {
    Document *document = data;
    source_unref(document->source);
    json_decref(document->value);
    g_free(document);
}

/* The child that `path` starts with. Keys can hold dots, so the longest wins. */
static const Place *find_field(const Place *place, const char *path) {
    const Place *found = NULL;
    for (const Place *child = place->children; child; child = child->next) {
        size_t length = strlen(child->key);
        if (length && strncmp(path, child->key, length) == 0 && strchr(".[", path[length]) &&
            (!found || length > strlen(found->key)))
            found = child;
    }
    return found;
}

static bool add_document(GPtrArray *documents, Source *source, json_t *value, const Place *place,
                         GError **error);

static bool add_items(GPtrArray *documents, Source *source, const json_t *list, const Place *place,
                      GError **error) {
    const char *kind = json_string_at(list, "kind");
    size_t item_kind_length = strlen(kind) - strlen("List");
    const Place *item_place = find_field(place, "items")->children;
    EACH_ITEM(item, json_at(list, "items")) {
        /* The API leaves the type out of the items of a PodList and its like. */
        if (item_kind_length && json_is_object(item) && !json_at(item, "kind")) {
            json_put(item, "kind", json_stringn(kind, item_kind_length));
            json_put(item, "apiVersion", json_copy(json_at(list, "apiVersion")));
        }
        if (!add_document(documents, source, item, item_place, error))
            return false;
        item_place = item_place->next;
    }
    return true;
}

static bool add_document(GPtrArray *documents, Source *source, json_t *value, const Place *place,
                         GError **error) {
    if (json_is_null(value))
        return true;
    const json_t *items = json_object_get(value, "items");
    if (g_str_has_suffix(json_string_or(value, "kind", ""), "List") &&
        (json_is_array(items) || json_is_null(items)))
        return add_items(documents, source, value, place, error);

    gint64 bytes = 0;
    if (json_measure(value, &bytes) > limits.object_depth)
        return source_refuse_depth(source, place->line, error);
    if (bytes > limits.object_bytes)
        return source_refuse_size(source, place->line, error);
    /* Text without its indentation is often still YAML, in which every parent is empty. */
    bool has_empty_parent = json_is_null(json_object_get(value, "metadata")) ||
                            json_is_null(json_object_get(value, "spec")) ||
                            json_is_null(json_object_get(json_at(value, "spec"), "template"));
    if (has_empty_parent && !check_indentation(source, place->line, error))
        return false;

    Document *document = g_new(Document, 1);
    *document = (Document){source_ref(source), place, json_incref(value)};
    g_ptr_array_add(documents, document);
    return true;
}

static bool read_any(Source *source, json_t *values, GPtrArray *places, GError **error) {
    const char *start = source->text + strspn(source->text, " \t\n");
    if (start_mistake(start))
        return source_refuse(source, source_line_at(source, (size_t)(start - source->text)), error,
                             "%s", start_mistake(start));
    if (*start != '{' && *start != '[')
        return read_yaml(source, values, places, error);
    g_autoptr(GError) json_error = NULL;
    if (read_json(source, values, places, &json_error))
        return true;
    /* YAML can start with a bracket too. Its complaint counts unless the first key is quoted. */
    bool is_json = start[strspn(start, "{[ \t\n")] == '"';
    json_array_clear(values);
    g_ptr_array_set_size(places, 0);
    if (read_yaml(source, values, places, is_json ? NULL : error))
        return true;
    if (is_json)
        g_propagate_error(error, g_steal_pointer(&json_error));
    return false;
}

GPtrArray *documents_parse(const char *file_name, const char *bytes, size_t length,
                           GError **error) {
    g_autoptr(Source) source = source_decode(file_name, bytes, length, error);
    json_auto_t *values = json_array();
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    if (!source || !read_any(source, values, places, error))
        return NULL;
    g_autoptr(GPtrArray) documents = g_ptr_array_new_with_free_func(document_free);
    EACH_ITEM(value, values) {
        if (!add_document(documents, source, value, places->pdata[value_index], error))
            return NULL;
    }
    return g_steal_pointer(&documents);
}

json_t *compiled_parse(const char *file_name, const char *bytes, size_t length, GError **error) {
    g_autoptr(Source) source = source_decode(file_name, bytes, length, error);
    if (!source)
        return NULL;
    source->is_compiled = true;
    json_auto_t *values = json_array();
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    return read_any(source, values, places, error) ? json_incref(values) : NULL;
}

GPtrArray *documents_read(const char *path, GError **error) {
    bool is_input = text_is(path, "-");
    const char *name = is_input ? "standard input" : path;
    AUTO_FD int fd =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) bytes = g_string_new(NULL);
    /* Reading stops just past the limit, since the file may be a pipe that never ends. */
    while ((gint64)bytes->len <= limits.manifest_bytes) {
        char block[65536];
        ssize_t length = fd < 0 ? -1 : read(fd, block, sizeof block);
        if (length == 0)
            break;
        if (length > 0) {
            g_string_append_len(bytes, block, length);
        } else if (fd < 0 || errno != EINTR) {
            error_set_errno(error, "cannot read %s", name);
            return NULL;
        }
    }
    return documents_parse(name, bytes->str, bytes->len, error);
}

json_t *document_value(const Document *document) {
    return document->value;
}

const char *document_file(const Document *document) {
    return document->source->file;
}

int document_line(const Document *document, const char *field) {
    const Place *place = document->place;
    while (*field) {
        const Place *child;
        if (*field == '[') {
            char *end;
            guint64 index = g_ascii_strtoull(field + 1, &end, 10);
            for (child = place->children; child && index > 0; index--)
                child = child->next;
            field = end + (*end == ']');
        } else {
            child = find_field(place, field);
            field += child ? strlen(child->key) : 0;
        }
        if (!child)
            break;
        place = child;
        field += *field == '.';
    }
    return place->line;
}
