/* Tells when a file grows. GFileMonitor would watch its folder, which a write through another hard
 * link does not disturb. */
#pragma once

typedef struct Growth Growth;

/* `grew` may be called without cause, and must not start or stop a watch. */
Growth *growth_watch(const char *path, void (*grew)(void *data), void *data);
void growth_stop(Growth *growth);
