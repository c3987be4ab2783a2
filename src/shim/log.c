#include "shim/log.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "shim/protocol.h"

#define DROPPED_TEXT "[wherry: the disk was full, so output was dropped here]"
enum { MAX_STAMP = 32, MAX_NOTICE = MAX_STAMP + sizeof DROPPED_TEXT + 4 };

long long wall_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void drop_middle(Log *log) {
    if (!log->hole_start && log->size >= log->limit / 2)
        log->hole_start = log->hole_end = log->size;
    if (!log->hole_start || log->size - log->hole_end <= log->limit / 2)
        return;
    /* Somewhat more than needed, so that this is rare. */
    log->hole_end = log->size - log->limit * 7 / 16;
    if (fallocate(log->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, log->hole_start,
                  log->hole_end - log->hole_start) == 0)
        return;
    /* This file system makes holes only by seeking past the end. */
    if (ftruncate(log->fd, log->hole_start) == 0)
        log->hole_end = log->size;
}

/* Even a part stays, since a follower may have read it. */
static bool write_at_end(Log *log, const char *bytes, size_t length) {
    ssize_t written = pwrite(log->fd, bytes, length, log->size);
    if (written > 0)
        log->size += written;
    return written == (ssize_t)length;
}

/* Its first newline ends a torn record. */
static size_t format_notice(char notice[MAX_NOTICE]) {
    return (size_t)snprintf(notice, MAX_NOTICE, "\n%lld %c " DROPPED_TEXT "\n", wall_microseconds(),
                            LOG_LINE_ENDS);
}

static bool write_notice(Log *log) {
    char notice[MAX_NOTICE];
    return write_at_end(log, notice, format_notice(notice));
}

/* On a full disk the output is dropped, and the job goes on. */
static void append(Log *log, const char *records, size_t length) {
    if (!log->has_dropped || write_notice(log))
        log->has_dropped = !write_at_end(log, records, length);
    drop_middle(log);
}

void log_finish(Log *log) {
    if (!log->has_dropped || write_notice(log))
        return;
    /* The only room left is that of the last bytes kept. */
    char notice[MAX_NOTICE];
    size_t length = format_notice(notice);
    if (log->size >= (off_t)(strlen(LOG_HEADER) + length)) {
        log->size -= (off_t)length;
        write_at_end(log, notice, length);
    }
}

void log_start(Log *log, int fd, off_t limit) {
    *log = (Log){.fd = fd, .limit = limit};
    append(log, LOG_HEADER, strlen(LOG_HEADER));
}

void log_add_record(Log *log, long long time, const char *text, size_t length, bool ends_line) {
    char record[LOG_MAX_TEXT + MAX_STAMP + 4];
    char *end = record + snprintf(record, MAX_STAMP + 2, "%lld %c ", time,
                                  ends_line ? LOG_LINE_ENDS : LOG_LINE_GOES_ON);
    end = mempcpy(end, text, length);
    *end++ = '\n';
    append(log, record, (size_t)(end - record));
}

ssize_t log_copy(Log *log, int pipe_fd) {
    static char text[LOG_MAX_TEXT];
    static char records[LOG_MAX_TEXT + MAX_STAMP + 4];
    ssize_t length = read(pipe_fd, text, sizeof text);
    if (length <= 0)
        return length;

    char stamp[MAX_STAMP];
    size_t stamp_length = (size_t)snprintf(stamp, sizeof stamp, "%lld ", wall_microseconds());
    char *out = records;
    for (const char *line = text, *end = text + length; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t line_length = (size_t)((newline ? newline : end) - line);
        if (stamp_length + line_length + 3 > sizeof records - (size_t)(out - records)) {
            append(log, records, (size_t)(out - records));
            out = records;
        }
        out = mempcpy(out, stamp, stamp_length);
        *out++ = newline ? LOG_LINE_ENDS : LOG_LINE_GOES_ON;
        *out++ = ' ';
        out = mempcpy(out, line, line_length);
        *out++ = '\n';
        line += line_length + (newline != NULL);
    }
    append(log, records, (size_t)(out - records));
    return length;
}
