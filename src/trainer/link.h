/* Messages over a stream socket, on the main loop. Each is a 32-bit and a 64-bit length, both
 * little-endian, then a JSON object of the first length and a payload of the second. */
#pragma once
#include "base/json.h"

enum { PROTOCOL = 1 };

typedef struct Link Link;

/* Memory that is kept from one message to the next, since fresh pages are slow. */
typedef struct {
    char *bytes;
    size_t length;
    size_t room;
} Buffer;

/* Keeps what it holds. False if there is no memory for it. */
bool buffer_resize(Buffer *buffer, size_t length);
void buffer_clear(Buffer *buffer);

/* Neither is called from within a call on the link, and both may free it. */
typedef struct {
    /* `payload` may be exchanged for another buffer. */
    void (*heard)(const json_t *message, Buffer *payload, void *data);
    void (*closed)(void *data);
} LinkHooks;

/* Takes `fd`. Until it is trusted, a link takes only a short greeting, and only for a moment. */
Link *link_new(int fd, const LinkHooks *hooks, void *data);
void link_trust(Link *link);
void link_free(Link *link);

/* Trusts the link if `greeting` has the job's token and our protocol, or else tells it why not. */
bool link_admit(Link *link, const json_t *greeting);

/* Says why the link is about to be freed, so that the other end does not try again. */
void link_refuse(Link *link, const char *reason);

/* Takes back a buffer that `heard` kept, for the next payload. */
void link_return_buffer(Link *link, Buffer *buffer);

/* All take `message`. A failure shows later, as `closed`. */
void link_send(Link *link, json_t *message);
/* `parts` holds GBytes, which are sent as they are then, not as they are now. */
void link_send_parts(Link *link, json_t *message, GPtrArray *parts);
/* Only as the first message on a unix socket. */
void link_send_descriptors(Link *link, json_t *message, const int fds[2]);

GPtrArray *parts_new(void);
