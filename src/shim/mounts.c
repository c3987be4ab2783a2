#include "shim/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/procfs.h"

/* Some releases of glibc have a <sys/mount.h> that clashes with the kernel's header. */
static bool change_mount(const char *path, unsigned long flags) {
    return syscall(SYS_mount, NULL, path, NULL, flags, NULL) == 0;
}

static bool enter_user_namespace(void) {
    uid_t user = geteuid();
    gid_t group = getegid();
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           procfs_write("/proc/self", "setgroups", "deny") &&
           procfs_write("/proc/self", "uid_map", "%u %u 1", user, user) &&
           procfs_write("/proc/self", "gid_map", "%u %u 1", group, group);
}

bool mounts_isolate(void) {
    return (unshare(CLONE_NEWNS) == 0 || enter_user_namespace()) &&
           change_mount("/", MS_REC | MS_SLAVE);
}

static bool make_read_only(const char *path) {
    /* A user namespace may not drop these. */
    const unsigned long kept = ST_NOSUID | ST_NODEV | ST_NOEXEC;
    struct statvfs now;
    return statvfs(path, &now) == 0 &&
           change_mount(path, MS_REMOUNT | MS_BIND | MS_RDONLY | (now.f_flag & kept));
}

static bool attach(int tree, const char *target) {
    return syscall(SYS_move_mount, tree, "", AT_FDCWD, target,
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0;
}

static bool become_root(int tree, const char *source) {
    enum { DETACH = 2 };
    return attach(tree, source) && fchdir(tree) == 0 && syscall(SYS_pivot_root, ".", ".") == 0 &&
           syscall(SYS_umount2, ".", DETACH) == 0 && chdir("/") == 0;
}

static bool bind_one(const Binds *binds, int number, int tree) {
    const char *target = binds->targets[number];
    if (strcmp(target, "/") == 0)
        return become_root(tree, binds->sources[number]);
    return attach(tree, target) && (*binds->modes[number] != 'r' || make_read_only(target));
}

/* Every source is taken hold of first, since one bind may hide the source of the next. */
static bool bind_all(const Binds *binds, int *trees, int *number) {
    for (*number = 0; binds->sources[*number]; ++*number) {
        const char *source = binds->sources[*number];
        trees[*number] = (int)syscall(SYS_open_tree, AT_FDCWD, source,
                                      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
        /* What was only to stay in sight may have gone meanwhile. */
        if (trees[*number] < 0 && (errno != ENOENT || strcmp(source, binds->targets[*number]) != 0))
            return false;
    }
    for (*number = 0; binds->sources[*number]; ++*number) {
        if (trees[*number] >= 0 && !bind_one(binds, *number, trees[*number]))
            return false;
    }
    return true;
}

bool mounts_bind(const Binds *binds, int *failed) {
    size_t count = 0;
    while (binds->sources[count])
        count++;
    int *trees = calloc(count + 1, sizeof *trees);
    bool bound = trees && bind_all(binds, trees, failed);
    free(trees);
    return bound;
}
