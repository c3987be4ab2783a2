#include "shim/cgroup.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/procfs.h"

enum { CPU_PERIOD = 100000, LEAST_CPU_QUOTA = 1000 };

static bool limit_memory(const Orders *orders) {
    const char *folder = orders->memory_cgroup;
    long long bytes = orders->memory_limit;
    /* Swap is limited where the kernel counts it; otherwise a job would crawl rather than fail. */
    if (orders->cgroup_version == 2) {
        procfs_write(folder, "memory.swap.max", "0");
        procfs_write(folder, "memory.oom.group", "1");
        return procfs_write(folder, "memory.max", "%lld", bytes);
    }
    bool limited = procfs_write(folder, "memory.limit_in_bytes", "%lld", bytes);
    procfs_write(folder, "memory.memsw.limit_in_bytes", "%lld", bytes);
    procfs_write(folder, "memory.swappiness", "0");
    return limited;
}

static bool limit_cpu(const Orders *orders) {
    long long quota = orders->cpu_limit * (CPU_PERIOD / 1000);
    quota = quota < LEAST_CPU_QUOTA ? LEAST_CPU_QUOTA : quota;
    return orders->cgroup_version == 2
               ? procfs_write(orders->cpu_cgroup, "cpu.max", "%lld %d", quota, CPU_PERIOD)
               : procfs_write(orders->cpu_cgroup, "cpu.cfs_quota_us", "%lld", quota);
}

static void make(const char **folder, bool (*limit)(const Orders *), const Orders *orders) {
    if (!*folder)
        return;
    bool made = mkdir(*folder, 0755) == 0;
    if ((made || errno == EEXIST) && limit(orders))
        return;
    if (made)
        rmdir(*folder);
    *folder = NULL;
}

void cgroups_make(Orders *orders) {
    make(&orders->memory_cgroup, limit_memory, orders);
    make(&orders->cpu_cgroup, limit_cpu, orders);
}

bool cgroups_enter(const Orders *orders) {
    return (!orders->memory_cgroup || procfs_write(orders->memory_cgroup, "cgroup.procs", "0")) &&
           (!orders->cpu_cgroup || procfs_write(orders->cpu_cgroup, "cgroup.procs", "0"));
}

bool cgroups_ran_out_of_memory(const Orders *orders) {
    const char *file = orders->cgroup_version == 2 ? "memory.events" : "memory.oom_control";
    return procfs_number(orders->memory_cgroup, file, "oom_kill ") > 0;
}

long long cgroups_peak_memory(const Orders *orders) {
    const char *file = orders->cgroup_version == 2 ? "memory.peak" : "memory.max_usage_in_bytes";
    return procfs_number(orders->memory_cgroup, file, "");
}

void cgroups_remove(const Orders *orders) {
    if (orders->memory_cgroup)
        rmdir(orders->memory_cgroup);
    if (orders->cpu_cgroup)
        rmdir(orders->cpu_cgroup);
}
