#include "store/replacement.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crash.h"
#include "base/error.h"
#include "base/files.h"
#include "base/home.h"
#include "base/text.h"

enum { PLAN_FORMAT = 1, PLAN_SECONDS = 600, MOST_NAMED_SHIMS = 20 };

/* The plan's name is its stage, so that one rename moves it on, even on a full disk. */
typedef enum { STAGE_READY, STAGE_LEAVING, STAGE_ENTERING, STAGE_COUNT } Stage;

static char *plan_path(const char *home, Stage stage) {
    static const char *const NAMES[] = {"ready", "leaving", "entering"};
    return g_strdup_printf("%s/" UNPACKED_FOLDER ".%s.json", home, NAMES[stage]);
}

static bool is_at(const char *home, Stage stage) {
    g_autofree char *path = plan_path(home, stage);
    return path_exists(path);
}

int home_lock(const char *home, GError **error) {
    if (!folder_make(home, error))
        return -1;
    g_autofree char *path = g_build_filename(home, HOME_SERVER_LOCK, NULL);
    AUTO_FD int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        return g_steal_fd(&lock);
    if (errno == EWOULDBLOCK)
        error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                  "a server already runs for %s; `wherry stop` stops it", home);
    else
        error_set_errno(error, "cannot lock %s", path);
    return -1;
}

/* A shim holds the lock of its claim for as long as it lives. */
static void find_shims(const char *pod_folder, GString *pids, gint64 *count) {
    g_autoptr(GDir) entries = g_dir_open(pod_folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(pod_folder, name, NULL);
        AUTO_FD int claim =
            g_str_has_suffix(name, ".claim") ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        g_autofree char *text = claim >= 0 ? file_read_small(path) : NULL;
        const char *pid = text ? strstr(text, "\npid=") : NULL;
        if (claim < 0 || (text && strstr(text, "\nend=1\n")) ||
            flock(claim, LOCK_SH | LOCK_NB) == 0)
            continue;
        if (++*count <= MOST_NAMED_SHIMS && pid)
            g_string_append_printf(pids, " %ld", strtol(pid + strlen("\npid="), NULL, 10));
    }
}

bool home_check_idle(const char *home, GError **error) {
    g_autofree char *pods = g_build_filename(home, "pods", NULL);
    g_autoptr(GDir) entries = g_dir_open(pods, 0, NULL);
    g_autoptr(GString) pids = g_string_new(NULL);
    gint64 count = 0;
    for (const char *uid; entries && (uid = g_dir_read_name(entries));) {
        g_autofree char *folder = g_build_filename(pods, uid, NULL);
        find_shims(folder, pids, &count);
    }
    return !count ||
           error_set(
               error, WHERRY_ERROR_CONFLICT,
               "%s still runs %" G_GINT64_FORMAT " container%s, which a restored server "
               "would not know; suspend all with `wherry stop --all`, or if the server cannot "
               "start, end them with `kill%s`",
               home, count, text_plural(count), pids->str);
}

bool replacement_plan(const char *home, const json_t *names, const char *aside, GError **error) {
    json_auto_t *plan =
        json_pack("{s:i, s:s, s:O}", "format", PLAN_FORMAT, "aside", aside, "names", names);
    g_autofree char *text = json_pretty(plan);
    g_autofree char *path = plan_path(home, STAGE_READY);
    return file_write_private(path, text, -1, error);
}

bool replacement_is_planned(const char *home) {
    return is_at(home, STAGE_READY) || is_at(home, STAGE_LEAVING) || is_at(home, STAGE_ENTERING);
}

bool replacement_withdraw(const char *home) {
    g_autofree char *path = plan_path(home, STAGE_READY);
    return unlink(path) == 0;
}

static bool sync_if_there(const char *folder, GError **error) {
    return folder_sync(folder) || errno == ENOENT ||
           error_set_errno(error, "cannot write to %s", folder);
}

/* What is not there has been moved already, or never was. */
static bool move_all(const char *from, const char *to, const json_t *names, GError **error) {
    EACH_ITEM(name, names) {
        g_autofree char *source = g_build_filename(from, json_string_value(name), NULL);
        g_autofree char *target = g_build_filename(to, json_string_value(name), NULL);
        struct stat facts;
        if (lstat(source, &facts) != 0 && errno == ENOENT)
            continue;
        if (!folder_make(to, error))
            return false;
        if (rename(source, target) != 0)
            return error_set_errno(error, "cannot move %s to %s", source, to);
        crash_point("restore-moved");
    }
    return sync_if_there(from, error) && sync_if_there(to, error);
}

static bool move_for_stage(const char *home, const json_t *plan, Stage stage, GError **error) {
    EACH_FIELD(root, names, json_at(plan, "names")) {
        g_autofree char *folder = g_canonicalize_filename(root, home);
        g_autofree char *aside = g_build_filename(folder, json_string_at(plan, "aside"), NULL);
        g_autofree char *unpacked = g_build_filename(folder, UNPACKED_FOLDER, NULL);
        if (stage == STAGE_LEAVING ? !move_all(folder, aside, names, error)
                                   : !move_all(unpacked, folder, names, error))
            return false;
        if (stage == STAGE_ENTERING)
            tree_remove(unpacked);
    }
    return true;
}

/* Its restore was killed before it stopped the server, and work has gone on since. */
static bool is_abandoned(const char *plan) {
    struct stat facts;
    return stat(plan, &facts) == 0 &&
           facts.st_mtime + PLAN_SECONDS < g_get_real_time() / G_USEC_PER_SEC;
}

static bool finish_stage(const char *home, Stage stage, GError **error) {
    g_autofree char *path = plan_path(home, stage);
    g_autofree char *next = stage + 1 < STAGE_COUNT ? plan_path(home, stage + 1) : NULL;
    json_auto_t *plan = json_load_file(path, 0, NULL);
    if (json_integer_or(plan, "format", 0) != PLAN_FORMAT || !json_string_at(plan, "aside"))
        return error_set(error, WHERRY_ERROR_INTERNAL,
                         "%s is damaged, or from a newer wherry; remove it, and restore again",
                         path);
    if (stage == STAGE_READY && is_abandoned(path)) {
        replacement_withdraw(home);
        return true;
    }
    if (stage == STAGE_READY && !home_check_idle(home, error)) {
        replacement_withdraw(home);
        return false;
    }
    if (stage != STAGE_READY && !move_for_stage(home, plan, stage, error)) {
        g_prefix_error(error, "a restore is half done, and goes on once this is mended: ");
        return false;
    }
    if ((next ? rename(path, next) : unlink(path)) != 0 && errno != ENOENT)
        return error_set_errno(error, "cannot move %s", path);
    return sync_if_there(home, error);
}

bool replacement_finish(const char *home, GError **error) {
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (is_at(home, stage) && !finish_stage(home, stage, error))
            return false;
    }
    return true;
}
