#include "model/table.h"
#include "support.h"

#define METADATA "metadata: {name: a, creationTimestamp: '1970-01-01T00:01:00Z'}"

static json_t *table_of(KindId kind, const char *fields, TableRowObject with) {
    json_auto_t *objects = yamlf("[{" METADATA ", %s}]", fields);
    return table_build(kind_get(kind), objects, with, 90 * SECOND);
}

static json_t *first_row(const json_t *table) {
    return json_array_get(json_at(table, "rows"), 0);
}

static void test_every_kind_fills_its_columns(void) {
    for (KindId kind = 0; kind < KIND_COUNT; kind++) {
        json_auto_t *table = table_of(kind, "", TABLE_WITH_METADATA);
        g_assert_cmpuint(json_array_size(json_at(first_row(table), "cells")), ==,
                         json_array_size(json_at(table, "columnDefinitions")));
        assert_json(json_at(first_row(table), "object.metadata.name"), "a");
    }
}

static void test_job(void) {
    json_auto_t *table =
        table_of(KIND_TF_JOB, "status: {progress: {state: Running, active: 1, replicas: 2}}",
                 TABLE_WITH_NOTHING);
    assert_json(first_row(table), "cells: [a, Running, 30s, 1, 2, 0]");
}

static void test_pod_status(void) {
    static const char *const CASES[][2] = {
        {"", "Pending"},
        {"phase: Succeeded", "Completed"},
        {"phase: Pending, initContainerStatuses: [{name: i, state: {running: {}}}]", "Init:0/1"},
        {"phase: Failed, initContainerStatuses: [{name: i, state: {terminated: {exitCode: 1}}}]",
         "Init:Error"},
        {"phase: Failed, containerStatuses: [{name: c, state: {terminated: {reason: OOMKilled}}}]",
         "OOMKilled"},
        {"phase: Running, containerStatuses: [{name: c, state: {waiting: {reason: "
         "CrashLoopBackOff}}}]",
         "CrashLoopBackOff"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *fields = g_strdup_printf(
            "spec: {initContainers: [{name: i}], containers: [{name: c}]}, status: {%s}",
            CASES[i][0]);
        json_auto_t *table = table_of(KIND_POD, fields, TABLE_WITH_NOTHING);
        assert_json(json_array_get(json_at(first_row(table), "cells"), 2), CASES[i][1]);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/table/every-kind-fills-its-columns", test_every_kind_fills_its_columns);
    g_test_add_func("/table/job", test_job);
    g_test_add_func("/table/pod-status", test_pod_status);
    return g_test_run();
}
