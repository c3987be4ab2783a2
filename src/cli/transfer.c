#include "cli/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gunixinputstream.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/api.h"
#include "cli/output.h"

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

static char *files_route(const Transfer *transfer, const char *path) {
    char *route = route_about(transfer->holder, "files");
    route_add(&route, "path", path);
    return route;
}

static GInputStream *open_remote(const Transfer *transfer, const char *path, bool *is_folder,
                                 GError **error) {
    g_autofree char *route = files_route(transfer, path);
    return client_download(transfer->client, route, is_folder, error);
}

static bool copy_body(Transfer *transfer, GInputStream *body, int fd, const char *name,
                      GError **error) {
    enum { CHUNK = 256 * 1024 };
    g_autofree char *chunk = g_malloc(CHUNK);
    for (gssize length; (length = g_input_stream_read(body, chunk, CHUNK, NULL, error)) != 0;) {
        if (length < 0) {
            g_prefix_error(error, "%s did not arrive whole: ", name);
            return false;
        }
        if (!fd_write_all(fd, chunk, (size_t)length))
            return error_set_errno(error, "cannot write %s", name);
        transfer->bytes += length;
    }
    transfer->files++;
    return true;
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

static bool save_file(Transfer *transfer, GInputStream *body, int folder, const char *name,
                      mode_t mode, GError **error) {
    g_autofree char *temporary = temporary_name();
    AUTO_FD int fd =
        openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    if (fd < 0)
        return error_set_errno(error, "cannot write %s", name);
    if (copy_body(transfer, body, fd, name, error))
        return move_into_place(folder, temporary, name, error);
    unlinkat(folder, temporary, 0);
    return false;
}

static bool save_link(const char *target, int folder, const char *name, GError **error) {
    g_autofree char *temporary = temporary_name();
    if (symlinkat(target, folder, temporary) < 0)
        return error_set_errno(error, "cannot make the link %s", name);
    return move_into_place(folder, temporary, name, error);
}

/* Makes and opens the first `count` of `steps` below `root`, following no link. */
static int open_below(int root, char **steps, guint count, GError **error) {
    int folder = openat(root, ".", FOLDER_FLAGS);
    for (guint i = 0; i < count && folder >= 0; i++) {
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

static bool download_entry(Transfer *transfer, const char *remote, const json_t *entry, int root,
                           GError **error) {
    const char *path = json_string_or(entry, "path", "");
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    guint count = g_strv_length(steps);
    if (!count || g_strv_contains((const char *const *)steps, "..") || path[0] == '/')
        return error_set(error, WHERRY_ERROR_FORBIDDEN,
                         "the server lists \"%s\", which is outside the folder", path);
    bool is_folder = json_is_at(entry, "type", "folder");
    AUTO_FD int folder = open_below(root, steps, is_folder ? count : count - 1, error);
    if (folder < 0 || is_folder)
        return folder >= 0;
    if (json_is_at(entry, "type", "link"))
        return save_link(json_string_or(entry, "target", ""), folder, steps[count - 1], error);

    g_autofree char *whole = g_build_filename(remote, path, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GInputStream) body = open_remote(transfer, whole, NULL, &failure);
    if (body)
        return save_file(transfer, body, folder, steps[count - 1],
                         (mode_t)json_integer_or(entry, "mode", 0666), error);
    /* A running job replaces its checkpoints. */
    if (error_is(failure, WHERRY_ERROR_NOT_FOUND)) {
        say_warning("%s went away during the copy", whole);
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static int open_destination(const char *path, GError **error) {
    int folder = g_mkdir_with_parents(path, 0777) == 0 ? open(path, FOLDER_FLAGS) : -1;
    if (folder < 0)
        error_set_errno(error, "cannot make the folder %s", path);
    return folder;
}

static bool download_folder(Transfer *transfer, GInputStream *body, const char *remote,
                            const char *local, char *name, GError **error) {
    json_auto_t *listing = body_read_json(body, error);
    AUTO_FD int destination = listing ? open_destination(local, error) : -1;
    AUTO_FD int root = destination < 0 ? -1 : open_below(destination, &name, name != NULL, error);
    if (root < 0)
        return false;
    EACH_ITEM(entry, json_at(listing, "items")) {
        if (!download_entry(transfer, remote, entry, root, error))
            return false;
    }
    return true;
}

/* NULL if the path stands for a folder's contents rather than for the folder. */
static char *last_step(const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    return text_is(name, ".") || text_is(name, "..") || text_is(name, "/") ? NULL
                                                                           : g_steal_pointer(&name);
}

bool transfer_download(Transfer *transfer, const char *remote, const char *local, GError **error) {
    bool is_folder;
    g_autoptr(GInputStream) body = open_remote(transfer, remote, &is_folder, error);
    if (!body)
        return false;
    if (text_is(local, "-") && is_folder)
        return error_set(error, WHERRY_ERROR_INVALID,
                         "a folder cannot go to standard output; name a file in it");
    if (text_is(local, "-"))
        return copy_body(transfer, body, STDOUT_FILENO, remote, error);

    bool goes_inside = g_str_has_suffix(local, "/") || g_file_test(local, G_FILE_TEST_IS_DIR);
    g_autofree char *name = goes_inside ? last_step(remote) : NULL;
    if (is_folder)
        return download_folder(transfer, body, remote, local, name, error);
    g_autofree char *parent = name ? g_strdup(local) : g_path_get_dirname(local);
    g_autofree char *own_name = g_path_get_basename(local);
    AUTO_FD int folder = open_destination(parent, error);
    return folder >= 0 && save_file(transfer, body, folder, name ? name : own_name, 0666, error);
}

static bool upload_file(Transfer *transfer, const char *local, const char *remote, GError **error) {
    AUTO_FD int fd = open(local, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    if (fd < 0 || fstat(fd, &facts) < 0)
        return error_set_errno(error, "cannot read %s", local);
    g_autofree char *route = files_route(transfer, remote);
    g_autofree char *mode = g_strdup_printf("%o", facts.st_mode & 0777);
    route_add(&route, "mode", mode);
    g_autoptr(GInputStream) body = g_unix_input_stream_new(fd, FALSE);
    if (!client_upload(transfer->client, route, body, facts.st_size, error))
        return false;
    transfer->files++;
    transfer->bytes += facts.st_size;
    return true;
}

static bool upload_folder(Transfer *transfer, const char *local, const char *remote,
                          GError **error) {
    g_autoptr(GDir) folder = g_dir_open(local, 0, error);
    if (!folder)
        return false;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *from = g_build_filename(local, name, NULL);
        g_autofree char *to = g_build_filename(remote, name, NULL);
        if (g_file_test(from, G_FILE_TEST_IS_REGULAR)) {
            if (!upload_file(transfer, from, to, error))
                return false;
        } else if (g_file_test(from, G_FILE_TEST_IS_SYMLINK) ||
                   !g_file_test(from, G_FILE_TEST_IS_DIR)) {
            say_warning("left out %s, which is neither a file nor a real folder", from);
        } else if (!upload_folder(transfer, from, to, error)) {
            return false;
        }
    }
    return true;
}

static bool is_remote_folder(const Transfer *transfer, const char *remote) {
    if (!*remote || g_str_has_suffix(remote, "/"))
        return true;
    bool is_folder = false;
    g_autoptr(GInputStream) body = open_remote(transfer, remote, &is_folder, NULL);
    if (body)
        body_abandon(body);
    return is_folder;
}

bool transfer_upload(Transfer *transfer, const char *local, const char *remote, GError **error) {
    struct stat facts;
    if (stat(local, &facts) < 0)
        return error_set_errno(error, "cannot read %s", local);
    if (!S_ISDIR(facts.st_mode) && !S_ISREG(facts.st_mode))
        return error_set(error, WHERRY_ERROR_INVALID,
                         "%s is neither a file nor a folder; save it to a file first", local);
    g_autofree char *name = is_remote_folder(transfer, remote) ? last_step(local) : NULL;
    g_autofree char *to = g_build_filename(remote, name, NULL);
    return S_ISDIR(facts.st_mode) ? upload_folder(transfer, local, to, error)
                                  : upload_file(transfer, local, to, error);
}
