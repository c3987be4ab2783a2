/* [[Index]], [[RunUUID]], [[ScheduledTime]] and [[CurrentTime]] in a recurring run's parameters.
 * A time may be followed by a dot and a layout as Go writes one. */
#pragma once
#include "base/clock.h"
#include "base/json.h"

typedef struct {
    gint64 index;
    const char *uuid;
    Micros scheduled, now;
} Macros;

/* A new value, with each macro in its strings replaced. Other brackets stay. NULL gives NULL. */
json_t *macros_expand(json_t *value, const Macros *macros);

/* In UTC. */
char *time_format_as_go(Micros time, const char *layout);
