#include "cli/stream.h"

#include <string.h>

struct Stream {
    GInputStream *body;
    GCancellable *cancellable;
    LineFunction on_line;
    void *data;
    bool is_over;
    GString *unread;
    char chunk[64 * 1024];
};

static void hand_over_lines(Stream *stream) {
    char *line = stream->unread->str;
    char *end = line + stream->unread->len;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        stream->on_line(line, (size_t)(newline - line), stream->data);
    }
    g_string_erase(stream->unread, 0, line - stream->unread->str);
}

static void read_more(Stream *stream);

static void on_chunk(GObject *body, GAsyncResult *result, void *data) {
    Stream *stream = data;
    gssize length = g_input_stream_read_finish(stream->body, result, NULL);
    if (length <= 0 || g_cancellable_is_cancelled(stream->cancellable)) {
        stream->is_over = true;
        return;
    }
    g_string_append_len(stream->unread, stream->chunk, length);
    hand_over_lines(stream);
    read_more(stream);
}

static void read_more(Stream *stream) {
    g_input_stream_read_async(stream->body, stream->chunk, sizeof stream->chunk, G_PRIORITY_DEFAULT,
                              stream->cancellable, on_chunk, stream);
}

Stream *stream_open(Client *client, const char *route, LineFunction on_line, void *data,
                    GError **error) {
    GInputStream *body = client_download(client, route, NULL, error);
    if (!body)
        return NULL;
    Stream *stream = g_new0(Stream, 1);
    stream->body = body;
    stream->cancellable = g_cancellable_new();
    stream->on_line = on_line;
    stream->data = data;
    stream->unread = g_string_new(NULL);
    read_more(stream);
    return stream;
}

bool stream_is_over(const Stream *stream) {
    return stream->is_over;
}

void stream_free(Stream *stream) {
    g_cancellable_cancel(stream->cancellable);
    while (!stream->is_over)
        g_main_context_iteration(NULL, TRUE);
    body_abandon(stream->body);
    g_object_unref(stream->body);
    g_object_unref(stream->cancellable);
    g_string_free(stream->unread, TRUE);
    g_free(stream);
}
