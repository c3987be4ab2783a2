/* Puts mounts, which are arrays of Mount, in place. The rest of the machine looks as it does. */
#pragma once
#include "cluster/local/launch.h"

#define SANDBOX_FIX "allow user namespaces, or in a container, run it with --privileged"

/* Has bubblewrap run the launch, and make a place for each mount. With none it changes nothing. */
bool sandbox_wrap(const GPtrArray *mounts, Launch *launch, GError **error);

/* Whether the next can work on this machine. The first call tries it out. */
bool sandbox_can_isolate(void);

/* For mounts whose places exist. The shim makes them if it can, which is much quicker. */
void sandbox_isolate(GPtrArray *mounts, Launch *launch);

/* `path` with the links in its existing part followed. Sets `existing` to that part. */
char *sandbox_resolve(const char *path, char **existing);
