#include "model/json_patch.h"

#include "base/error.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

enum { MOST_OPERATIONS = 10000 };

/* The document is the only item of `holder`, so that it has a parent like any other value. */
typedef struct {
    json_t *holder;
    gint64 copied_bytes;
    GError **error;
} Patching;

/* Where a pointer leads. There may be no value there yet. */
typedef struct {
    const char *pointer;
    json_t *parent;
    char *key;
    int depth;
} Slot;

static void slot_clear(Slot *slot) {
    g_free(slot->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slot, slot_clear)

/* Past the end of any list if the key is no index. */
static size_t slot_index(const Slot *slot) {
    guint64 index;
    if (text_is(slot->key, "-"))
        return json_array_size(slot->parent);
    bool is_padded = slot->key[0] == '0' && slot->key[1];
    return !is_padded && g_ascii_string_to_unsigned(slot->key, 10, 0, G_MAXINT32, &index, NULL)
               ? index
               : G_MAXSIZE;
}

static json_t *slot_value(const Slot *slot) {
    return json_is_array(slot->parent) ? json_array_get(slot->parent, slot_index(slot))
                                       : json_object_get(slot->parent, slot->key);
}

static Slot find_slot(const Patching *patching, const char *pointer) {
    Slot slot = {pointer, patching->holder, g_strdup("0")};
    while (*pointer++ == '/') {
        slot.parent = slot_value(&slot);
        slot.depth++;
        GString *key = g_string_new(NULL);
        for (; *pointer && *pointer != '/'; pointer++) {
            bool is_escape = pointer[0] == '~' && (pointer[1] == '0' || pointer[1] == '1');
            g_string_append_c(key, is_escape ? (*++pointer == '0' ? '~' : '/') : *pointer);
        }
        g_free(slot.key);
        slot.key = g_string_free(key, FALSE);
    }
    return slot;
}

static bool refuse_absent(const Patching *patching, const Slot *slot) {
    return error_set(patching->error, WHERRY_ERROR_INVALID,
                     "the patch names %.200s, which the object does not have; check the path, and "
                     "add a missing parent first",
                     slot->pointer);
}

static bool remove_value(const Patching *patching, const Slot *slot) {
    int failed = json_is_array(slot->parent) ? json_array_remove(slot->parent, slot_index(slot))
                                             : json_object_del(slot->parent, slot->key);
    return !failed || refuse_absent(patching, slot);
}

/* Copies are counted, since a few dozen could double an object until it filled the memory. */
static bool add_value(Patching *patching, const Slot *slot, const json_t *value) {
    if (slot->depth + json_measure(value, &patching->copied_bytes) > limits.object_depth ||
        patching->copied_bytes > 2 * limits.object_bytes)
        return error_set(patching->error, WHERRY_ERROR_TOO_LARGE,
                         "the patch passes limits.objectBytes or limits.objectDepth at %.200s; "
                         "add less, or raise the limit in config.yaml",
                         slot->pointer);
    if (slot->parent == patching->holder)
        json_array_clear(patching->holder);
    json_t *copy = json_deep_copy(value);
    int failed = json_is_array(slot->parent)
                     ? json_array_insert_new(slot->parent, slot_index(slot), copy)
                     : json_object_set_new(slot->parent, slot->key, copy);
    return !failed || refuse_absent(patching, slot);
}

static bool is_pointer(const char *text) {
    return text && (!*text || *text == '/');
}

static bool transfer(Patching *patching, const char *from, const char *path, bool removes) {
    g_auto(Slot) source = find_slot(patching, from);
    json_auto_t *value = json_incref(slot_value(&source));
    if (!value)
        return refuse_absent(patching, &source);
    if (removes)
        remove_value(patching, &source);
    g_auto(Slot) slot = find_slot(patching, path);
    return add_value(patching, &slot, value);
}

static bool test_value(const Patching *patching, const Slot *slot, const json_t *wanted) {
    const json_t *value = slot_value(slot);
    bool same = json_is_number(value) && json_is_number(wanted)
                    ? json_number_value(value) == json_number_value(wanted)
                    : json_equal(value ? value : json_null(), wanted);
    return same ||
           error_set(patching->error, WHERRY_ERROR_INVALID,
                     "the patch's test of %.200s failed; read the object again", slot->pointer);
}

static bool apply_operation(Patching *patching, const json_t *operation, size_t index) {
    const char *name = json_string_at(operation, "op");
    const char *path = json_string_at(operation, "path");
    const char *from = json_string_at(operation, "from");
    const json_t *value = json_object_get(operation, "value");
    if (is_pointer(path)) {
        if (is_pointer(from) && (text_is(name, "move") || text_is(name, "copy")))
            return transfer(patching, from, path, text_is(name, "move"));
        g_auto(Slot) slot = find_slot(patching, path);
        if (text_is(name, "remove"))
            return remove_value(patching, &slot);
        if (value && text_is(name, "add"))
            return add_value(patching, &slot, value);
        if (value && text_is(name, "replace"))
            return remove_value(patching, &slot) && add_value(patching, &slot, value);
        if (value && text_is(name, "test"))
            return test_value(patching, &slot, value);
    }
    return error_set(
        patching->error, WHERRY_ERROR_BAD_REQUEST,
        "operation %zu of the patch is malformed; give it an op (add, remove, "
        "replace, move, copy or test), a path that starts with /, and its value or from",
        index + 1);
}

json_t *json_patch_apply(const json_t *object, const json_t *operations, GError **error) {
    if (!json_is_array(operations) || json_array_size(operations) > MOST_OPERATIONS) {
        error_set(error, WHERRY_ERROR_BAD_REQUEST,
                  "a JSON patch is a list of at most %d operations; write it as in "
                  "[{\"op\": \"remove\", \"path\": \"/metadata/labels/a\"}]",
                  MOST_OPERATIONS);
        return NULL;
    }
    json_auto_t *holder = json_pack("[o]", json_deep_copy(object));
    Patching patching = {.holder = holder, .error = error};
    EACH_ITEM(operation, operations) {
        if (!apply_operation(&patching, operation, operation_index))
            return NULL;
    }
    if (json_is_object(json_array_get(holder, 0)))
        return json_incref(json_array_get(holder, 0));
    error_set(error, WHERRY_ERROR_INVALID, "the patch leaves no object; patch its fields instead");
    return NULL;
}
