#include "control/pipeline/recurring/macros.h"
#include "control/pipeline/recurring/plan.h"
#include "model/object.h"
#include "support.h"

#define CREATED "2026-03-04T05:00:00Z"

static Micros at(int seconds) {
    return time_parse(CREATED) + seconds * SECOND;
}

static json_t *recurring_new(const char *spec) {
    return yamlf("{metadata: {name: r, namespace: ns, uid: abcdef, generation: 1, "
                 "creationTimestamp: '" CREATED "', labels: {team: a}, "
                 "annotations: {wherry.dev/folder: /f, other: x}}, spec: {package: p, %s}}",
                 spec);
}

/* Takes `value`. */
static void edit(json_t *recurring, const char *path, json_t *value) {
    json_put(recurring, path, value);
    json_put(recurring, "metadata.generation",
             json_integer(json_integer_or(recurring, "metadata.generation", 0) + 1));
}

/* Plans until nothing changes, and checks the times of the runs, in seconds since CREATED. */
static void expect_runs(json_t *recurring, int now, const char *expected) {
    json_auto_t *times = json_array();
    for (bool has_changed = true; has_changed;) {
        g_auto(RecurringPlan) plan = recurring_plan(recurring, NULL, at(now), "u");
        if (plan.run)
            json_array_append_new(
                times, json_integer((time_at(plan.run, "spec.scheduledAt") - at(0)) / SECOND));
        if ((has_changed = plan.status != NULL))
            json_put(recurring, "status", json_incref(plan.status));
        else
            g_assert_cmpint(plan.wake, ==, time_at(recurring, "status.nextTime"));
    }
    assert_json(times, expected);
}

static void test_missed_times_are_caught_up(void) {
    json_auto_t *recurring = recurring_new("intervalSeconds: 10");
    expect_runs(recurring, 9, "[]");
    expect_runs(recurring, 10, "[10]");
    expect_runs(recurring, 45, "[20, 30, 40]");
    expect_runs(recurring, 25, "[]");
    assert_json(json_at(recurring, "status.runs"), "4");
}

static void test_without_catchup_only_the_last_runs(void) {
    json_auto_t *recurring = recurring_new("cron: '*/20 * * * * *', noCatchup: true");
    expect_runs(recurring, 1, "[]");
    expect_runs(recurring, 100000019, "[100000000]");
    expect_runs(recurring, 100000060, "[100000060]");
}

static void test_suspended_time_is_not_made_up_for(void) {
    json_auto_t *recurring = recurring_new("intervalSeconds: 2");
    expect_runs(recurring, 2, "[2]");
    edit(recurring, "spec.suspend", json_true());
    expect_runs(recurring, 8, "[]");
    assert_json(json_at(recurring, "status.state"), "Suspended");
    edit(recurring, "spec.suspend", NULL);
    expect_runs(recurring, 13, "[]");
    expect_runs(recurring, 14, "[14]");

    /* The server saw neither change. */
    edit(recurring, "spec.suspend", json_true());
    edit(recurring, "spec.suspend", NULL);
    expect_runs(recurring, 99, "[]");
    expect_runs(recurring, 100, "[100]");
}

static void test_start_and_end(void) {
    json_auto_t *recurring = recurring_new(
        "cron: '0 * * * * *', startTime: '2026-03-04T04:59:00Z', endTime: '2026-03-04T05:01:00Z'");
    expect_runs(recurring, 0, "[-60, 0]");
    expect_runs(recurring, 999, "[60]");
    assert_json(json_at(recurring, "status.state"), "Ended");

    json_auto_t *later = recurring_new("cron: '@every 7s', startTime: '2026-03-04T05:01:00Z'");
    expect_runs(later, 70, "[67]");
}

