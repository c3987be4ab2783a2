#include "base/error.h"
#include "base/json.h"
#include "model/walk.h"

enum { MOST_FINDINGS = 100, LONGEST_FIELD = 500, LONGEST_MESSAGE = 2000 };

void findings_clear(Findings *findings) {
    json_decref(findings->errors);
    json_decref(findings->warnings);
    *findings = (Findings){0};
}

bool findings_are_full(const json_t *list) {
    return json_array_size(list) >= MOST_FINDINGS;
}

/* Findings quote the input, and go to terminals and into HTTP headers. Bytes that are not UTF-8
 * are what a length limit has left of a character. */
static json_t *printable(const char *text, size_t longest) {
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text && out->len < longest) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (!g_unichar_validate(character)) {
            text++;
            continue;
        }
        if (g_unichar_iscntrl(character))
            g_string_append_printf(out, character == '\n' ? "\\n" : "\\x%02x", character);
        else
            g_string_append_unichar(out, character);
        text = g_utf8_next_char(text);
    }
    return json_string(out->str);
}

G_GNUC_PRINTF(3, 0)
static void add(json_t **list, const char *field, const char *format, va_list arguments) {
    if (findings_are_full(*list))
        return;
    if (!*list)
        *list = json_array();
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    json_array_append_new(*list, json_pack("{s:o, s:o}", "field", printable(field, LONGEST_FIELD),
                                           "message", printable(message, LONGEST_MESSAGE)));
}

void findings_refuse(Findings *findings, const char *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(&findings->errors, field, format, arguments);
    va_end(arguments);
    findings->only_unknown_fields = false;
}

void findings_warn(Findings *findings, const char *field, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(&findings->warnings, field, format, arguments);
    va_end(arguments);
}

json_t *findings_to_status(const Findings *findings, const Kind *kind, const char *name) {
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s \"%.300s\" is invalid:", kind->name, name ? name : "");
    const char *separator = json_array_size(findings->errors) > 1 ? "\n* " : " ";
    json_t *causes = json_array();
    EACH_ITEM(finding, findings->errors) {
        const char *field = json_string_at(finding, "field");
        g_string_append_printf(message, "%s%s%s%s", separator, field, *field ? ": " : "",
                               json_string_at(finding, "message"));
        json_t *cause = json_copy(finding);
        json_put(cause, "reason", json_string("FieldValueInvalid"));
        json_array_append_new(causes, cause);
    }
    g_autoptr(GError) error = g_error_new_literal(
        WHERRY_ERROR,
        findings->only_unknown_fields ? WHERRY_ERROR_BAD_REQUEST : WHERRY_ERROR_INVALID,
        message->str);
    json_t *status = error_to_status(error);
    json_put(status, "details",
             json_pack("{s:o*, s:s, s:s, s:o}", "name", json_text(name), "group", kind->group,
                       "kind", kind->name, "causes", causes));
    return status;
}
