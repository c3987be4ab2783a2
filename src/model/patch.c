#include "model/patch.h"

#include "base/error.h"
#include "base/json.h"
#include "model/json_patch.h"
#include "model/strategic.h"

static void merge(json_t *target, const json_t *patch) {
    EACH_FIELD(key, value, patch) {
        if (json_is_null(value)) {
            json_object_del(target, key);
        } else if (json_is_object(value)) {
            if (!json_is_object(json_object_get(target, key)))
                json_object_set_new(target, key, json_object());
            merge(json_object_get(target, key), value);
        } else {
            json_object_set_new(target, key, json_deep_copy(value));
        }
    }
}

json_t *patch_apply(const Kind *kind, PatchType type, const json_t *object, const json_t *patch,
                    GError **error) {
    if (type == PATCH_JSON)
        return json_patch_apply(object, patch, error);
    if (!json_is_object(patch)) {
        error_set(error, WHERRY_ERROR_BAD_REQUEST,
                  "a merge patch is an object; write it as in {\"spec\": {\"suspend\": true}}, or "
                  "send a list of operations as a JSON patch");
        return NULL;
    }
    json_auto_t *result = json_deep_copy(object);
    if (type == PATCH_MERGE)
        merge(result, patch);
    else if (!strategic_merge(schema_of_kind(kind_written(kind, object)), result, patch, error))
        return NULL;
    return json_incref(result);
}

static json_t *field_of(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* Equality that survives admission, which drops null fields and turns 2.0 into 2. */
static bool means_the_same(const json_t *a, const json_t *b) {
    if (json_is_object(a) && json_is_object(b)) {
        EACH_FIELD(key, value, a) {
            if (!means_the_same(field_of(a, key), field_of(b, key)))
                return false;
        }
        EACH_FIELD(key, value, b) {
            if (field_of(b, key) && !field_of(a, key))
                return false;
        }
        return true;
    }
    if (json_is_array(a) && json_is_array(b)) {
        EACH_ITEM(item, a) {
            if (!means_the_same(item, json_array_get(b, item_index)))
                return false;
        }
        return json_array_size(a) == json_array_size(b);
    }
    if (json_is_number(a) && json_is_number(b) && json_typeof(a) != json_typeof(b))
        return json_number_value(a) == json_number_value(b);
    return json_same(a, b);
}

/* The patch that takes what was applied out of `live`, and leaves what others have put there. */
static json_t *removal(const json_t *last_applied, const json_t *live) {
    if (!json_is_object(last_applied) || !json_is_object(live))
        return json_null();
    json_auto_t *patch = patch_three_way(last_applied, NULL, live);
    EACH_FIELD(key, value, live) {
        if (!json_is_null(json_object_get(patch, key)))
            return json_object_size(patch) ? json_incref(patch) : NULL;
    }
    return json_null();
}

json_t *patch_three_way(const json_t *last_applied, const json_t *wanted, const json_t *live) {
    json_t *patch = json_object();
    EACH_FIELD(key, value, wanted) {
        const json_t *present = field_of(live, key);
        if (json_is_object(value) && json_is_object(present)) {
            json_auto_t *inner = patch_three_way(field_of(last_applied, key), value, present);
            if (json_object_size(inner))
                json_object_set(patch, key, inner);
        } else if (!json_is_null(value) && !means_the_same(value, present)) {
            json_object_set_new(patch, key, json_deep_copy(value));
        }
    }
    EACH_FIELD(key, value, last_applied) {
        if (json_is_null(value) || field_of(wanted, key) || !field_of(live, key))
            continue;
        json_t *change = removal(value, field_of(live, key));
        if (change)
            json_object_set_new(patch, key, change);
    }
    return patch;
}
