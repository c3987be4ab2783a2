/* Gives this process, which has one thread, a view of its own of the machine's files. */
#pragma once
#include <stdbool.h>

#include "shim/orders.h"

/* Enters a new mount namespace, and where that takes one, a user namespace that maps only this
 * user. False, with errno set, where the machine does not allow it. */
bool mounts_isolate(void);

/* Sets `failed` to the number of the bind that could not be made. */
bool mounts_bind(const Binds *binds, int *failed);
