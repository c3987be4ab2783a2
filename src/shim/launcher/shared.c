#include "shim/launcher/shared.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char *joined, const char *folder, const char *name) {
    errno = ENAMETOOLONG;
    return snprintf(joined, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool make_folder(const char *path) {
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool shared_make_parents(const char *path) {
    char parent[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(parent, sizeof parent, "%s", path) >= PATH_MAX)
        return false;
    for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')) && slash[1];) {
        *slash = '\0';
        if (access(parent, F_OK) < 0 && !make_folder(parent))
            return false;
        *slash = '/';
    }
    return true;
}

static mode_t open_mode(mode_t mode) {
    return mode & S_IXUSR ? 0777 : 0666;
}

static bool copy_file(const char *from, const char *to, mode_t mode) {
    enum { CHUNK = 1 << 30 };
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    int target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, open_mode(mode));
    ssize_t sent = target < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(target, source, NULL, CHUNK);
    close(source);
    return target >= 0 && close(target) == 0 && sent == 0;
}

static bool copy_link(const char *from, const char *to) {
    char target[PATH_MAX] = {0};
    return readlink(from, target, sizeof target - 1) >= 0 &&
           (symlink(target, to) == 0 || errno == EEXIST);
}

static bool copy_folder(const char *from, const char *to);

static bool copy_entry(const char *from, const char *to) {
    struct stat facts;
    if (stat(from, &facts) == 0 && S_ISREG(facts.st_mode))
        return copy_file(from, to, facts.st_mode);
    if (lstat(from, &facts) < 0)
        return false;
    if (S_ISLNK(facts.st_mode))
        return copy_link(from, to);
    return !S_ISDIR(facts.st_mode) || copy_folder(from, to);
}

static bool copy_folder(const char *from, const char *to) {
    DIR *folder = make_folder(to) ? opendir(from) : NULL;
    if (!folder)
        return false;
    bool copied = true;
    for (const struct dirent *entry; copied && (entry = readdir(folder));) {
        char source[PATH_MAX], target[PATH_MAX];
        copied = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
                 (join(source, from, entry->d_name) && join(target, to, entry->d_name) &&
                  copy_entry(source, target));
    }
    closedir(folder);
    return copied;
}

bool shared_copy(const char *from, const char *to) {
    struct stat source, target;
    if (stat(from, &source) < 0)
        return false;
    if (stat(to, &target) == 0 && source.st_dev == target.st_dev && source.st_ino == target.st_ino)
        return true;
    return shared_make_parents(to) &&
           (S_ISDIR(source.st_mode) ? copy_folder(from, to) : copy_entry(from, to));
}

static int publish_entry(const char *path, const struct stat *facts, int type, struct FTW *unused) {
    if (type == FTW_NS || !(S_ISREG(facts->st_mode) || S_ISDIR(facts->st_mode)))
        return 0;
    chmod(path, open_mode(facts->st_mode));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    return 0;
}

void shared_publish(const char *path) {
    enum { MOST_OPEN_FOLDERS = 16 };
    nftw(path, publish_entry, MOST_OPEN_FOLDERS, FTW_PHYS);
}
