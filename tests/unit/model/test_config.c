#include "model/config.h"

#include "base/files.h"
#include "base/home.h"
#include "base/limits.h"
#include "support.h"

/* Loads a home whose config.yaml is `text`, or which has none for NULL. */
static json_t *load(const char *text, GError **error) {
    static char *home;
    if (!home) {
        home = g_dir_make_tmp(NULL, NULL);
        g_setenv("WHERRY_HOME", home, TRUE);
    }
    g_autofree char *path = home_path(HOME_CONFIG, NULL);
    g_assert_true(folder_make(home, NULL) && (!text || g_file_set_contents(path, text, -1, NULL)));
    json_t *config = config_load(error);
    tree_remove(home);
    return config;
}

static void test_absent_or_empty(void) {
    json_auto_t *absent = load(NULL, NULL), *empty = load("# nothing yet\n", NULL);
    assert_json(absent, "{}");
    assert_json(empty, "{}");
}

static void test_limits_are_applied(void) {
    Limits usual = limits;
    json_auto_t *config =
        load("limits: {replicas: 5, logBytes: 1Mi}\nlisten: {http: '[::1]:80'}", NULL);
    assert_json(json_at(config, "listen.http"), "'[::1]:80'");
    g_assert_cmpint(limits.replicas, ==, 5);
    g_assert_cmpint(limits.log_bytes, ==, 1 << 20);
    g_assert_cmpint(limits.object_bytes, ==, usual.object_bytes);
    limits = usual;
}

static void test_every_fault_has_its_line(void) {
    g_autoptr(GError) error = NULL;
    g_assert_null(load("capacity: {memory: 512m}\n"
                       "cgroup: true\n"
                       "listen:\n"
                       "  http: 0.0.0.0:80\n"
                       "  https: somewhere\n"
                       "images:\n"
                       "- folder: here\n"
                       "limits: {replicas: 7, logBytes: 1}\n",
                       &error));
    assert_contains(error->message, "config.yaml:1: capacity.memory: 512m means");
    assert_contains(error->message, "config.yaml:2: cgroup: unknown field; did you mean cgroups?");
    assert_contains(error->message, "config.yaml:4: listen.http: is not a loopback address");
    assert_contains(error->message, "config.yaml:5: listen.https: is \"somewhere\"");
    assert_contains(error->message, "config.yaml:7: images[0].folder: is \"here\"");
    assert_contains(error->message, "config.yaml:7: images[0].match: is missing");
    assert_contains(error->message, "config.yaml:8: limits.logBytes: is under");
    g_assert_cmpint(limits.replicas, ==, 10000);
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/config/absent-or-empty", test_absent_or_empty);
    g_test_add_func("/config/limits-are-applied", test_limits_are_applied);
    g_test_add_func("/config/every-fault-has-its-line", test_every_fault_has_its_line);
    return g_test_run();
}
