#include "base/yaml_scalar.h"

#include <glib.h>
#include <math.h>
#include <string.h>

static json_t *resolve_word(const char *text) {
    static const char *const NULLS[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const TRUES[] = {"true", "True", "TRUE", "yes", "Yes", "YES",
                                        "on",   "On",   "ON",   "y",   "Y",   NULL};
    static const char *const FALSES[] = {"false", "False", "FALSE", "no", "No", "NO",
                                         "off",   "Off",   "OFF",   "n",  "N",  NULL};
    if (g_strv_contains(NULLS, text))
        return json_null();
    if (g_strv_contains(TRUES, text))
        return json_true();
    return g_strv_contains(FALSES, text) ? json_false() : NULL;
}

static json_t *resolve_integer(const char *text) {
    const char *digits = text + (*text == '-' || *text == '+');
    guint base = 10;
    if (digits[0] == '0' && digits[1]) {
        char letter = g_ascii_tolower(digits[1]);
        base = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
        digits += strchr("xbo", letter) ? 2 : 1;
    }
    guint64 size;
    if (!g_ascii_isxdigit(*digits) ||
        !g_ascii_string_to_unsigned(digits, base, 0, G_MAXINT64, &size, NULL))
        return NULL;
    return json_integer(*text == '-' ? -(json_int_t)size : (json_int_t)size);
}

static json_t *resolve_real(const char *text) {
    if (text[strspn(text, "0123456789+-.eE")])
        return NULL;
    char *end;
    double number = g_ascii_strtod(text, &end);
    if (*end || end == text || !isfinite(number))
        return NULL;
    return number == trunc(number) && fabs(number) < 9e18 ? json_integer((json_int_t)number)
                                                          : json_real(number);
}

json_t *yaml_scalar_resolve(const char *text) {
    if (!*text || !strchr("0123456789+-.", *text))
        return strnlen(text, 6) < 6 ? resolve_word(text) : NULL;
    g_autofree char *compact = g_strdup(text);
    char *out = compact;
    for (; *text; text++) {
        if (*text != '_')
            *out++ = *text;
    }
    *out = '\0';
    json_t *integer = resolve_integer(compact);
    return integer ? integer : resolve_real(compact);
}

json_t *yaml_scalar_resolve_as_python(const char *text) {
    static const char INTEGER[] = "^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$";
    static const char REAL[] = "^([-+]?[0-9][0-9_]*\\.|\\.[0-9])[0-9_]*([eE][-+][0-9]+)?$";
    json_auto_t *value = yaml_scalar_resolve(text);
    if (!json_is_number(value))
        return json_is_boolean(value) && !text[1] ? NULL : json_incref(value);
    if (strchr(text, '.'))
        return g_regex_match_simple(REAL, text, 0, 0) ? json_real(json_number_value(value)) : NULL;
    return g_regex_match_simple(INTEGER, text, 0, 0) ? json_incref(value) : NULL;
}
