#include "base/clock.h"
#include "support.h"

static void test_times(void) {
    Micros time = 1706702400 * SECOND + 250;
    json_auto_t *whole = time_json(time);
    json_auto_t *precise = time_json_precise(time);
    g_assert_cmpstr(json_string_value(whole), ==, "2024-01-31T12:00:00Z");
    g_assert_cmpstr(json_string_value(precise), ==, "2024-01-31T12:00:00.000250Z");
    g_assert_cmpint(time_parse("2024-01-31T13:00:00+01:00"), ==, time - 250);
    g_assert_cmpint(time_parse("2024-01-31T12:00:00"), ==, 0);
    g_assert_cmpint(time_parse("yesterday"), ==, 0);
    g_assert_cmpint(time_parse(NULL), ==, 0);
}

static void test_precise_times_read_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        Micros time = g_rand_int(random) * SECOND + g_rand_int_range(random, 0, SECOND);
        json_auto_t *text = time_json_precise(time);
        g_assert_cmpint(time_parse(json_string_value(text)), ==, time);
    }
}

static void test_ages(void) {
    static const struct {
        gint64 seconds;
        const char *text;
    } CASES[] = {{-5, "0s"},       {119, "119s"},  {200, "3m20s"},   {660, "11m"},
                 {12600, "3h30m"}, {36600, "10h"}, {180000, "2d2h"}, {1040000, "12d"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = duration_format(CASES[i].seconds * SECOND);
        g_assert_cmpstr(text, ==, CASES[i].text);
    }
}

static void test_durations(void) {
    static const struct {
        const char *text;
        gint64 milliseconds; /* -1 if it is refused */
    } CASES[] = {{"30", 30000}, {"1.5s", 1500}, {"250ms", 250},  {"1h30m", 5400000},
                 {"0", 0},      {"", -1},       {"-1s", -1},     {"1h30", -1},
                 {"5 s", -1},   {"1e3", -1},    {"9999999d", -1}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Micros duration = -MILLISECOND;
        g_assert_cmpint(duration_parse(CASES[i].text, &duration), ==, CASES[i].milliseconds >= 0);
        g_assert_cmpint(duration, ==, CASES[i].milliseconds * MILLISECOND);
    }
}

static void test_backoff(void) {
    g_assert_cmpint(backoff(SECOND, 60 * SECOND, 0), ==, SECOND);
    g_assert_cmpint(backoff(SECOND, 60 * SECOND, 3), ==, 8 * SECOND);
    g_assert_cmpint(backoff(SECOND, 60 * SECOND, G_MAXINT64), ==, 60 * SECOND);
}

static gboolean note_time(void *fired_at) {
    *(Micros *)fired_at = g_get_real_time();
    return G_SOURCE_REMOVE;
}

static void test_timer_is_never_early(void) {
    Micros due = g_get_real_time() + 5500, fired_at = 0;
    timer_at(due, note_time, &fired_at);
    while (!fired_at)
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpint(fired_at, >=, due);
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/clock/times", test_times);
    g_test_add_func("/clock/precise-times-read-back", test_precise_times_read_back);
    g_test_add_func("/clock/ages", test_ages);
    g_test_add_func("/clock/durations", test_durations);
    g_test_add_func("/clock/backoff", test_backoff);
    g_test_add_func("/clock/timer-is-never-early", test_timer_is_never_early);
    return g_test_run();
}
