#include "shim/memory.h"

#include <stdio.h>

#include "shim/cgroup.h"
#include "shim/family.h"
#include "shim/procfs.h"

/* A launcher takes a moment to exit after the kernel has killed its child. */
enum { KILL_IS_RECENT_MS = 3000 };

static long long machine_kills(void) {
    return procfs_number("/proc", "vmstat", "oom_kill ");
}

void memory_watch_start(MemoryWatch *watch) {
    /* The count is first read at the first sample, which spares a short command the cost. */
    *watch = (MemoryWatch){.machine_kills = -1};
}

int memory_watch_interval(const Orders *orders) {
    return orders->memory_limit && !orders->memory_cgroup ? 100 : 1000;
}

/* Mapped files are left out, as the kernel can drop them. */
static long long family_bytes(const char *file, const char *private_key, const char *shared_key) {
    size_t count;
    const pid_t *pids = family_list(&count);
    long long kibibytes = 0;
    for (size_t i = 0; i < count; i++) {
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%d", pids[i]);
        kibibytes += procfs_number(folder, file, private_key);
        kibibytes += procfs_number(folder, file, shared_key);
    }
    return kibibytes * 1024;
}

static void note_machine_kills(MemoryWatch *watch, long long now) {
    long long kills = machine_kills();
    if (watch->machine_kills >= 0 && kills > watch->machine_kills)
        watch->machine_killed_at = now;
    watch->machine_kills = kills;
}

void memory_watch_sample(MemoryWatch *watch, const Orders *orders, long long now) {
    note_machine_kills(watch, now);
    long long bytes = family_bytes("status", "RssAnon:", "RssShmem:");
    if (orders->memory_limit && bytes > orders->memory_limit) {
        /* Forked workers share pages. The exact count is slow, so it only confirms. */
        bytes = family_bytes("smaps_rollup", "Pss_Anon:", "Pss_Shmem:");
        watch->over_limit |= !orders->memory_cgroup && bytes > orders->memory_limit;
    }
    if (orders->memory_cgroup && cgroups_ran_out_of_memory(orders)) {
        watch->over_limit = true;
        bytes = cgroups_peak_memory(orders);
        bytes = bytes ? bytes : orders->memory_limit;
    }
    watch->latest = bytes;
    if (bytes > watch->peak)
        watch->peak = bytes;
}

bool memory_watch_machine_ran_out(MemoryWatch *watch, long long now) {
    note_machine_kills(watch, now);
    return watch->machine_killed_at && now - watch->machine_killed_at < KILL_IS_RECENT_MS;
}