static void test_a_run_waits_for_room(void) {
    json_auto_t *recurring = recurring_new("intervalSeconds: 1, maxConcurrency: 2");
    expect_runs(recurring, 0, "[]");
    json_auto_t *two = yaml("[a, b]");
    g_auto(RecurringPlan) full = recurring_plan(recurring, two, at(5), "u");
    g_assert_null(full.run);
    g_assert_cmpint(full.wake, ==, 0);
    assert_json(json_at(full.status, "state"), "Waiting");
    json_auto_t *one = yaml("[b]");
    g_auto(RecurringPlan) roomy = recurring_plan(recurring, one, at(5), "u");
    assert_json(json_at(roomy.status, "recentRuns"), "[b, r-20260304-050001-abcd]");
}

static void test_a_run_is_the_same_until_it_is_counted(void) {
    json_auto_t *recurring = recurring_new("intervalSeconds: 5, parameters: {a: 'n[[Index]]'}");
    expect_runs(recurring, 0, "[]");
    g_auto(RecurringPlan) plan = recurring_plan(recurring, NULL, at(5), "u");
    assert_json(plan.run,
                "{apiVersion: wherry.dev/v1, kind: Run, metadata: {name: r-20260304-050005-abcd, "
                "namespace: ns, labels: {team: a, wherry.dev/recurring-run: abcdef}, "
                "annotations: {wherry.dev/folder: /f}, finalizers: [wherry.dev/schedule]}, "
                "spec: {package: p, parameters: {a: n1}, scheduledAt: '2026-03-04T05:00:05Z'}}");
    json_put(recurring, "status", recurring_status_after_failure(recurring, "no room"));
    assert_contains(json_string_at(recurring, "status.message"), "no room");
    g_assert_null(recurring_status_after_failure(recurring, "still no room"));

    g_auto(RecurringPlan) again = recurring_plan(recurring, NULL, at(60), "u");
    g_assert_true(json_equal(again.run, plan.run));
    g_assert_true(recurring_has_yet_to_count(recurring, plan.run));
    json_put(recurring, "status", json_incref(again.status));
    assert_json(json_at(recurring, "status.message"), NULL);
    g_assert_false(recurring_has_yet_to_count(recurring, plan.run));
    g_assert_false(recurring_has_yet_to_count(NULL, plan.run));
}

/* A cluster stores what Wherry's admission never saw. */
static void test_a_bad_trigger_shows_in_the_status(void) {
    static const char *const SPECS[] = {"cron: '1 1 * * *'", "intervalSeconds: 0", "cron: 5", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(SPECS); i++) {
        json_auto_t *recurring = recurring_new(SPECS[i]);
        expect_runs(recurring, 9999, "[]");
        assert_json(json_at(recurring, "status.state"), "Invalid");
    }
}

static void test_macros(void) {
    json_auto_t *given =
        yaml("{a: '[[Index]] [[RunUUID]] [[ScheduledTime]] [[CurrentTime]]', i: 3,"
             " b: ['[[[Index]]]', '[[Other]] [[]] [[1, 2]] [[Index', {c: "
             "'[[CurrentTime.15:04:05.000]]'}],"
             " d: '[[ScheduledTime.Mon Jan _2 3:4:5PM 06 January 002 100% 2006-01-02TZ07:00]]'}");
    json_auto_t *expanded = macros_expand(given, &(Macros){7, "u", at(0), at(61)});
    assert_json(expanded, "{a: 7 u 20260304050000 20260304050101, i: 3,"
                          " b: ['[7]', '[[Other]] [[]] [[1, 2]] [[Index', {c: '05:01:01.000'}],"
                          " d: 'Wed Mar  4 5:0:0AM 26 March 063 300% 2026-03-04TZ'}");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/recurring/missed-times-are-caught-up", test_missed_times_are_caught_up);
    g_test_add_func("/recurring/without-catchup", test_without_catchup_only_the_last_runs);
    g_test_add_func("/recurring/suspended-time", test_suspended_time_is_not_made_up_for);
    g_test_add_func("/recurring/start-and-end", test_start_and_end);
    g_test_add_func("/recurring/waits-for-room", test_a_run_waits_for_room);
    g_test_add_func("/recurring/same-until-counted", test_a_run_is_the_same_until_it_is_counted);
    g_test_add_func("/recurring/bad-trigger", test_a_bad_trigger_shows_in_the_status);
    g_test_add_func("/recurring/macros", test_macros);
    return g_test_run();
}
