/* The shim's descendants. It is a subreaper, so no daemon leaves the family. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

/* The result is good until the next call. */
const pid_t *family_list(size_t *count);

void family_signal(int signal_number);
