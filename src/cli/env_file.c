#include "cli/env_file.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/source.h"

/* What a Secret holds. */
enum { LARGEST_FILE = 1024 * 1024 };

#define BLANKS " \t"
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

bool is_variable_name(const char *name) {
    return *name && !g_ascii_isdigit(*name) &&
           !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")];
}

static Source *read_source(const char *path, GError **error) {
    FILE *file = fopen(path, "re");
    g_autofree char *bytes = g_malloc(LARGEST_FILE + 1);
    size_t length = file ? fread(bytes, 1, LARGEST_FILE + 1, file) : 0;
    bool is_read = (file && !ferror(file)) || error_set_errno(error, "cannot read %s", path);
    if (file)
        fclose(file);
    if (is_read && length > LARGEST_FILE)
        is_read = error_set(error, WHERRY_ERROR_TOO_LARGE,
                            "%s holds more than 1 MiB; keep large values in files", path);
    return is_read ? source_decode(path, bytes, length, error) : NULL;
}

static bool refuse_at(const Source *source, const char *place, const char *message,
                      GError **error) {
    return source_refuse(source, source_line_at(source, (size_t)(place - source->text)), error,
                         "%s", message);
}

static bool is_rest_blank(const char *text) {
    return strchr("#\n", text[strspn(text, BLANKS)]) != NULL;
}

/* Within double quotes, a backslash protects only a quote or another backslash. */
static const char *read_quoted(const char *opening, GString *value) {
    const char *next = opening + 1;
    for (; *next && *next != *opening; next++) {
        next += *opening == '"' && next[0] == '\\' && (next[1] == '"' || next[1] == '\\');
        g_string_append_c(value, *next);
    }
    return *next ? next + 1 : NULL;
}

static const char *read_unquoted(const char *start, GString *value) {
    const char *end = start;
    while (*end && *end != '\n' && !(*end == '#' && strchr(BLANKS, end[-1])))
        end++;
    g_string_append_len(value, start, end - start);
    g_string_truncate(value, strlen(g_strchomp(value->str)));
    return end;
}

static const char *value_mistake(const Source *source, const char *start, const char *end) {
    if (!end)
        return "the quote around this value is never closed; add its partner";
    if (!is_rest_blank(end))
        return "text follows the closing quote; put the whole value in one pair of quotes";
    if (g_str_has_prefix(start, "“") || g_str_has_prefix(start, "‘"))
        return "this value starts with a curly quote; use straight quotes";
    if (source->had_invalid_bytes && g_strstr_len(start, end - start, REPLACEMENT_CHARACTER))
        return "this value is not UTF-8; save the file as UTF-8";
    return NULL;
}

/* Moves `cursor` past the value, which in quotes may span lines. */
static bool read_assignment(const Source *source, const char **cursor, char ***variables,
                            GError **error) {
    const char *line = *cursor;
    const char *start = line + (g_str_has_prefix(line, "export ") ? strlen("export ") : 0);
    const char *equals = start + strcspn(start, "=\n");
    g_autofree char *name = g_strstrip(g_strndup(start, (size_t)(equals - start)));
    if (*equals != '=' || !is_variable_name(name))
        return refuse_at(source, line, "this line sets no variable; write NAME=VALUE", error);
    start = equals + 1 + strspn(equals + 1, BLANKS);
    g_autoptr(GString) value = g_string_new(NULL);
    const char *end =
        *start == '"' || *start == '\'' ? read_quoted(start, value) : read_unquoted(start, value);
    const char *mistake = value_mistake(source, start, end);
    if (mistake)
        return refuse_at(source, line, mistake, error);
    *variables = g_environ_setenv(*variables, name, value->str, TRUE);
    *cursor = end;
    return true;
}

bool env_file_read(const char *path, char ***variables, GError **error) {
    g_autoptr(Source) source = read_source(path, error);
    if (!source)
        return false;
    for (const char *next = source->text; *(next += strspn(next, BLANKS "\n"));) {
        if (*next != '#' && !read_assignment(source, &next, variables, error))
            return false;
        next = strchrnul(next, '\n');
    }
    return true;
}
