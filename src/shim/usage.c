#include "shim/usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shim/family.h"
#include "shim/log.h"
#include "shim/protocol.h"

/* The gap grows with the age, so a day takes 2,000 samples and a year 3,800. */
enum { SHORTEST_GAP_MS = 1000, AGE_PER_GAP = 300 };

/* Its own, and those of the children that it has waited for. */
static long long process_ticks(pid_t pid) {
    enum { FIRST_AFTER_NAME = 3, UTIME = 14, CSTIME = 17 };
    char path[32], text[1024] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *next = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    long long ticks = 0;
    for (int field = FIRST_AFTER_NAME; field <= CSTIME && next; field++) {
        next = strchr(next + 1, ' ');
        ticks += next && field >= UTIME ? strtoll(next, NULL, 10) : 0;
    }
    return ticks;
}

static long long family_microseconds(void) {
    size_t count;
    const pid_t *pids = family_list(&count);
    long long ticks = process_ticks(getpid());
    for (size_t i = 0; i < count; i++)
        ticks += process_ticks(pids[i]);
    return ticks * 1000000 / sysconf(_SC_CLK_TCK);
}

/* On a full disk the sample is dropped whole. */
static void append(const char *path, long long millicores, long long bytes) {
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    off_t size = lseek(fd, 0, SEEK_END);
    if (dprintf(fd, "%s%lld %lld %lld\n", size ? "" : USAGE_HEADER, wall_microseconds(), millicores,
                bytes) < 0 &&
        ftruncate(fd, size) != 0)
        unlink(path);
    close(fd);
}

void usage_note(Usage *usage, long long bytes, long long now) {
    usage->bytes = bytes > usage->bytes ? bytes : usage->bytes;
    long long gap = now - usage->written_at;
    if (!usage->path || gap < SHORTEST_GAP_MS || gap < (now - usage->started_at) / AGE_PER_GAP)
        return;
    /* The sum falls when a process ends that nobody waits for. */
    long long cpu = family_microseconds();
    append(usage->path, cpu > usage->cpu ? (cpu - usage->cpu) / gap : 0, usage->bytes);
    *usage = (Usage){usage->path, usage->started_at, now, cpu};
}
