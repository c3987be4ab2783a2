#include "admission.h"

#include "model/patch.h"

static void append_findings(GString *text, const char *level, const json_t *list) {
    EACH_ITEM(finding, list) {
        g_string_append_printf(text, "%s %s: %s\n", level, json_string_at(finding, "field"),
                               json_string_at(finding, "message"));
    }
}

char *findings_text(const Findings *findings) {
    GString *text = g_string_new(NULL);
    append_findings(text, "error", findings->errors);
    append_findings(text, "warning", findings->warnings);
    return g_string_free(text, FALSE);
}

char *admission_text(json_t *object, const json_t *old) {
    const Kind *kind = kind_of(object, NULL);
    g_assert_nonnull(kind);
    g_auto(Findings) findings = {0};
    bool accepted = admit(kind, object, old, UNKNOWN_FIELDS_REFUSE, &findings);
    g_assert_cmpint(accepted, ==, json_array_size(findings.errors) == 0);
    if (accepted)
        admit_warn_local(kind, object, &findings);
    return findings_text(&findings);
}

void check_admission(json_t *object, const json_t *old, const char *expected, const char *place) {
    json_auto_t *owned = object;
    g_autofree char *text = admission_text(owned, old);
    if (expected)
        check_contains(text, expected, place);
    else if (*text)
        g_error("%s: unexpected findings:\n%s", place, text);
}

json_t *changed(const json_t *object, const char *patch) {
    json_auto_t *value = yaml(patch);
    return patch_apply(NULL, PATCH_MERGE, object, value, NULL);
}

json_t *admitted(json_t *object) {
    g_autofree char *text = admission_text(object, NULL);
    if (g_str_has_prefix(text, "error"))
        g_error("refused:\n%s", text);
    return object;
}
