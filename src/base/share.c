#include "base/share.h"

#include "base/json.h"

/* What many have in common is seen again soon after each clearing. */
enum { MOST_REMEMBERED = 1024, LONGEST_TEXT = 1024 };

void json_share_fields(json_t *object) {
    static json_t *by_text;
    if (!by_text || json_object_size(by_text) > MOST_REMEMBERED) {
        json_decref(by_text);
        by_text = json_object();
    }
    EACH_FIELD(key, value, object) {
        g_autofree char *text = json_compact(value);
        json_t *seen = json_object_get(by_text, text);
        if (seen)
            json_object_set(object, key, seen);
        else if (strlen(text) <= LONGEST_TEXT)
            json_object_set(by_text, text, value);
    }
}
