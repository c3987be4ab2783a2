#include "trainer/link.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"

enum { LONGEST_GREETING = 4096, LONGEST_MESSAGE = 256 << 20, GREETING_SECONDS = 30 };

typedef struct __attribute__((packed)) {
    guint32 message;
    guint64 payload;
} Lengths;

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

struct Link {
    int fd;
    const LinkHooks *hooks;
    void *data;
    guint reader, writer, greeting_timer;
    Lengths lengths;
    Buffer message, payload;
    size_t received; /* of all three */
    GQueue outbox;
    size_t sent; /* of the outbox's first */
};

bool buffer_resize(Buffer *buffer, size_t length) {
    if (length > buffer->room) {
        char *larger = g_try_realloc(buffer->bytes, length);
        if (!larger)
            return false;
        buffer->bytes = larger;
        buffer->room = length;
    }
    buffer->length = length;
    return true;
}

void buffer_clear(Buffer *buffer) {
    g_free(buffer->bytes);
    *buffer = (Buffer){0};
}

typedef enum { READ_WHOLE, READ_PART, READ_ENDED } Reading;

/* Fills `length` bytes that begin `before` bytes into the frame. */
static Reading read_piece(Link *link, void *piece, size_t before, size_t length) {
    while (link->received < before + length) {
        size_t have = link->received - before;
        ssize_t got = read(link->fd, (char *)piece + have, length - have);
        if (got <= 0)
            return got < 0 && (errno == EAGAIN || errno == EINTR) ? READ_PART : READ_ENDED;
        link->received += got;
    }
    return READ_WHOLE;
}

static Reading read_frame(Link *link) {
    Reading reading = read_piece(link, &link->lengths, 0, sizeof(Lengths));
    if (reading != READ_WHOLE)
        return reading;
    Lengths lengths = link->lengths;
    bool is_allowed = link->greeting_timer
                          ? lengths.message <= LONGEST_GREETING && lengths.payload == 0
                          : lengths.message <= LONGEST_MESSAGE;
    if (!is_allowed || !buffer_resize(&link->message, lengths.message) ||
        !buffer_resize(&link->payload, lengths.payload))
        return READ_ENDED;
    reading = read_piece(link, link->message.bytes, sizeof lengths, lengths.message);
    if (reading != READ_WHOLE)
        return reading;
    return read_piece(link, link->payload.bytes, sizeof lengths + lengths.message, lengths.payload);
}

static gboolean on_readable(int fd, GIOCondition condition, void *data) {
    Link *link = data;
    Reading reading = read_frame(link);
    if (reading == READ_PART)
        return G_SOURCE_CONTINUE;
    link->received = 0;
    g_autoptr(GError) error = NULL;
    json_auto_t *message = reading == READ_WHOLE
                               ? json_parse(link->message.bytes, link->message.length, &error)
                               : NULL;
    if (error && !link->greeting_timer)
        link_refuse(link, error->message);
    if (message) {
        link->hooks->heard(message, &link->payload, link->data);
        return G_SOURCE_CONTINUE;
    }
    link->reader = 0;
    link->hooks->closed(link->data);
    return G_SOURCE_REMOVE;
}

static gboolean on_silence(void *data) {
    const Link *link = data;
    shutdown(link->fd, SHUT_RDWR);
    return G_SOURCE_CONTINUE;
}

Link *link_new(int fd, const LinkHooks *hooks, void *data) {
    Link *link = g_memdup2(&(Link){fd, hooks, data}, sizeof(Link));
    g_unix_set_fd_nonblocking(fd, TRUE, NULL);
    link->reader = g_unix_fd_add(fd, G_IO_IN | G_IO_HUP | G_IO_ERR, on_readable, link);
    link->greeting_timer = g_timeout_add_seconds(GREETING_SECONDS, on_silence, link);
    return link;
}

void link_trust(Link *link) {
    g_clear_handle_id(&link->greeting_timer, g_source_remove);
}

void link_free(Link *link) {
    if (!link)
        return;
    g_clear_handle_id(&link->reader, g_source_remove);
    g_clear_handle_id(&link->writer, g_source_remove);
    link_trust(link);
    close(link->fd);
    buffer_clear(&link->message);
    buffer_clear(&link->payload);
    g_queue_clear_full(&link->outbox, (GDestroyNotify)g_bytes_unref);
    g_free(link);
}

