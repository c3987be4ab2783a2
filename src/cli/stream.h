/* A reply that keeps coming, as lines: a watch, or logs. Lines are handed over from the main loop,
 * which the caller turns. */
#pragma once
#include "cli/client.h"

typedef struct Stream Stream;

/* The line has no newline, and may hold any other byte. A NUL follows it. */
typedef void (*LineFunction)(char *line, size_t length, void *data);

Stream *stream_open(Client *client, const char *route, LineFunction on_line, void *data,
                    GError **error);

/* True once the server has ended it, or it was cut. */
bool stream_is_over(const Stream *stream);

void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)
