#include "cluster/local/claim.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"

json_t *claim_read(const char *path) {
    json_t *claim = json_object();
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return claim;
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        char *equals = strchr(line, '=');
        if (equals) {
            *equals = '\0';
            json_object_set_new(claim, line, json_text(equals + 1));
        }
    }
    return claim;
}

gint64 claim_number(const json_t *claim, const char *key) {
    return g_ascii_strtoll(json_string_or(claim, key, "0"), NULL, 10);
}

bool claim_has_exit(const json_t *claim) {
    return claim_number(claim, "end") == 1;
}

json_t *terminated_new(int exit_code, const char *reason, const char *message) {
    return json_pack("{s:i, s:s, s:o*, s:o}", "exitCode", exit_code, "reason", reason, "message",
                     json_text(message), "finishedAt", time_json_precise(g_get_real_time()));
}

static json_t *start_failure(const json_t *claim, const char *command, const char *folder) {
    int cause = (int)claim_number(claim, "errno");
    g_autofree char *message = NULL;
    int exit_code = 126;
    if (json_is_at(claim, "failed-step", "folder")) {
        message = g_strdup_printf("cannot enter the folder %s: %s", folder, g_strerror(cause));
    } else if (json_is_at(claim, "failed-step", "mount")) {
        message = g_strdup_printf("cannot mount %s: %s", json_string_or(claim, "failed-path", ""),
                                  g_strerror(cause));
    } else if (!json_is_at(claim, "failed-step", "exec")) {
        message = g_strdup_printf("cannot start a process (%s): %s",
                                  json_string_at(claim, "failed-step"), g_strerror(cause));
    } else if (cause == ENOENT) {
        message = g_strdup_printf("command not found: %s", command);
        exit_code = 127;
    } else {
        message = g_strdup_printf("cannot run %s: %s", command, g_strerror(cause));
    }
    return terminated_new(exit_code, "StartError", message);
}

static json_t *ordinary_exit(const json_t *claim) {
    int signal_number = (int)claim_number(claim, "signal");
    int code = signal_number ? 128 + signal_number : (int)claim_number(claim, "code");
    if (claim_number(claim, "stopped"))
        return terminated_new(code, "Stopped", NULL);
    if (claim_number(claim, "over-limit"))
        return terminated_new(128 + SIGKILL, "OOMKilled", NULL);
    /* However gracefully the command took it, its work is not done. */
    if (claim_number(claim, "outside-signal"))
        return terminated_new(128 + (int)claim_number(claim, "outside-signal"), "Lost",
                              "its supervisor was told to end, as when a machine shuts down");
    if (claim_number(claim, "machine-ran-out") && code == 128 + SIGKILL)
        return terminated_new(code, "OOMKilled", "the machine ran out of memory");
    json_t *terminated = terminated_new(code, code ? "Error" : "Completed", NULL);
    json_put(terminated, "signal", signal_number ? json_integer(signal_number) : NULL);
    return terminated;
}

json_t *claim_to_terminated(const json_t *claim, const char *command, const char *folder) {
    json_t *terminated = *json_string_or(claim, "failed-step", "")
                             ? start_failure(claim, command ? command : "its command",
                                             folder ? folder : "that it works in")
                             : ordinary_exit(claim);
    json_put(terminated, "finishedAt", time_json_precise(claim_number(claim, "finished")));
    return terminated;
}
