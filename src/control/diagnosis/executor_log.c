#include "control/diagnosis/executor_log.h"

#include <string.h>

#include "base/json.h"

#define INPUT_HEADING "Got executor_input:"

/* A component's own logging has the same prefix. */
static const char *const PHRASES[] = {
    "Looking for component `",       "Loading KFP component \"",          INPUT_HEADING,
    "Wrote executor output file to", "Automatic preview unavailable for",
};

static const char *find_phrase(const char *line) {
    const char *end = g_str_has_prefix(line, "[KFP Executor ") ? strstr(line, "]: ") : NULL;
    for (size_t i = 0; end && i < G_N_ELEMENTS(PHRASES); i++) {
        if (g_str_has_prefix(end + strlen("]: "), PHRASES[i]))
            return PHRASES[i];
    }
    return NULL;
}

bool chatter_takes(Chatter *chatter, const char *piece, bool ends_line) {
    bool takes = chatter->is_in_line;
    if (!takes && chatter->is_in_input && *piece && strchr("{ }", *piece)) {
        takes = true;
        chatter->is_in_input = *piece != '}';
    } else if (!takes) {
        const char *phrase = find_phrase(piece);
        takes = phrase != NULL;
        chatter->is_in_input = g_strcmp0(phrase, INPUT_HEADING) == 0;
    }
    chatter->is_in_line = takes && !ends_line;
    return takes;
}

char *log_without_chatter(const char *log) {
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    GString *kept = g_string_new(NULL);
    Chatter chatter = {0};
    for (char **line = lines; *line; line++) {
        if (!chatter_takes(&chatter, *line, true))
            g_string_append_printf(kept, "%s%s", *line, line[1] ? "\n" : "");
    }
    return g_string_free(kept, FALSE);
}

void drop_executor_frames(json_t *lines) {
    bool is_dropping = false;
    for (size_t i = 0; i < json_array_size(lines);) {
        const char *line = json_string_value(json_array_get(lines, i));
        if (!g_str_has_prefix(line, "    "))
            is_dropping = g_str_has_prefix(line, "  File \"") && strstr(line, "/kfp/dsl/executor");
        if (is_dropping)
            json_array_remove(lines, i);
        else
            i++;
    }
}
