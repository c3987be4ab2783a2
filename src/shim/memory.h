/* Watches a container's memory: its peak, its limit, and the kernel's out-of-memory killer. */
#pragma once
#include "shim/orders.h"

typedef struct {
    long long latest, peak;
    bool over_limit;
    long long machine_kills;     /* the kernel's count of processes killed for memory */
    long long machine_killed_at; /* when that count was last seen to rise, in monotonic ms */
} MemoryWatch;

void memory_watch_start(MemoryWatch *watch);

/* Milliseconds between calls of memory_watch_sample. */
int memory_watch_interval(const Orders *orders);
void memory_watch_sample(MemoryWatch *watch, const Orders *orders, long long now);

/* Whether the machine as a whole ran out of memory just now. */
bool memory_watch_machine_ran_out(MemoryWatch *watch, long long now);
