#include <signal.h>

#include "control/diagnosis/failure.h"
#include "logs.h"
#include "support.h"

static Failure read_exit(int code, const char *log, bool has_peers) {
    json_auto_t *ending = json_pack("{s:i}", "exitCode", code);
    return failure_read(ending, log, has_peers);
}

static void test_causes_in_logs(void) {
    static const struct {
        int code;
        Cause cause;
        const char *detail;
        const char *log;
    } CASES[] = {
        {3, CAUSE_EXIT, NULL, ""},
        {3, CAUSE_EXIT, NULL, RAISED("OSError: handled")},
        {1, CAUSE_EXCEPTION, "ValueError: x", RAISED("ValueError: x")},
        {1, CAUSE_EXCEPTION, "ValueError: \xff", RAISED("ValueError: \xff")},
        {1, CAUSE_EXCEPTION, "ValueError: x", "Connection reset by peer\n" RAISED("ValueError: x")},
        {1, CAUSE_MISSING_MODULE, "a.b", RAISED("ModuleNotFoundError: No module named 'a.b'")},
        {1, CAUSE_MISSING_MODULE, "trainer", "/usr/bin/python3.11: No module named trainer\n"},
        {1, CAUSE_MISSING_MODULE, "a",
         RAISED("ModuleNotFoundError: No module named 'a'") TORCHRUN_SUMMARY("1", "1")},
        {1, CAUSE_TENSORFLOW_1, "Session",
         RAISED("AttributeError: module 'tensorflow' has no attribute 'Session'")},
        {1, CAUSE_TENSORFLOW_1, "tensorflow.contrib",
         RAISED("ModuleNotFoundError: No module named 'tensorflow.contrib'")},
        {127, CAUSE_MISSING_COMMAND, "pyton", "sh: 1: pyton: not found\n"},
        {127, CAUSE_MISSING_COMMAND, "pyton", "bash: line 1: pyton: command not found\n"},
        {2, CAUSE_MISSING_FILE, "/a/b.py",
         "python: can't open file '/a/b.py': [Errno 2] No such\n"},
        {1, CAUSE_MISSING_FILE, "b.py",
         "python: can't open file 'b.py': [Errno 2] No such\n" TORCHRUN_SUMMARY("2", "2")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_test_message("case %zu", i);
        g_auto(Failure) failure = read_exit(CASES[i].code, CASES[i].log, true);
        g_assert_cmpint(failure.cause, ==, CASES[i].cause);
        g_assert_cmpstr(failure.detail, ==, CASES[i].detail);
    }
}

static void test_signals(void) {
    static const struct {
        int code;
        int signal;
        Cause cause;
        const char *log;
    } CASES[] = {
        {137, SIGKILL, CAUSE_KILLED, GLOO_LOST_PEER},
        {139, SIGSEGV, CAUSE_CRASH, RAISED("OSError: handled")},
        {255, 0, CAUSE_EXIT, ""},
        {1, SIGKILL, CAUSE_KILLED, GLOO_LOST_PEER TORCHRUN_SUMMARY("1", "-9")},
        {1, SIGSEGV, CAUSE_CRASH, TORCHRUN_SUMMARY("-15", "-11")},
        {1, SIGSEGV, CAUSE_CRASH, GLOO_LOST_PEER TORCHRUN_SUMMARY("1", "-11")},
        {1, 0, CAUSE_EXCEPTION, RAISED("ValueError: x") TORCHRUN_SUMMARY("-15", "1")},
        {1, SIGTERM, CAUSE_KILLED,
         RAISED("torch.distributed.elastic.multiprocessing.api.SignalException: Process 7 got "
                "signal: 15")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_test_message("case %zu", i);
        g_auto(Failure) failure = read_exit(CASES[i].code, CASES[i].log, true);
        g_assert_cmpint(failure.signal, ==, CASES[i].signal);
        g_assert_cmpint(failure.cause, ==, CASES[i].cause);
    }
}

static void test_only_a_replica_with_peers_can_lose_one(void) {
    static const struct {
        int code;
        const char *log;
    } CASES[] = {
        {1, GLOO_LOST_PEER},
        {1, GLOO_LOST_PEER TORCHRUN_SUMMARY("-15", "1")},
        {134, GLOO_LOST_PEER "terminate called without an active exception\n"},
        {1, "terminate called after throwing an instance of 'gloo::IoException'\n"
            "  what():  Connection reset by peer\n" TORCHRUN_SUMMARY("-15", "-6")},
        {1,
         GRAPH_ERROR("UnknownError", "Collective ops is aborted by: cluster check alive failed")},
        {134, "F0101 00:00:01.0 client.h:80] Terminating process because the JAX distributed "
              "service detected fatal errors.\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_test_message("case %zu", i);
        g_auto(Failure) in_a_group = read_exit(CASES[i].code, CASES[i].log, true);
        g_auto(Failure) alone = read_exit(CASES[i].code, CASES[i].log, false);
        g_assert_cmpint(in_a_group.cause, ==, CAUSE_LOST_PEER);
        g_assert_cmpint(alone.cause, !=, CAUSE_LOST_PEER);
    }
}

static void test_the_runners_reason_outranks_the_log(void) {
    static const char *const CASES[][2] = {
        {"{exitCode: 137, reason: OOMKilled}", "ran out of memory (exit code 137)"},
        {"{exitCode: 137, reason: Lost}", "was lost"},
        {"{exitCode: 126, reason: StartError, message: no folder}", "could not start (no folder)"},
        {"{exitCode: 127, reason: StartError, message: 'command not found: a'}",
         "could not start (command not found: a)"},
        {"{exitCode: 139, signal: 11}", "was ended by SIGSEGV (exit code 139)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        json_auto_t *ending = yaml(CASES[i][0]);
        g_auto(Failure) failure = failure_read(ending, RAISED("ValueError: x"), true);
        g_autofree char *text = failure_describe(&failure);
        g_assert_cmpstr(text, ==, CASES[i][1]);
    }
}

static void test_blame(void) {
    static const Failure MOST_TO_BLAME_FIRST[] = {
        {CAUSE_EXCEPTION, .time = 10 * SECOND},
        {CAUSE_OUT_OF_MEMORY, .time = 20 * SECOND + 1},
        {CAUSE_EXCEPTION, .time = 20 * SECOND},
        {CAUSE_LOST_PEER, .time = SECOND},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(MOST_TO_BLAME_FIRST); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(MOST_TO_BLAME_FIRST); j++)
            g_assert_cmpint(failure_precedes(&MOST_TO_BLAME_FIRST[i], &MOST_TO_BLAME_FIRST[j]), ==,
                            i < j);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/failure/causes-in-logs", test_causes_in_logs);
    g_test_add_func("/failure/signals", test_signals);
    g_test_add_func("/failure/only-a-replica-with-peers-can-lose-one",
                    test_only_a_replica_with_peers_can_lose_one);
    g_test_add_func("/failure/the-runners-reason-outranks-the-log",
                    test_the_runners_reason_outranks_the_log);
    g_test_add_func("/failure/blame", test_blame);
    return g_test_run();
}
