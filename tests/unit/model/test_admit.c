/* What admission does for every kind. */
#include "admission.h"
#include "model/object.h"

static json_t *config_map(const char *rest) {
    return yamlf("{apiVersion: v1, kind: ConfigMap, %s}", rest);
}

static void test_metadata(void) {
    static const char *const CASES[][2] = {
        {"{name: a.b}", NULL},
        {"{generateName: a-}", NULL},
        {"{}", "error metadata.name: is missing"},
        {"{name: 5}", "error metadata.name: is 5, not text"},
        {"{name: A}", "error metadata.name: \"A\" is not a legal name"},
        {"{name: ../a}", "not a legal name"},
        {"{name: a, namespace: a/b}", "error metadata.namespace:"},
        {"{name: 'a-{{ b }}'}", "unfilled {{ template }}"},
        {"{name: a, labels: {a: b c}}", "error metadata.labels.a: \"b c\" is not a legal label"},
        {"{name: a, labels: {a/b/c: d}}", "not a legal key"},
        {"{name: a, labels: {a: no}}", "is false, not text"},
        {"{name: a, annotations: {wherry.dev/restart: all}}", "use group or group-if-lost"},
        {"{name: a, annotations: {wherry.dev/output: ../a}}", "error metadata.annotations."},
        {"{name: a, annotations: {wherry.dev/sucess: a}}", "did you mean wherry.dev/success?"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_admission(yamlf("{apiVersion: v1, kind: ConfigMap, metadata: %s}", CASES[i][0]),
                         NULL, CASES[i][1]);
}

static void test_quoted_input_is_printable(void) {
    assert_admission(config_map("metadata: {name: a}, \"b\\r\\n\\e\": 1"), NULL,
                     "error b\\x0d\\n\\x1b: unknown field");
    g_autofree char *start = g_strnfill(79, 'a');
    assert_admission(yamlf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s\u00E9}}", start),
                     NULL, "aa\" is not a legal name");
}

static void test_unknown_fields(void) {
    static const char *const EXPECTED[] = {
        [UNKNOWN_FIELDS_REFUSE] = "error dtaa: unknown field; did you mean data?\n",
        [UNKNOWN_FIELDS_WARN] =
            "warning dtaa: unknown field, which is ignored; did you mean data?\n",
        [UNKNOWN_FIELDS_IGNORE] = ""};
    for (UnknownFields mode = 0; mode < G_N_ELEMENTS(EXPECTED); mode++) {
        json_auto_t *object = config_map("metadata: {name: a, labels: null}, dtaa: {}");
        g_auto(Findings) findings = {0};
        admit(kind_get(KIND_CONFIG_MAP), object, NULL, mode, &findings);
        g_autofree char *text = findings_text(&findings);
        g_assert_cmpstr(text, ==, EXPECTED[mode]);
        assert_json(object, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    }
}

static json_t *refusal_of(const char *fields) {
    json_auto_t *object = config_map(fields);
    g_auto(Findings) findings = {0};
    g_assert_false(
        admit(kind_get(KIND_CONFIG_MAP), object, NULL, UNKNOWN_FIELDS_REFUSE, &findings));
    return findings_to_status(&findings, kind_get(KIND_CONFIG_MAP), object_name(object));
}

static void test_status(void) {
    json_auto_t *unknown = refusal_of("metadata: {name: a}, extra: 1");
    assert_json(json_at(unknown, "code"), "400");
    json_auto_t *invalid = refusal_of("metadata: {name: A}, extra: 1, data: {a: 1}");
    assert_json(json_at(invalid, "code"), "422");
    g_assert_cmpuint(json_array_size(json_at(invalid, "details.causes")), ==, 3);
    assert_contains(json_string_at(invalid, "message"), "\n* data.a: is 1, not text");
}

static void test_findings_are_capped(void) {
    json_auto_t *object = config_map("metadata: {name: a}");
    for (int i = 0; i < 1000; i++) {
        g_autofree char *key = g_strdup_printf("data.key%d", i);
        json_put(object, key, json_integer(i));
    }
    g_auto(Findings) findings = {0};
    g_assert_false(
        admit(kind_get(KIND_CONFIG_MAP), object, NULL, UNKNOWN_FIELDS_REFUSE, &findings));
    g_assert_cmpuint(json_array_size(findings.errors), ==, 100);
}

static void test_size_limit(void) {
    json_t *object = config_map("metadata: {name: a}");
    g_autofree char *large = g_strnfill(3 << 20, 'a');
    json_put(object, "data.a", json_string(large));
    assert_admission(object, NULL, "over 3 MiB");
}

static void test_secrets(void) {
    json_auto_t *secret = admitted(
        yaml("{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k.txt: hi}}"));
    assert_json(
        secret,
        "{apiVersion: v1, kind: Secret, metadata: {name: a}, type: Opaque, data: {k.txt: aGk=}}");
    json_auto_t *raw = changed(secret, "data: {k: pass-word}");
    g_autofree char *text = admission_text(raw, NULL);
    assert_contains(text, "error data.k: is not base64");
    g_assert_null(strstr(text, "pass-word"));
    assert_admission(changed(secret, "data: {../k: aGk=}"), NULL, "not a legal key");
}

static void test_immutable_data(void) {
    json_auto_t *old = admitted(config_map("metadata: {name: a}, immutable: true, data: {a: b}"));
    assert_admission(changed(old, "metadata: {labels: {a: b}}"), old, NULL);
    assert_admission(changed(old, "data: {a: c}"), old, "error data: cannot be changed");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/admit/metadata", test_metadata);
    g_test_add_func("/admit/quoted-input-is-printable", test_quoted_input_is_printable);
    g_test_add_func("/admit/unknown-fields", test_unknown_fields);
    g_test_add_func("/admit/status", test_status);
    g_test_add_func("/admit/findings-are-capped", test_findings_are_capped);
    g_test_add_func("/admit/size-limit", test_size_limit);
    g_test_add_func("/admit/secrets", test_secrets);
    g_test_add_func("/admit/immutable-data", test_immutable_data);
    return g_test_run();
}
