/* Reads several attempts' logs as one, in the order of time, while they grow. */
#pragma once
#include "base/logfile.h"

typedef struct LogMerge LogMerge;

/* With `grew`, it follows the logs, and calls that when there may be more to read. Without, it
 * reads only what has been written so far. */
LogMerge *log_merge_new(void (*grew)(void *data), void *data);
void log_merge_free(LogMerge *merge);

/* Adds an attempt, `tail_lines` before its end or with -1 whole; or notes that it has ended. */
void log_merge_add(LogMerge *merge, const json_t *record, gint64 tail_lines);

/* Stops following, and looks at every log once more. */
void log_merge_close(LogMerge *merge);

typedef struct {
    const LogRecord *record; /* NULL if there is nothing for now */
    const char *id;
    const char *label;
} MergedRecord;

/* Consumes the next record, which is good until the next call. */
MergedRecord log_merge_next(LogMerge *merge);