/* Digests are compared, so that the time taken tells nothing of the token. */
static bool is_token(const char *given) {
    g_autofree char *theirs = g_compute_checksum_for_string(G_CHECKSUM_SHA256, given, -1);
    g_autofree char *ours =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, g_getenv("WHERRY_TOKEN"), -1);
    return text_is(theirs, ours);
}

void link_refuse(Link *link, const char *reason) {
    link_send(link, json_pack("{s:o}", "refused", json_text(reason)));
}

void link_return_buffer(Link *link, Buffer *buffer) {
    if (link->received == 0 && buffer->room > link->payload.room) {
        buffer_clear(&link->payload);
        link->payload = *buffer;
        *buffer = (Buffer){0};
    }
    buffer_clear(buffer);
}

bool link_admit(Link *link, const json_t *greeting) {
    const char *refusal = NULL;
    if (!is_token(json_string_or(greeting, "token", "")))
        refusal = "WHERRY_TOKEN is not this job's token";
    else if (json_integer_or(greeting, "protocol", 0) != PROTOCOL)
        refusal = "the job's pods are of different releases of Wherry; suspend and resume it";
    if (refusal)
        link_refuse(link, refusal);
    else
        link_trust(link);
    return !refusal;
}

static void forget_sent(Link *link, size_t count) {
    link->sent += count;
    for (GBytes *first; (first = g_queue_peek_head(&link->outbox));) {
        if (link->sent < g_bytes_get_size(first))
            break;
        link->sent -= g_bytes_get_size(first);
        g_bytes_unref(g_queue_pop_head(&link->outbox));
    }
}

/* Returns whether more is left to send. */
static bool send_some(Link *link, struct msghdr header) {
    struct iovec pieces[64];
    header.msg_iov = pieces;
    size_t skipped = link->sent;
    for (GList *each = link->outbox.head; each && header.msg_iovlen < G_N_ELEMENTS(pieces);
         each = each->next) {
        size_t length;
        const char *bytes = g_bytes_get_data(each->data, &length);
        pieces[header.msg_iovlen++] = (struct iovec){(char *)bytes + skipped, length - skipped};
        skipped = 0;
    }
    ssize_t count = sendmsg(link->fd, &header, MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        shutdown(link->fd, SHUT_RDWR);
        return false;
    }
    forget_sent(link, MAX(count, 0));
    return link->outbox.length > 0;
}

static gboolean on_writable(int fd, GIOCondition condition, void *data) {
    Link *link = data;
    if (!send_some(link, (struct msghdr){0}))
        link->writer = 0;
    return link->writer != 0;
}

static void post(Link *link, json_t *message, const GPtrArray *parts, struct msghdr header) {
    char *text = json_compact(message);
    json_decref(message);
    Lengths lengths = {strlen(text), 0};
    for (guint i = 0; parts && i < parts->len; i++)
        lengths.payload += g_bytes_get_size(parts->pdata[i]);
    g_queue_push_tail(&link->outbox, g_bytes_new(&lengths, sizeof lengths));
    g_queue_push_tail(&link->outbox, g_bytes_new_take(text, lengths.message));
    for (guint i = 0; parts && i < parts->len; i++) {
        if (g_bytes_get_size(parts->pdata[i]))
            g_queue_push_tail(&link->outbox, g_bytes_ref(parts->pdata[i]));
    }
    if (!link->writer && send_some(link, header))
        link->writer = g_unix_fd_add(link->fd, G_IO_OUT, on_writable, link);
}

void link_send(Link *link, json_t *message) {
    post(link, message, NULL, (struct msghdr){0});
}

void link_send_parts(Link *link, json_t *message, GPtrArray *parts) {
    post(link, message, parts, (struct msghdr){0});
}

void link_send_descriptors(Link *link, json_t *message, const int fds[2]) {
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(2 * sizeof(int))];
    } control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(2 * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.room + CMSG_LEN(0), fds, 2 * sizeof(int));
    post(link, message, NULL,
         (struct msghdr){.msg_control = &control, .msg_controllen = sizeof control});
}

GPtrArray *parts_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}
