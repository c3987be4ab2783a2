/* A task's condition: one comparison, taken apart before any value is put into it. */
#include "control/pipeline/argo/parts.h"

enum { LEFT = 1, SIGN, RIGHT, PARTS };

/* kfp does not escape the quotes within a constant. */
#define QUOTED "(?s)^\\s*\"(.*?)\" (==|!=) \"(.*)\"\\s*$"
#define OPERAND "(\"[^\"]*\"|'[^']*'|(?:\\{\\{[^{}]*\\}\\}|[^\\s\"'<>=!&|(){}])++)"
#define BARE "^\\s*" OPERAND "\\s*(==|!=|<=|>=|<|>)\\s*" OPERAND "\\s*$"

static GStrv take_apart(const char *pattern, const char *when) {
    g_auto(GStrv) parts = g_regex_split_simple(pattern, when, 0, 0);
    return g_strv_length(parts) >= PARTS ? g_steal_pointer(&parts) : NULL;
}

static bool remove_quotes(char *operand) {
    if (*operand != '"' && *operand != '\'')
        return false;
    size_t length = strlen(operand) - 2;
    memmove(operand, operand + 1, length);
    operand[length] = '\0';
    return true;
}

static bool read_number(const char *text, double *number) {
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end > text && !end[strspn(end, " \t\r\n")];
}

static bool compare(const char *left, const char *sign, const char *right, bool as_text,
                    bool *holds, GError **error) {
    double a = 0, b = 0;
    bool is_number = read_number(left, &a);
    bool are_numbers = is_number && read_number(right, &b);
    if (*sign == '=' || *sign == '!') {
        *holds = (are_numbers && !as_text ? a == b : text_is(left, right)) == (*sign == '=');
        return true;
    }
    *holds = (*sign == '<' ? a < b : a > b) || (sign[1] == '=' && a == b);
    json_auto_t *culprit = json_textf("%.60s", is_number ? right : left);
    return are_numbers ||
           refuse(error,
                  "has a condition with %s, but \"%s\" is not a number; compare text with ==", sign,
                  json_string_value(culprit));
}

bool when_holds(View *view, const char *when, bool *holds, GError **error) {
    bool is_compound = strstr(when, "\" && ") || strstr(when, "\" || ");
    g_auto(GStrv) quoted = is_compound ? NULL : take_apart(QUOTED, when);
    g_auto(GStrv) bare = quoted ? NULL : take_apart(BARE, when);
    char **parts = quoted ? quoted : bare;
    if (!parts)
        return refuse(error,
                      "has the condition `%s`, which is not supported; write one comparison, and "
                      "nest conditions to combine them",
                      when);
    bool is_left_text = quoted || remove_quotes(parts[LEFT]);
    bool is_right_text = quoted || remove_quotes(parts[RIGHT]);
    g_autofree char *left = expand_text(view, parts[LEFT], error);
    g_autofree char *right = left ? expand_text(view, parts[RIGHT], error) : NULL;
    return right && compare(left, parts[SIGN], right, is_left_text || is_right_text, holds, error);
}
