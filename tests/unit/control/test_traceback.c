#include "control/diagnosis/traceback.h"
#include "logs.h"
#include "support.h"

static void assert_exception(const char *log, const char *expected) {
    g_auto(Traceback) traceback = traceback_find(log);
    g_assert_cmpstr(traceback.exception, ==, expected);
}

static void assert_shown(const char *log, const char *line) {
    g_auto(Traceback) traceback = traceback_find(log);
    g_autofree char *shown = json_compact(traceback.lines);
    assert_contains(shown, line);
}

static void test_plain_python(void) {
    g_auto(Traceback) traceback =
        traceback_find("step 1\n" RAISED("ValueError: bad shape") "bye\n");
    g_assert_cmpstr(traceback.exception, ==, "ValueError: bad shape");
    assert_json(
        traceback.lines,
        "['  File \"train.py\", line 9, in <module>', '    main()', 'ValueError: bad shape']");
    g_assert_false(traceback.lost_peer);
    assert_exception(RAISED("AssertionError"), "AssertionError");
    assert_exception(RAISED("main.<locals>.Oops: x"), "main.<locals>.Oops: x");
    assert_exception("  File \"a.py\", line 1\n    def (\n        ^\nSyntaxError: invalid syntax",
                     "SyntaxError: invalid syntax");
}

static void test_logs_without_one(void) {
    assert_exception("", NULL);
    assert_exception("ValueError: only printed\n", NULL);
    assert_exception(HEADING FRAME, NULL);
    assert_exception("Fatal Python error: Segmentation fault\n\n"
                     "Current thread 0x7f (most recent call first):\n"
                     "  File \"train.py\", line 3 in <module>\n\nExtension modules: numpy\n",
                     NULL);
}

static void test_the_last_of_a_chain(void) {
    assert_exception(RAISED("KeyError: 'a'") "\nDuring handling of the above exception, another "
                                             "exception occurred:\n\n" RAISED("OSError: b"),
                     "OSError: b");
}

static void test_ignored_exceptions(void) {
    assert_exception(
        RAISED("OSError: real") "Exception ignored in: <function Pool.__del__>\n" RAISED(
            "TypeError: at exit"),
        "OSError: real");
    assert_exception(
        "Exception ignored in: <_io.FileIO name='a'>\nResourceWarning: unclosed file\n" RAISED(
            "OSError: real"),
        "OSError: real");
}

static void test_log_lines_among_the_frames(void) {
    assert_exception(HEADING FRAME "INFO:tensorflow:Waiting for workers\n"
                                   "WARNING: All log messages are written to STDERR\n" FRAME
                                   "OSError: real\n",
                     "OSError: real");
    assert_exception(HEADING FRAME "INFO:absl:Saved\nOSError: real\n", "OSError: real");
}

static void test_colours_and_progress_bars(void) {
    assert_exception(" 10%|#\r 20%|##\r" HEADING "  File \033[35m\"a.py\"\033[0m, line 1\r\n"
                     "\033[1;35mValueError\033[0m: \033[35mbad\033[0m\r\n\033[",
                     "ValueError: bad");
    json_auto_t *lines = last_lines("one\n\n10%\r100%\n\033[31mred\033[0m\n\n", 2);
    assert_json(lines, "['100%', red]");
}

static void test_a_deep_one_keeps_its_last_frames(void) {
    g_autoptr(GString) log = g_string_new(HEADING);
    for (int depth = 1; depth <= 100; depth++)
        g_string_append_printf(log, "  File \"a.py\", line %d, in f\n    f()\n    ^^^\n", depth);
    g_string_append(log, "ValueError: x");
    for (int count = 0; count < 1000; count++)
        g_string_append(log, "\u00E9");
    g_auto(Traceback) traceback = traceback_find(log->str);
    g_assert_cmpuint(json_array_size(traceback.lines), ==, 10);
    assert_json(json_array_get(traceback.lines, 0), "'  File \"a.py\", line 98, in f'");
    g_assert_true(g_str_has_suffix(json_string_value(json_array_get(traceback.lines, 9)), "…"));
}

static void test_torchrun(void) {
    assert_exception(RAISED("ValueError: mine") GLOO_LOST_PEER TORCHRUN_SUMMARY("1", "1"),
                     "ValueError: mine");
    assert_exception(RAISED("ValueError: mine") TORCHRUN_SUMMARY("1", "1")
                         RAISED("subprocess.CalledProcessError: Command 'torchrun' returned 1."),
                     "ValueError: mine");
    g_auto(Traceback) traceback = traceback_find(GLOO_LOST_PEER TORCHRUN_SUMMARY("1", "1"));
    g_assert_true(traceback.lost_peer);
}

static void test_torchrun_with_tee(void) {
    assert_exception("[default1]:[rank1]: " HEADING "[default1]:[rank1]:   File \"a.py\", line 1\n"
                     "[default1]:[rank1]: ValueError: mine\n" TORCHRUN_SUMMARY("1", "1"),
                     "ValueError: mine");
}

static void test_tensorflow_frames_in_a_message(void) {
    static const char LOG[] = GRAPH_ERROR(
        "InvalidArgumentError", "indices[0] = 70 is not in [0, 65)") "Hint: check the vocabulary\n";
    assert_exception(LOG, "tensorflow.python.framework.errors_impl.InvalidArgumentError: "
                          "Graph execution error:");
    assert_shown(LOG, "indices[0] = 70 is not in [0, 65)");
    assert_exception(GRAPH_ERROR("UnknownError", "first") RAISED("OSError: then"), "OSError: then");
}

static void test_tensorflow_autograph(void) {
    assert_shown(RAISED("ValueError: in user code:") "\n"
                                                     "    File \"train.py\", line 5, in step  *\n  "
                                                     "      loss = model(x)\n"
                                                     "    File \"model.py\", line 2, in call  *\n  "
                                                     "      return x @ w\n\n"
                                                     "    ValueError: Dimensions must be equal\n",
                 "Dimensions must be equal");
}

static void test_jax(void) {
    assert_exception(
        RAISED("TypeError: add got incompatible shapes") "--------------------\n"
                                                         "For simplicity, JAX has removed its "
                                                         "internal frames from the traceback.\n",
        "TypeError: add got incompatible shapes");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/traceback/plain-python", test_plain_python);
    g_test_add_func("/traceback/logs-without-one", test_logs_without_one);
    g_test_add_func("/traceback/the-last-of-a-chain", test_the_last_of_a_chain);
    g_test_add_func("/traceback/ignored-exceptions", test_ignored_exceptions);
    g_test_add_func("/traceback/log-lines-among-the-frames", test_log_lines_among_the_frames);
    g_test_add_func("/traceback/colours-and-progress-bars", test_colours_and_progress_bars);
    g_test_add_func("/traceback/a-deep-one-keeps-its-last-frames",
                    test_a_deep_one_keeps_its_last_frames);
    g_test_add_func("/traceback/torchrun", test_torchrun);
    g_test_add_func("/traceback/torchrun-with-tee", test_torchrun_with_tee);
    g_test_add_func("/traceback/tensorflow-frames-in-a-message",
                    test_tensorflow_frames_in_a_message);
    g_test_add_func("/traceback/tensorflow-autograph", test_tensorflow_autograph);
    g_test_add_func("/traceback/jax", test_jax);
    return g_test_run();
}
