#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/home.h"
#include "base/quantity.h"
#include "cli/backup/reader.h"
#include "cli/backup/store_copy.h"
#include "cli/backup/writer.h"
#include "cli/command.h"
#include "cli/output.h"
#include "model/storage.h"
#include "store/seal.h"

#define DRAFT_ARCHIVE "archive"

typedef struct {
    const char *name;
    char *path; /* what the archive is renamed to; NULL for a stream */
    char *roots[ROOT_COUNT];
    int fd;
    json_t *description;
} Backup;

/* A private folder for the store's copy and the unfinished archive, which a signal must not leave.
 */
static struct {
    char *path;
    int fd;
} draft = {NULL, -1};

static void remove_draft(void) {
    static const char *const NAMES[] = {DRAFT_ARCHIVE, HOME_STORE, HOME_STORE JOURNAL_SUFFIX};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        unlinkat(draft.fd, NAMES[i], 0);
    rmdir(draft.path);
}

static void on_signal(int number) {
    remove_draft();
    raise(number);
}

static bool make_draft(const Backup *backup, GError **error) {
    g_autofree char *beside =
        backup->path ? g_path_get_dirname(backup->path) : g_strdup(g_get_tmp_dir());
    g_autofree char *path = g_build_filename(beside, ".wherry-backup-XXXXXX", NULL);
    if (!g_mkdtemp(path))
        return backup_fail_to_write(backup->path ? backup->name : "in TMPDIR", errno, error);
    draft.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    draft.path = g_steal_pointer(&path);
    static const int ENDING[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < G_N_ELEMENTS(ENDING); i++) {
        if (signal(ENDING[i], SIG_IGN) != SIG_IGN)
            sigaction(ENDING[i],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

static void backup_clear(Backup *backup) {
    if (draft.path)
        remove_draft();
    fd_clear(&backup->fd);
    g_free(backup->path);
    g_free(backup->roots[ROOT_HOME]);
    g_free(backup->roots[ROOT_FILES]);
    json_decref(backup->description);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Backup, backup_clear)

/* Or it would take itself in, and a restore would set it aside. */
static bool check_outside_parts(const Backup *backup, GError **error) {
    for (const Part *part = PARTS; part->name; part++) {
        const char *root = backup->roots[part->root];
        g_autofree char *path = root ? g_build_filename(root, part->name, NULL) : NULL;
        g_autofree char *real = path ? realpath(path, NULL) : NULL;
        if (path && path_is_within(backup->path, real ?: path))
            return error_set(error, WHERRY_ERROR_INVALID,
                             "%s is among what is backed up; name a file outside the home",
                             backup->name);
    }
    return true;
}

static bool choose_file(Backup *backup, GError **error) {
    g_autofree char *folder = g_path_get_dirname(backup->name);
    g_autofree char *leaf = g_path_get_basename(backup->name);
    g_autofree char *real_folder = realpath(folder, NULL);
    if (!real_folder)
        return backup_fail_to_write(backup->name, errno, error);
    backup->path = realpath(backup->name, NULL) ?: g_build_filename(real_folder, leaf, NULL);
    struct stat facts;
    if (stat(backup->path, &facts) == 0 && facts.st_size > 0 && !backup_is_at(backup->path))
        return error_set(error, WHERRY_ERROR_ALREADY_EXISTS,
                         "%s exists, and is no backup of Wherry's; name another file, or remove it",
                         backup->name);
    return check_outside_parts(backup, error);
}

static bool choose_destination(Backup *backup, GError **error) {
    struct stat facts;
    if (text_is(backup->name, "-")) {
        backup->name = "standard output";
        backup->fd = dup(STDOUT_FILENO);
    } else if (stat(backup->name, &facts) != 0 || S_ISREG(facts.st_mode)) {
        return choose_file(backup, error);
    } else if (S_ISDIR(facts.st_mode)) {
        return usage_error(error, "%s is a folder; name a file in it, such as wherry.tar",
                           backup->name);
    } else {
        backup->fd = open(backup->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    }
    if (backup->fd < 0)
        return backup_fail_to_write(backup->name, errno, error);
    return !isatty(backup->fd) ||
           usage_error(error, "%s is a terminal; name a file, or redirect it", backup->name);
}

static bool find_roots(Backup *backup, bool has_files, GError **error) {
    const char *home = backup->roots[ROOT_HOME] = backup_find_home("back up", error);
    if (!home)
        return false;
    g_autofree char *back_end = backup_back_end(home);
    if (text_is(back_end, "system") &&
        !(backup->roots[ROOT_FILES] = backup_files_folder(home, home, error)))
        return false;
    backup->description = json_pack("{s:i, s:s, s:o, s:s, s:o, s:o*, s:b}", "format", BACKUP_FORMAT,
                                    "release", WHERRY_VERSION, "time", time_json(g_get_real_time()),
                                    "backEnd", back_end, "home", json_text(home), "files",
                                    json_text(backup->roots[ROOT_FILES]), "hasFiles", has_files);
    return true;
}

static bool write_archive(Backup *backup, BackupReport *report, GError **error) {
    if (backup->path &&
        (backup->fd = openat(draft.fd, DRAFT_ARCHIVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) < 0)
        return backup_fail_to_write(backup->name, errno, error);
    bool compresses =
        g_str_has_suffix(backup->name, ".gz") || g_str_has_suffix(backup->name, ".tgz");
    g_autoptr(BackupWriter) writer = backup_writer_new(backup->fd, backup->name, compresses,
                                                       backup->roots[ROOT_FILES] != NULL, error);
    if (!writer || !backup_write_description(writer, backup->description, error))
        return false;
    for (const Part *part = PARTS; part->name; part++) {
        const char *folder = part->kind == PART_STORE ? draft.path : backup->roots[part->root];
        bool is_wanted = part->kind == PART_USERS ? json_true_at(backup->description, "hasFiles")
                                                  : part->kind != PART_PASSING;
        if (folder && is_wanted && !backup_write_part(writer, part, folder, error))
            return false;
        if (part->kind == PART_STORE)
            unlinkat(draft.fd, HOME_STORE, 0);
    }
    return backup_write_end(writer, report, error);
}

static bool put_in_place(const Backup *backup, GError **error) {
    g_autofree char *parent = g_path_get_dirname(backup->path);
    return (fsync(backup->fd) == 0 &&
            renameat(draft.fd, DRAFT_ARCHIVE, AT_FDCWD, backup->path) == 0 &&
            folder_sync(parent)) ||
           backup_fail_to_write(backup->name, errno, error);
}

static bool run_backup(Invocation *invocation, GError **error) {
    g_auto(Backup) backup = {invocation_word(invocation, 0), .fd = -1};
    if (invocation->words->len != 1 || !*backup.name)
        return usage_error(error, "backup takes the name of one file, such as wherry.tar");
    fd_raise_limit();
    BackupReport report = {0};
    if (!find_roots(&backup, !flag_given(invocation, "skip-files"), error) ||
        !choose_destination(&backup, error) || !make_draft(&backup, error) ||
        !store_copy_take(backup.roots[ROOT_HOME], draft.path, backup.description, error) ||
        !write_archive(&backup, &report, error) || (backup.path && !put_in_place(&backup, error)))
        return false;
    g_autofree char *size = bytes_describe(report.sum.bytes);
    say("backed up %s of %s to %s; keep it private", size, backup.roots[ROOT_HOME], backup.name);
    backup_say_contents(backup.description);
    if (report.changed)
        say_warning("running work wrote to %" G_GINT64_FORMAT " file%s while being copied, which "
                    "may be torn; for a copy at rest, first run `wherry suspend --all`",
                    report.changed, text_plural(report.changed));
    return !report.unreadable ||
           error_set(error, WHERRY_ERROR_FORBIDDEN,
                     "the backup lacks %" G_GINT64_FORMAT " file%s or folder%s that could not be "
                     "read; mend that, and back up again",
                     report.unreadable, text_plural(report.unreadable),
                     text_plural(report.unreadable));
}

const Command BACKUP_COMMAND = {
    .name = "backup",
    .summary = "Copy this machine's jobs, logs, outputs and settings to a file, while work goes on",
    .usage = "backup FILE|- [--skip-files]",
    .details =
        "FILE is a tar archive, compressed if its name ends in .gz or .tgz. It holds secrets, so\n"
        "only you can read it. It replaces an earlier backup only once it is whole.",
    .examples = "backup wherry.tar\n"
                "backup records.tar.gz --skip-files",
    .flags =
        (const Flag[]){{"skip-files", 0, NULL, "leave out outputs, claims and artifacts"}, {0}},
    .takes_words = true,
    .run = run_backup,
};
