#include <string.h>
#include <yaml.h>

#include "base/document.h"
#include "base/json.h"
#include "base/mistakes.h"
#include "base/text.h"
#include "base/yaml_scalar.h"

/* Other readers also take 2024-01-31 for a date, 1:20 for a number and .inf for infinity. */
static bool needs_quotes(const char *text, bool is_key) {
    json_auto_t *other_meaning = yaml_scalar_resolve(text);
    size_t digits = strspn(text, "+-0123456789_");
    bool is_date = digits >= 8 && text[4] == '-' && strchr("Tt ", text[digits]);
    bool is_time = digits && text[digits] == ':' && !text[strspn(text, "+-0123456789_:.")];
    const char *unsigned_text = text + (*text == '-' || *text == '+');
    return other_meaning || is_date || is_time || text_is(text, "<<") || text_is(text, "=") ||
           g_ascii_strcasecmp(unsigned_text, ".inf") == 0 ||
           g_ascii_strcasecmp(text, ".nan") == 0 || plain_scalar_mistake(text, is_key) ||
           (is_key && start_mistake(text));
}

static void emit_scalar(yaml_emitter_t *emitter, const char *text, yaml_scalar_style_t style) {
    yaml_event_t event;
    yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, true, true,
                                 style);
    yaml_emitter_emit(emitter, &event);
}

static void emit_string(yaml_emitter_t *emitter, const char *text, bool is_key) {
    emit_scalar(emitter, text,
                strchr(text, '\n')           ? YAML_LITERAL_SCALAR_STYLE
                : needs_quotes(text, is_key) ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                             : YAML_PLAIN_SCALAR_STYLE);
}

static int compare_keys(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void emit_value(yaml_emitter_t *emitter, const json_t *value) {
    yaml_event_t event;
    if (json_is_object(value)) {
        g_autoptr(GPtrArray) keys = g_ptr_array_new();
        EACH_FIELD(key, member, value) {
            g_ptr_array_add(keys, (char *)key);
        }
        g_ptr_array_sort(keys, compare_keys);
        yaml_mapping_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_MAPPING_STYLE);
        yaml_emitter_emit(emitter, &event);
        for (guint i = 0; i < keys->len; i++) {
            emit_string(emitter, keys->pdata[i], true);
            emit_value(emitter, json_object_get(value, keys->pdata[i]));
        }
        yaml_mapping_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_array(value)) {
        yaml_sequence_start_event_initialize(&event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE);
        yaml_emitter_emit(emitter, &event);
        EACH_ITEM(item, value) {
            emit_value(emitter, item);
        }
        yaml_sequence_end_event_initialize(&event);
        yaml_emitter_emit(emitter, &event);
    } else if (json_is_string(value)) {
        emit_string(emitter, json_string_value(value), false);
    } else {
        g_autofree char *text = json_compact(value ? value : json_null());
        emit_scalar(emitter, text, YAML_PLAIN_SCALAR_STYLE);
    }
}

static int append_output(void *output, unsigned char *bytes, size_t length) {
    g_string_append_len(output, (const char *)bytes, (gssize)length);
    return true;
}

char *yaml_dump(const json_t *value) {
    GString *output = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append_output, output);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    yaml_event_t event;
    yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING);
    yaml_emitter_emit(&emitter, &event);
    yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true);
    yaml_emitter_emit(&emitter, &event);
    emit_value(&emitter, value);
    yaml_document_end_event_initialize(&event, true);
    yaml_emitter_emit(&emitter, &event);
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return g_string_free(output, FALSE);
}
