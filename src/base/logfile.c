#include "base/logfile.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "shim/protocol.h"

enum { BUFFER_BYTES = 2 * LOG_MAX_TEXT };

static const char GAP_TEXT[] =
    "[wherry: this log is over the limit logBytes, so its middle was dropped]";

struct LogReader {
    char *path;
    char *buffer; /* NULL while nothing is waiting */
    size_t length, used;
    gint64 offset; /* of buffer[used] */
    bool mid_record;
    bool has_record;
    LogRecord record;
};

LogReader *log_reader_new(const char *path) {
    LogReader *reader = g_new0(LogReader, 1);
    reader->path = g_strdup(path);
    return reader;
}

void log_reader_free(LogReader *reader) {
    g_free(reader->path);
    g_free(reader->buffer);
    g_free(reader);
}

static void seek(LogReader *reader, gint64 offset, bool mid_record) {
    g_clear_pointer(&reader->buffer, g_free);
    reader->length = reader->used = 0;
    reader->offset = offset;
    reader->mid_record = mid_record;
    reader->has_record = false;
}

static gint64 file_size(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? file.st_size : 0;
}

static void refill(LogReader *reader) {
    seek(reader, reader->offset, reader->mid_record);
    AUTO_FD int fd = open(reader->path, O_RDONLY | O_CLOEXEC);
    char bytes[BUFFER_BYTES];
    ssize_t length = fd < 0 ? 0 : pread(fd, bytes, sizeof bytes, reader->offset);
    reader->length = (size_t)MAX(length, 0);
    reader->buffer = g_memdup2(bytes, reader->length);
}

static void skip_hole(LogReader *reader) {
    AUTO_FD int fd = open(reader->path, O_RDONLY | O_CLOEXEC);
    do {
        gint64 next = reader->offset + (gint64)(reader->length - reader->used);
        gint64 data = fd < 0 ? -1 : lseek(fd, next, SEEK_DATA);
        reader->offset = MAX(next, data);
        refill(reader);
    } while (reader->length && !memchr(reader->buffer, '\n', reader->length));
    reader->mid_record = true;
    reader->record =
        (LogRecord){reader->record.time, true, GAP_TEXT, strlen(GAP_TEXT), reader->offset};
    reader->has_record = true;
}

/* "TIME F TEXT", without its newline. The header, and what a hole has torn, are no records. */
static bool parse(const char *line, const char *end, LogRecord *record) {
    Micros time = 0;
    const char *next = line;
    for (; next < end && next - line < 18 && g_ascii_isdigit(*next); next++)
        time = time * 10 + (*next - '0');
    if (next == line || end - next < 3 || next[0] != ' ' || next[2] != ' ' ||
        (next[1] != LOG_LINE_ENDS && next[1] != LOG_LINE_GOES_ON))
        return false;
    *record = (LogRecord){time, next[1] == LOG_LINE_ENDS, next + 3, (size_t)(end - next - 3)};
    return true;
}

static const char *find_newline(const LogReader *reader) {
    return reader->buffer
               ? memchr(reader->buffer + reader->used, '\n', reader->length - reader->used)
               : NULL;
}

const LogRecord *log_reader_peek(LogReader *reader) {
    while (!reader->has_record) {
        if (!find_newline(reader))
            refill(reader);
        const char *end = find_newline(reader);
        if (!end && reader->length == BUFFER_BYTES) {
            skip_hole(reader);
            break;
        }
        if (!end) {
            seek(reader, reader->offset, reader->mid_record);
            return NULL;
        }
        const char *line = reader->buffer + reader->used;
        reader->used += (size_t)(end + 1 - line);
        reader->offset += end + 1 - line;
        if (!reader->mid_record && *line == '\0')
            reader->record = (LogRecord){reader->record.time, true, GAP_TEXT, strlen(GAP_TEXT)};
        reader->has_record =
            !reader->mid_record && (*line == '\0' || parse(line, end, &reader->record));
        reader->record.position = reader->offset;
        reader->mid_record = false;
    }
    return &reader->record;
}

void log_reader_advance(LogReader *reader) {
    reader->has_record = false;
}

static void seek_before_end(LogReader *reader, gint64 size, gint64 bytes) {
    seek(reader, MAX(size - bytes, 0), size > bytes);
}

void log_reader_seek_tail(LogReader *reader, gint64 lines) {
    gint64 size = file_size(reader->path);
    g_autoptr(GArray) line_starts = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (gint64 window = BUFFER_BYTES;; window *= 4) {
        seek_before_end(reader, size, window);
        g_array_set_size(line_starts, 0);
        gint64 end = 0;
        /* Whether a line starts at the window's first record is not known. */
        bool at_line_start = window >= size;
        for (const LogRecord *record; end < size && (record = log_reader_peek(reader));
             log_reader_advance(reader)) {
            if (at_line_start)
                g_array_append_val(line_starts, end);
            at_line_start = record->ends_line;
            end = record->position;
        }
        if (line_starts->len >= lines || window >= size) {
            gint64 first = MAX((gint64)line_starts->len - lines, 0);
            seek(reader, first < line_starts->len ? g_array_index(line_starts, gint64, first) : end,
                 false);
            return;
        }
    }
}

char *log_tail(const char *path, size_t bytes) {
    g_autoptr(LogReader) reader = log_reader_new(path);
    gint64 size = file_size(path);
    /* Records' own stamps take room too. */
    seek_before_end(reader, size, (gint64)bytes * 2 + BUFFER_BYTES);
    GString *text = g_string_new(NULL);
    for (const LogRecord *record; (record = log_reader_peek(reader)) && record->position <= size;
         log_reader_advance(reader)) {
        for (size_t i = 0; i < record->length; i++)
            g_string_append_c(text, record->text[i] ? record->text[i] : ' ');
        if (record->ends_line)
            g_string_append_c(text, '\n');
    }
    if (text->len > bytes) {
        const char *newline = memchr(text->str + text->len - bytes, '\n', bytes - 1);
        g_string_erase(text, 0, newline ? newline + 1 - text->str : (gssize)(text->len - bytes));
    }
    return g_string_free(text, FALSE);
}
