#include "control/pipeline/recurring/macros.h"

#include <string.h>

#include "base/text.h"

#define USUAL_LAYOUT "20060102150405"

/* Go's parts and GLib's, each before any that is the start of it. */
static const char *const PARTS[][2] = {
    {"January", "%B"},  {"Jan", "%b"},    {"Monday", "%A"},     {"Mon", "%a"},      {"MST", "UTC"},
    {"2006", "%Y"},     {"_2006", "_%Y"}, {"__2", "%_j"},       {"_2", "%_d"},      {"002", "%j"},
    {"01", "%m"},       {"02", "%d"},     {"03", "%I"},         {"04", "%M"},       {"05", "%S"},
    {"06", "%y"},       {"15", "%H"},     {"1", "%-m"},         {"2", "%-d"},       {"3", "%-I"},
    {"4", "%-M"},       {"5", "%-S"},     {"PM", "%p"},         {"pm", "%P"},       {"Z07:00", "Z"},
    {"Z0700", "Z"},     {"Z07", "Z"},     {"-07:00", "+00:00"}, {"-0700", "+0000"}, {"-07", "+00"},
    {".999999999", ""}, {".999999", ""},  {".999", ""},         {"%", "%%"},
};

char *time_format_as_go(Micros time, const char *layout) {
    g_autoptr(GString) format = g_string_new(NULL);
    while (*layout) {
        size_t part = 0;
        while (part < G_N_ELEMENTS(PARTS) && !g_str_has_prefix(layout, PARTS[part][0]))
            part++;
        if (part == G_N_ELEMENTS(PARTS)) {
            g_string_append_c(format, *layout++);
        } else {
            g_string_append(format, PARTS[part][1]);
            layout += strlen(PARTS[part][0]);
        }
    }
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc(time / SECOND);
    return g_date_time_format(date, format->str);
}

/* NULL if it is no macro. */
static char *value_of(const char *macro, const Macros *macros) {
    g_auto(GStrv) parts = g_strsplit(macro, ".", 2);
    if (text_is(macro, "Index"))
        return g_strdup_printf("%" G_GINT64_FORMAT, macros->index);
    if (text_is(macro, "RunUUID"))
        return g_strdup(macros->uuid);
    bool is_now = text_is(parts[0], "CurrentTime");
    if (!is_now && !text_is(parts[0], "ScheduledTime"))
        return NULL;
    return time_format_as_go(is_now ? macros->now : macros->scheduled,
                             parts[1] ? parts[1] : USUAL_LAYOUT);
}

static json_t *expand_text(const char *text, const Macros *macros) {
    g_autoptr(GString) expanded = g_string_new(NULL);
    for (const char *open; (open = strstr(text, "[["));) {
        const char *close = open + 2 + strcspn(open + 2, "[]");
        g_autofree char *macro = g_strndup(open + 2, (size_t)(close - open - 2));
        g_autofree char *value = g_str_has_prefix(close, "]]") ? value_of(macro, macros) : NULL;
        g_string_append_len(expanded, text, open - text);
        g_string_append(expanded, value ? value : "[");
        text = value ? close + 2 : open + 1;
    }
    return json_string(g_string_append(expanded, text)->str);
}

json_t *macros_expand(json_t *value, const Macros *macros) {
    if (json_is_string(value))
        return expand_text(json_string_value(value), macros);
    json_t *copy = json_copy(value);
    EACH_ITEM(item, value) {
        json_array_set_new(copy, item_index, macros_expand(item, macros));
    }
    EACH_FIELD(key, member, value) {
        json_object_set_new(copy, key, macros_expand(member, macros));
    }
    return copy;
}
