/* Threads that share one long loop. Call from the main loop only. */
#pragma once
#include <glib.h>

/* Calls `work` over ranges that together cover 0 to `count`, and returns when all have ended. */
void pool_run(size_t count, void (*work)(size_t start, size_t length, void *data), void *data);
