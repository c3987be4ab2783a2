#include "base/cron.h"
#include "support.h"

/* A Thursday. */
#define NOW "2026-01-01T10:20:30Z"

static void test_next_times(void) {
    static const char *const CASES[][3] = {
        {"* * * * * *", "2026-01-01T10:20:31Z", "2026-01-01T10:20:32Z"},
        {"30 20 10 * * ?", "2026-01-02T10:20:30Z", "2026-01-03T10:20:30Z"},
        {" 0  */25 * * * * ", "2026-01-01T10:25:00Z", "2026-01-01T10:50:00Z"},
        {"0 10-50/30 * * * *", "2026-01-01T10:40:00Z", "2026-01-01T11:10:00Z"},
        {"50/5 20 10 * * *", "2026-01-01T10:20:50Z", "2026-01-01T10:20:55Z"},
        {"0 0 9,23 ? * Mon-FRI", "2026-01-01T23:00:00Z", "2026-01-02T09:00:00Z"},
        {"0 0 0 * * 6-7", "2026-01-03T00:00:00Z", "2026-01-04T00:00:00Z"},
        {"0 0 0 31 * *", "2026-01-31T00:00:00Z", "2026-03-31T00:00:00Z"},
        {"0 0 0 29 feb *", "2028-02-29T00:00:00Z", "2032-02-29T00:00:00Z"},
        {"0 0 0 3 * mon", "2026-01-03T00:00:00Z", "2026-01-05T00:00:00Z"},
        {"0 0 0 */2 * mon", "2026-01-05T00:00:00Z", "2026-01-19T00:00:00Z"},
        {"59 59 23 31 12 *", "2026-12-31T23:59:59Z", "2027-12-31T23:59:59Z"},
        {"@hourly", "2026-01-01T11:00:00Z", "2026-01-01T12:00:00Z"},
        {"@daily", "2026-01-02T00:00:00Z", "2026-01-03T00:00:00Z"},
        {"@weekly", "2026-01-04T00:00:00Z", "2026-01-11T00:00:00Z"},
        {"@monthly", "2026-02-01T00:00:00Z", "2026-03-01T00:00:00Z"},
        {"@yearly", "2027-01-01T00:00:00Z", "2028-01-01T00:00:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_test_message("%s", CASES[i][0]);
        Cron cron;
        g_assert_true(cron_parse(CASES[i][0], &cron, NULL));
        Micros first = cron_next(&cron, time_parse(NOW) + 1);
        g_assert_cmpint(first, ==, time_parse(CASES[i][1]));
        g_assert_cmpint(cron_next(&cron, first), ==, time_parse(CASES[i][2]));
    }
}

static void test_refusals(void) {
    static const char *const CASES[][2] = {
        {"10 10 * * *", "you probably mean \"0 10 10 * * *\""},
        {"", "has 0 fields"},
        {"0 0 0 * * * 2030", "has 7 fields"},
        {"60 * * * * *", "\"60\" for the second"},
        {"0 0 0 0 * *", "from 1 to 31"},
        {"0 0 5-2 * * *", "\"5-2\" for the hour"},
        {"*/0 * * * * *", "\"*/0\""},
        {"0 1,,2 * * * *", "\"\" for the minute"},
        {"0 *-5 * * * *", "\"*-5\""},
        {"0 -5 * * * *", "\"-5\""},
        {"0 0 0 L * *", "\"L\" for the day"},
        {"0 0 0 * * monday", "\"monday\" for the weekday"},
        {"0 0 0 30 2 *", "never fires"},
        {"@reboot", "use @hourly"},
        {"@every 10ms", "whole seconds"},
        {"TZ=Asia/Tokyo 0 0 * * *", "UTC"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Cron cron;
        g_autoptr(GError) error = NULL;
        g_assert_false(cron_parse(CASES[i][0], &cron, &error));
        assert_contains(error->message, CASES[i][1]);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/cron/next-times", test_next_times);
    g_test_add_func("/cron/refusals", test_refusals);
    return g_test_run();
}
