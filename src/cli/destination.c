#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

int destination_open(const char *path, GError **error) {
    int folder = g_mkdir_with_parents(path, 0777) == 0 ? open(path, FOLDER_FLAGS) : -1;
    if (folder < 0)
        error_set_errno(error, "cannot make the folder %s", path);
    return folder;
}

int destination_open_below(int root, char **steps, guint count, GError **error) {
    int folder = openat(root, ".", FOLDER_FLAGS);
    for (guint i = 0; i < count && folder >= 0; i++) {
        if (!*steps[i])
            continue;
        AUTO_FD int parent = folder;
        bool exists = mkdirat(parent, steps[i], 0777) == 0 || errno == EEXIST;
        folder = exists ? openat(parent, steps[i], FOLDER_FLAGS | O_NOFOLLOW) : -1;
        if (folder < 0 && exists) {
            error_set(error, WHERRY_ERROR_CONFLICT,
                      "%s in the destination is a link or a file, where a folder belongs; "
                      "copy to an empty folder",
                      steps[i]);
            return -1;
        }
    }
    if (folder < 0)
        error_set_errno(error, "cannot make a folder in the destination");
    return folder;
}

static char *temporary_name(void) {
    g_autofree char *suffix = text_random_suffix(8);
    return g_strconcat(".wherry-", suffix, NULL);
}

/* Renaming replaces a link instead of writing through it, and leaves no half of a file. */
static bool move_into_place(int folder, const char *temporary, const char *name, GError **error) {
    if (renameat(folder, temporary, folder, name) == 0)
        return true;
    error_set_errno(error, "cannot write %s", name);
    unlinkat(folder, temporary, 0);
    return false;
}

bool destination_save_file(int folder, const char *name, mode_t mode, FillFunction fill, void *data,
                           GError **error) {
    g_autofree char *temporary = temporary_name();
    AUTO_FD int fd =
        openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", name);
    if (fill(fd, name, data, error))
        return move_into_place(folder, temporary, name, error);
    unlinkat(folder, temporary, 0);
    return false;
}

bool destination_save_link(int folder, const char *name, const char *target, GError **error) {
    g_autofree char *temporary = temporary_name();
    if (symlinkat(target, folder, temporary) < 0)
        return error_set_errno(error, "cannot make the link %s", name);
    return move_into_place(folder, temporary, name, error);
}

char *path_last_step(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return text_is(name, ".") || text_is(name, "..") || text_is(name, "/") ? NULL
                                                                           : g_steal_pointer(&name);
}
