#pragma once
#include <glib.h>

/* The priority at which to give libsoup a request. When a kept connection is dropped, it sends the
 * request again, and unless it hears of the failure before its queue runs, blames the new try. */
#define SENDING_PRIORITY (G_PRIORITY_DEFAULT - 1)
