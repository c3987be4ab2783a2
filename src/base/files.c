#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/disk.h"
#include "base/error.h"
#include "base/home.h"
#include "base/text.h"

void fd_clear(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool fd_write_all(int fd, const void *data, size_t length) {
    const char *next = data;
    while (length > 0) {
        ssize_t written = write(fd, next, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        length -= (size_t)written;
    }
    return true;
}

void fd_raise_limit(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* GLib's own asks access() about each step, which answers for root whoever this thread acts as. */
bool folder_make_with_mode(const char *path, mode_t mode) {
    struct stat status;
    if (stat(path, &status) == 0) {
        errno = ENOTDIR;
        return S_ISDIR(status.st_mode);
    }
    g_autofree char *parent = errno == ENOENT ? g_path_get_dirname(path) : NULL;
    if (!parent || text_is(parent, path) || !folder_make_with_mode(parent, mode))
        return false;
    bool is_for_group = home_is_shared() && stat(parent, &status) == 0 && status.st_mode & S_ISGID;
    return mkdir(path, is_for_group ? mode | S_IRWXG : mode) == 0 ||
           (errno == EEXIST && g_file_test(path, G_FILE_TEST_IS_DIR));
}

bool folder_sync(const char *path) {
    AUTO_FD int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? errno == EACCES : fsync(fd) == 0;
}

bool folder_make(const char *path, GError **error) {
    return folder_make_with_mode(path, 0700) ||
           error_set_errno(error, "cannot make the folder %s", path);
}

static bool remove_at(int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    errno = ENAMETOOLONG;
    if (depth > DEEPEST_TREE)
        return false;
    /* Tools such as Go leave folders without write permission. Root needs none, and a link may have
     * taken the folder's place by now. */
    if (geteuid() != 0)
        fchmodat(parent, name, 0700, home_is_shared() ? AT_SYMLINK_NOFOLLOW : 0);
    AUTO_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    fd = -1;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (!text_is(entry->d_name, ".") && !text_is(entry->d_name, ".."))
            remove_at(dirfd(folder), entry->d_name, depth + 1);
    }
    closedir(folder);
    return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool tree_remove(const char *path) {
    return remove_at(AT_FDCWD, path, 0);
}

static void remove_on_thread(void *path, void *unused) {
    if (!tree_remove(path))
        g_message("cannot remove %s: %s", (char *)path, g_strerror(errno));
    g_free(path);
}

void tree_remove_later(char *path) {
    static GThreadPool *pool;
    if (!pool)
        pool = g_thread_pool_new(remove_on_thread, NULL, 1, FALSE, NULL);
    g_thread_pool_push(pool, path, NULL);
}

char *file_read_small(const char *path) {
    enum { MOST_BYTES = 64 << 10 };
    AUTO_FD int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                         ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                         : -1;
    g_autofree char *text = fd >= 0 ? g_malloc(MOST_BYTES) : NULL;
    ssize_t length = text ? read(fd, text, MOST_BYTES) : -1;
    return length >= 0 ? g_strndup(text, (size_t)length) : NULL;
}

static bool write_whole(const char *path, const char *text, gssize length,
                        GFileSetContentsFlags flags, int mode, GError **error) {
    g_autoptr(GError) failure = NULL;
    if (g_file_set_contents_full(path, text, length, G_FILE_SET_CONTENTS_CONSISTENT | flags, mode,
                                 &failure))
        return true;
    int cause = disk_is_blamed_as_full(failure->message) ? ENOSPC
                : failure->code == G_FILE_ERROR_IO       ? EIO
                                                         : 0;
    g_set_error(error, failure->domain, failure->code, "%s%s", failure->message, disk_fix(cause));
    return false;
}

bool file_write_private(const char *path, const char *text, gssize length, GError **error) {
    return write_whole(path, text, length, G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}

bool path_stays_inside(const char *path) {
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    return path[0] != '/' && !g_strv_contains((const char *const *)steps, "..");
}

bool path_exists(const char *path) {
    struct stat status;
    return stat(path, &status) == 0;
}

bool path_is_runnable(const char *path) {
    return faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

bool file_write(const char *path, const char *text, int mode, GError **error) {
    return write_whole(path, text, -1, G_FILE_SET_CONTENTS_ONLY_EXISTING, mode, error);
}

int open_without_links(const char *path, int flags) {
    struct open_how how = {.flags = (guint)flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}
