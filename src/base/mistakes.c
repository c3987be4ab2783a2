#include "base/mistakes.h"

#include <string.h>

static const char TAB[] = "a tab is used for indentation, which YAML forbids; indent with spaces";
static const char CURLY_QUOTES[] =
    "curly quotes stand where straight ones belong, as after a paste from a word processor; "
    "retype them as \" or '";
static const char NON_BREAKING_SPACE[] =
    "a non-breaking space stands where a plain space belongs, as after a paste from a web page; "
    "replace each with a plain space";
static const char OTHER_SPACE[] =
    "an invisible or wide Unicode space stands where a plain space belongs; retype the line";
static const char LONG_DASH[] = "a long dash starts a list item; retype it as -";
static const char TEMPLATE[] =
    "an unfilled {{ template }} is left here; render the file with the tool that it was written "
    "for, such as Helm or Jinja, or write the value in";
static const char FENCE[] = "a Markdown code fence was pasted with the text; delete the ``` lines";
static const char SHELL_COMMAND[] =
    "a shell command was pasted with the text; delete this line and its closing EOF";
static const char WEB_PAGE[] = "this is a web page; download the raw file instead";
static const char ONE_LINE[] =
    "the text has lost its line breaks, as in a paste; copy it again from the raw file";
static const char SLASH_COMMENT[] =
    "JSON has no comments, and YAML's start with #; delete the one that starts with // or /*";

static bool is_curly_quote(gunichar character) {
    return character >= 0x2018 && character <= 0x201F;
}

static const char *space_mistake(gunichar character) {
    if (character == 0xA0 || character == 0x2007 || character == 0x202F)
        return NON_BREAKING_SPACE;
    bool is_invisible = character == 0x200B || character == 0x2060 || character == 0xFEFF;
    return character > 0x7F && (is_invisible || g_unichar_isspace(character)) ? OTHER_SPACE : NULL;
}

static bool starts_with_long_dash(const char *text) {
    return g_str_has_prefix(text, "\u2013 ") || g_str_has_prefix(text, "\u2014 ");
}

const char *plain_scalar_mistake(const char *text, bool is_key) {
    if (g_str_is_ascii(text))
        return NULL;
    int quotes = 0;
    gunichar last = 0;
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        /* Between the words of a value, any space is the author's business. */
        bool separates = is_key || next == text || !*g_utf8_next_char(next) || last == ':' ||
                         *g_utf8_next_char(next) == '#' || (last == '-' && next == text + 1);
        if (separates && space_mistake(character))
            return space_mistake(character);
        quotes += is_curly_quote(character);
        last = character;
    }
    if (is_curly_quote(g_utf8_get_char(text)) && (quotes == 1 || is_curly_quote(last)))
        return CURLY_QUOTES;
    return is_key && starts_with_long_dash(text) ? LONG_DASH : NULL;
}

static bool line_has(const char *line, const char *text) {
    return memmem(line, strcspn(line, "\n"), text, strlen(text)) != NULL;
}

static bool starts_comment(const char *text) {
    return g_str_has_prefix(text, "//") || g_str_has_prefix(text, "/* ");
}

static const char *line_mistake(const char *line) {
    const char *content = line + strspn(line, " -");
    if (*content == '\t')
        return TAB;
    if (g_str_has_prefix(content, "```"))
        return FENCE;
    if (starts_with_long_dash(content))
        return LONG_DASH;
    if (content == line &&
        (line_has(line, "<<EOF") || line_has(line, "<< EOF") || line_has(line, "<<'EOF'")))
        return SHELL_COMMAND;
    if (g_str_has_prefix(content, "apiVersion: ") && line_has(content, " kind: "))
        return ONE_LINE;
    char last = ' ';
    for (const char *next = line; *next && *next != '\n'; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        bool starts_token = strchr(":-[{,", last) || next == content || next == line;
        bool starts_word = next == line || next[-1] == ' ';
        if (starts_word && character == '#')
            break;
        if (starts_word && starts_comment(next))
            return SLASH_COMMENT;
        if (starts_token && (character == '"' || character == '\'')) {
            const char *end = next + 1 + strcspn(next + 1, character == '"' ? "\"\n" : "'\n");
            if (*end != *next)
                return is_curly_quote(g_utf8_get_char(g_utf8_prev_char(end))) ? CURLY_QUOTES : NULL;
            next = end;
        } else if (g_str_has_prefix(next, "{{") || g_str_has_prefix(next, "{%")) {
            return TEMPLATE;
        } else if (starts_token && is_curly_quote(character)) {
            return CURLY_QUOTES;
        } else if ((starts_token || strchr("\"']}", last)) && space_mistake(character)) {
            return space_mistake(character);
        }
        last = *next == ' ' ? last : *next;
    }
    return NULL;
}

bool check_line(const Source *source, int line, GError **error) {
    const char *mistake = line_mistake(source_line_start(source, line));
    return !mistake || source_refuse(source, line, error, "%s", mistake);
}

const char *start_mistake(const char *text) {
    bool is_page = g_ascii_strncasecmp(text, "<!doctype html", 14) == 0 ||
                   g_ascii_strncasecmp(text, "<html", 5) == 0;
    return is_page ? WEB_PAGE : starts_comment(text) ? SLASH_COMMENT : NULL;
}

/* The length of KEY in a line that is just "KEY:", or else 0. */
static int bare_key_length(const char *content) {
    size_t length = strcspn(content, ":\n #");
    const char *rest = content + length;
    if (*rest != ':')
        return 0;
    rest += 1 + strspn(rest + 1, " ");
    return *rest == '\n' || *rest == '#' ? (int)length : 0;
}

static bool is_top_level_key(const char *content) {
    static const char *const KEYS[] = {"apiVersion:", "kind:", "metadata:", "spec:", "status:"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        if (g_str_has_prefix(content, KEYS[i]))
            return true;
    }
    return false;
}

/* A paste drops the spaces that start each line, or squeezes them into one. */
bool check_indentation(const Source *source, int line, GError **error) {
    const char *previous = "", *parent = NULL;
    size_t previous_indent = 0;
    int orphan_line = 0;
    bool is_flat = true;
    int number = 1;
    for (const char *start = source->text; *start; number++) {
        size_t indent = strspn(start, " ");
        const char *content = start + indent;
        bool separates = g_str_has_prefix(start, "---");
        if (separates && number > line)
            break;
        if (separates) {
            previous = "";
            parent = NULL;
            is_flat = true;
        } else if (!strchr("#\n", *content)) {
            is_flat = is_flat && indent <= 1;
            if (!parent && indent == previous_indent && g_ascii_isalpha(*content) &&
                bare_key_length(previous) && !is_top_level_key(content)) {
                parent = previous;
                orphan_line = number;
            }
            previous = content;
            previous_indent = indent;
        }
        start = strchrnul(content, '\n');
        start += *start != '\0';
    }
    return !is_flat || !parent ||
           source_refuse(source, orphan_line, error,
                         "the text has lost its indentation, as in a paste: this line belongs "
                         "under `%.*s:`; copy it again from the raw file, or indent each field "
                         "under its parent",
                         MIN(bare_key_length(parent), 80), parent);
}

bool check_encoding(const Source *source, int line, const char *text, GError **error) {
    return !source->had_invalid_bytes || !strstr(text, "\uFFFD") ||
           source_refuse(source, line, error,
                         "the text is in an older encoding, such as Windows-1252; save the file "
                         "as UTF-8");
}
