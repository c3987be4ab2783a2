#include "model/protobuf.h"
#include "support.h"

/* Each field is a tag, a length and its content, in octal. */
// clang-format off
#define SECRET_TYPE "k8s\0" "\012\014" "\012\002" "v1" "\022\006" "Secret"
static const char SECRET[] = SECRET_TYPE "\022\027"
    "\012\011" "\012\001" "a" "\022\000" "\070\000" "\102\000" /* name, and three unset fields */
    "\022\010" "\012\001" "k" "\022\003" "\000\001\377"        /* data */
    "\032\000";                                                /* an unset type */
static const char WITH_UNKNOWN_FIELD[] = SECRET_TYPE "\022\002" "\170\001";
// clang-format on

static void test_secret(void) {
    json_auto_t *object = protobuf_decode(SECRET, sizeof SECRET - 1, NULL);
    assert_json(object, "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {k: AAH/}}");
}

static void test_no_field_is_dropped(void) {
    g_autoptr(GError) error = NULL;
    g_assert_null(protobuf_decode(WITH_UNKNOWN_FIELD, sizeof WITH_UNKNOWN_FIELD - 1, &error));
    g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_UNSUPPORTED_MEDIA_TYPE);
}

static void test_every_truncation_is_refused(void) {
    for (size_t length = 0; length < sizeof SECRET - 1; length++) {
        g_autofree char *bytes = g_memdup2(SECRET, length);
        g_autoptr(GError) error = NULL;
        g_assert_null(protobuf_decode(bytes, length, &error));
        g_assert_error(error, WHERRY_ERROR, WHERRY_ERROR_BAD_REQUEST);
    }
}

static void test_any_changed_byte_gives_an_object_or_an_error(void) {
    for (size_t i = 0; i < (sizeof SECRET - 1) * 256; i++) {
        g_autofree char *bytes = g_memdup2(SECRET, sizeof SECRET - 1);
        bytes[i / 256] = (char)i;
        g_autoptr(GError) error = NULL;
        json_auto_t *object = protobuf_decode(bytes, sizeof SECRET - 1, &error);
        g_assert_true(!object != !error);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/protobuf/secret", test_secret);
    g_test_add_func("/protobuf/no-field-is-dropped", test_no_field_is_dropped);
    g_test_add_func("/protobuf/every-truncation-is-refused", test_every_truncation_is_refused);
    g_test_add_func("/protobuf/any-changed-byte-gives-an-object-or-an-error",
                    test_any_changed_byte_gives_an_object_or_an_error);
    return g_test_run();
}
