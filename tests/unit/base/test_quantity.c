#include "base/quantity.h"
#include "support.h"

static void test_parse(void) {
    static const struct {
        const char *text;
        gint64 milli;
    } CASES[] = {{"0", 0},
                 {"2", 2000},
                 {"+2", 2000},
                 {"0.5", 500},
                 {".5", 500},
                 {"500m", 500},
                 {"1n", 1},
                 {"1.0001", 1001},
                 {"1k", 1000000},
                 {"1Ki", 1024000},
                 {"1.5Ki", 1536000},
                 {"1e3", 1000000},
                 {"1E3", 1000000},
                 {"5e-1", 500},
                 {"1G", 1000000000000},
                 {"1Gi", 1073741824000}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        gint64 milli = -1;
        g_assert_true(quantity_parse(CASES[i].text, &milli));
        g_assert_cmpint(milli, ==, CASES[i].milli);
    }
}

static void test_refusals(void) {
    static const char *const CASES[] = {"",    "lots", "-1",    "4GB", "4 Gi",
                                        "4gi", "1K",   "Gi",    ".",   "1.2.3",
                                        "0,5", "1e",   "1e999", "9Ei", "99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        gint64 milli = 7;
        g_assert_false(quantity_parse(CASES[i], &milli));
        g_assert_cmpint(milli, ==, 7);
    }
}

static void test_json(void) {
    json_auto_t *values = yaml("{tenth: 0.1, billion: 1e9, half: 512m, flag: true}");
    gint64 milli;
    g_assert_true(quantity_from_json(json_at(values, "tenth"), &milli));
    g_assert_cmpint(milli, ==, 100);
    g_assert_cmpint(quantity_units(json_at(values, "billion")), ==, 1000000000);
    g_assert_cmpint(quantity_units(json_at(values, "half")), ==, 1);
    g_assert_false(quantity_from_json(json_at(values, "flag"), &milli));
    g_assert_cmpint(quantity_units(NULL), ==, 0);
}

static void test_formats_read_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        gint64 amount = (gint64)g_rand_int_range(random, 0, 5000)
                        << g_rand_int_range(random, 0, 40);
        g_autofree char *as_milli = quantity_format_milli(amount);
        g_autofree char *as_bytes = quantity_format_bytes(amount);
        gint64 milli;
        g_assert_true(quantity_parse(as_milli, &milli));
        g_assert_cmpint(milli, ==, amount);
        g_assert_true(quantity_parse(as_bytes, &milli));
        g_assert_cmpint(milli, ==, amount * 1000);
    }
}

static void test_describe(void) {
    static const struct {
        gint64 bytes;
        const char *text;
    } CASES[] = {{0, "0 B"}, {1023, "1023 B"}, {1536, "1.5 KiB"}, {100 << 20, "100 MiB"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = bytes_describe(CASES[i].bytes);
        g_assert_cmpstr(text, ==, CASES[i].text);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/quantity/parse", test_parse);
    g_test_add_func("/quantity/refusals", test_refusals);
    g_test_add_func("/quantity/json", test_json);
    g_test_add_func("/quantity/formats-read-back", test_formats_read_back);
    g_test_add_func("/quantity/describe", test_describe);
    return g_test_run();
}
