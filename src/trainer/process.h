/* What the master and a shard share as processes. */
#pragma once
#include "base/crash.h"
#include "base/error.h"

enum { EXIT_TERMINATED = 143 };

/* Fails unless each of `variables`, which ends in NULL, is set. */
bool process_prepare(const char *const *variables, GError **error);
gint64 process_number(const char *variable);

/* One line of the log. */
G_GNUC_PRINTF(1, 2) void process_say(const char *format, ...);
