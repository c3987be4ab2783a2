/* Writes a container's output as timed records. Past its limit, the middle of the file becomes a
 * hole: the start and the end are kept, and every record keeps its offset. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int fd;
    off_t limit;
    off_t size;
    off_t hole_start; /* 0 until the first half of the limit is full */
    off_t hole_end;
    bool has_dropped; /* output that could not be written, and the log has yet to say so */
} Log;

void log_start(Log *log, int fd, off_t limit);

/* `text` has no newline, and at most LOG_MAX_TEXT bytes. */
void log_add_record(Log *log, long long time, const char *text, size_t length, bool ends_line);

/* Copies what is waiting in the pipe. Returns what read() did. */
ssize_t log_copy(Log *log, int pipe_fd);

/* Says so if the last output was dropped, even if the disk is still full. */
void log_finish(Log *log);

long long wall_microseconds(void);
