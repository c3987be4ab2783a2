/* The reader, against what the shim's own writer writes. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/logfile.h"
#include "shim/log.h"
#include "support.h"

typedef struct {
    char *path;
    Log log;
    int pipe[2];
} Writer;

static Writer writer_open(off_t limit) {
    Writer writer;
    log_start(&writer.log, g_file_open_tmp(NULL, &writer.path, NULL), limit);
    g_assert_no_errno(pipe2(writer.pipe, O_NONBLOCK));
    return writer;
}

static void writer_close(Writer *writer) {
    unlink(writer->path);
    g_free(writer->path);
    close(writer->log.fd);
    close(writer->pipe[0]);
    close(writer->pipe[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_close)

static void print(Writer *writer, const char *text) {
    g_assert_true(fd_write_all(writer->pipe[1], text, strlen(text)));
    while (log_copy(&writer->log, writer->pipe[0]) > 0)
        continue;
}

static void print_lines(Writer *writer, int count) {
    for (int number = 1; number <= count; number++) {
        g_autofree char *line = g_strdup_printf("line %d\n", number);
        print(writer, line);
    }
}

static char *read_rest(LogReader *reader) {
    GString *text = g_string_new(NULL);
    gint64 position = 0;
    for (const LogRecord *record; (record = log_reader_peek(reader)); log_reader_advance(reader)) {
        g_assert_cmpint(record->position, >, position);
        position = record->position;
        g_string_append_len(text, record->text, (gssize)record->length);
        g_string_append(text, record->ends_line ? "\n" : "");
    }
    return g_string_free(text, FALSE);
}

static void assert_rest(LogReader *reader, const char *expected) {
    g_autofree char *text = read_rest(reader);
    g_assert_cmpstr(text, ==, expected);
}

static void test_missing_file(void) {
    g_autoptr(LogReader) reader = log_reader_new("/nonexistent/log");
    log_reader_seek_tail(reader, 3);
    g_assert_null(log_reader_peek(reader));
}

static void test_follows_growth(void) {
    g_auto(Writer) writer = writer_open(1 << 20);
    g_autoptr(LogReader) reader = log_reader_new(writer.path);
    assert_rest(reader, "");
    print(&writer, "one\n\n10%\r");
    assert_rest(reader, "one\n\n10%\r");
    print(&writer, "100%\n");
    assert_rest(reader, "100%\n");
}

static void test_waits_for_a_whole_record(void) {
    g_auto(Writer) writer = writer_open(1 << 20);
    g_autoptr(LogReader) reader = log_reader_new(writer.path);
    g_assert_cmpint(pwrite(writer.log.fd, "17 F torn", 9, writer.log.size), ==, 9);
    assert_rest(reader, "");
    print(&writer, "whole\n");
    assert_rest(reader, "whole\n");
}

static void test_any_output_reads_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Writer) writer = writer_open(1 << 30);
    g_autoptr(LogReader) reader = log_reader_new(writer.path);
    for (int round = 0; round < 40; round++) {
        int length = g_rand_int_range(random, 1, 50000);
        g_autofree char *text = g_strnfill((gsize)length, 'x');
        for (int count = g_rand_int_range(random, 0, 3) * 500; count > 0; count--)
            text[g_rand_int_range(random, 0, length)] = "\n\r \xFF"[count % 4];
        print(&writer, text);
        assert_rest(reader, text);
    }
}

static void test_tail(void) {
    g_auto(Writer) writer = writer_open(1 << 20);
    print_lines(&writer, 3000);
    print(&writer, "in two ");
    print(&writer, "parts\n");
    g_autoptr(LogReader) reader = log_reader_new(writer.path);
    log_reader_seek_tail(reader, 2);
    assert_rest(reader, "line 3000\nin two parts\n");
    log_reader_seek_tail(reader, 0);
    assert_rest(reader, "");
    log_reader_seek_tail(reader, 2501);
    g_autofree char *most = read_rest(reader);
    g_assert_true(g_str_has_prefix(most, "line 501\n"));
    log_reader_seek_tail(reader, 99999);
    g_autofree char *all = read_rest(reader);
    g_assert_true(g_str_has_prefix(all, "line 1\n"));
    g_autofree char *end = log_tail(writer.path, 26);
    g_assert_cmpstr(end, ==, "line 3000\nin two parts\n");
}

static void test_dropped_middle(void) {
    static const int COUNTS[] = {400, 10000}; /* a hole smaller than the buffer, and a larger one */
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTS); i++) {
        g_auto(Writer) writer = writer_open(4096);
        print_lines(&writer, COUNTS[i]);
        g_autoptr(LogReader) reader = log_reader_new(writer.path);
        g_autofree char *text = read_rest(reader);
        g_autofree char *pattern = g_strdup_printf(
            "^line 1\n(line \\d+\n)+\\[wherry: .*dropped]\n(line \\d+\n)+line %d\n$", COUNTS[i]);
        g_assert_true(g_regex_match_simple(pattern, text, 0, 0));
        g_assert_cmpuint(strlen(text), <, 4096);
    }
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/logfile/missing-file", test_missing_file);
    g_test_add_func("/logfile/follows-growth", test_follows_growth);
    g_test_add_func("/logfile/waits-for-a-whole-record", test_waits_for_a_whole_record);
    g_test_add_func("/logfile/any-output-reads-back", test_any_output_reads_back);
    g_test_add_func("/logfile/tail", test_tail);
    g_test_add_func("/logfile/dropped-middle", test_dropped_middle);
    return g_test_run();
}
