/* Reads the logs that shims write, which may be growing and may have a hole in the middle. */
#pragma once
#include "base/clock.h"

typedef struct {
    Micros time;
    bool ends_line;
    const char *text; /* any bytes but a newline; good until the next call */
    size_t length;
    gint64 position; /* the offset just after it, which only grows */
} LogRecord;

typedef struct LogReader LogReader;

/* The file need not exist yet. It is opened only for each read, so readers are cheap. */
LogReader *log_reader_new(const char *path);
void log_reader_free(LogReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogReader, log_reader_free)

/* Moves to the start of the last `lines` lines. */
void log_reader_seek_tail(LogReader *reader, gint64 lines);

/* The next record, without consuming it, or NULL if there is none yet. Where the log's middle was
 * dropped, a record says so. */
const LogRecord *log_reader_peek(LogReader *reader);
void log_reader_advance(LogReader *reader);

/* The text of about the last `bytes` bytes, from the start of a line where possible, without NULs.
 */
char *log_tail(const char *path, size_t bytes);
