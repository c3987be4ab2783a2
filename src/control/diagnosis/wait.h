/* What keeps one pod from starting or going on, told from its status. Free of I/O. */
#pragma once
#include "base/clock.h"

typedef struct {
    const char *reason;
    char *message; /* NULL if nothing does; the caller frees it */
    bool is_for_ever;
    Micros look_again; /* or 0 */
} Wait;

/* Without `counts_room`, waiting to be scheduled is no wait. */
Wait pod_wait(const json_t *pod, const char *who, bool counts_room);

/* For the API server's words on refusing to make a pod. */
Wait refusal_wait(const char *refusal);
