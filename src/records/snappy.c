/* Snappy's framed stream, and the raw blocks inside its frames. */
#include "records/records.h"

enum { FRAME_HEADER_BYTES = 4, CHECKSUM_BYTES = 4, MAX_FRAME_BYTES = 65536 };
enum { FRAME_PACKED = 0x00, FRAME_PLAIN = 0x01, FIRST_SKIPPABLE_FRAME = 0x80 };
enum { TAG_LITERAL, TAG_COPY_1, TAG_COPY_2, TAG_COPY_4 };
enum { LONGEST_INLINE_LITERAL = 60, WORD = 8 };

typedef struct {
    const uint8_t *at, *end;
} Input;

typedef struct {
    uint8_t *start, *at, *end;
} Output;

static inline size_t input_left(const Input *in) {
    return (size_t)(in->end - in->at);
}

static inline size_t output_left(const Output *out) {
    return (size_t)(out->end - out->at);
}

/* Reads a little-endian number of up to four bytes. */
static inline bool take_number(Input *in, size_t bytes, size_t *number) {
    if (input_left(in) < bytes)
        return false;
    *number = 0;
    for (size_t i = 0; i < bytes; i++)
        *number |= (size_t)*in->at++ << (8 * i);
    return true;
}

static bool take_varint(Input *in, uint64_t *number) {
    *number = 0;
    for (int shift = 0; shift < 35 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Touches up to WORD - 1 bytes past `size`, on both sides. */
static inline void copy_words(uint8_t *to, const uint8_t *from, size_t size) {
    for (size_t i = 0; i < size; i += WORD)
        __builtin_memcpy(to + i, from + i, WORD);
}

static inline void copy_bytes(uint8_t *to, const uint8_t *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = from[i];
}

static inline bool append_literal(Output *out, Input *in, size_t size) {
    size_t room = input_left(in) < output_left(out) ? input_left(in) : output_left(out);
    if (size > room)
        return false;
    if (room - size >= WORD)
        copy_words(out->at, in->at, size);
    else
        copy_bytes(out->at, in->at, size);
    in->at += size;
    out->at += size;
    return true;
}

/* The source may overlap what is written, which repeats it. */
static inline bool append_copy(Output *out, size_t distance, size_t size) {
    if (distance == 0 || distance > (size_t)(out->at - out->start) || size > output_left(out))
        return false;
    uint8_t *to = out->at;
    out->at += size;
    if (output_left(out) < WORD) {
        copy_bytes(to, to - distance, size);
    } else if (distance >= WORD) {
        copy_words(to, to - distance, size);
    } else {
        /* Once a short pattern fills a word, it can be copied from a multiple of its length. */
        static const uint8_t period[WORD] = {0, 8, 8, 9, 8, 10, 12, 14};
        copy_bytes(to, to - distance, WORD);
        if (size > WORD)
            copy_words(to + WORD, to + WORD - period[distance], size - WORD);
    }
    return true;
}

static inline bool unpack_element(Output *out, Input *in) {
    size_t kind = *in->at & 3, upper = *in->at >> 2, number;
    in->at++;
    switch (kind) {
    case TAG_LITERAL:
        if (upper < LONGEST_INLINE_LITERAL)
            return append_literal(out, in, upper + 1);
        return take_number(in, upper - LONGEST_INLINE_LITERAL + 1, &number) &&
               number < MAX_FRAME_BYTES && append_literal(out, in, number + 1);
    case TAG_COPY_1:
        return take_number(in, 1, &number) &&
               append_copy(out, (upper >> 3) << 8 | number, (upper & 7) + 4);
    case TAG_COPY_2:
        return take_number(in, 2, &number) && append_copy(out, number, upper + 1);
    default:
        return take_number(in, 4, &number) && append_copy(out, number, upper + 1);
    }
}

/* The elements must fill `out` exactly. */
static bool unpack_block(Output out, Input in) {
    while (in.at < in.end) {
        if (!unpack_element(&out, &in))
            return false;
    }
    return out.at == out.end;
}

/* Sets `size` to the frame's plain size, and writes nothing if that is more than `room`. */
static RecordsFault unpack_frame(uint8_t type, Input body, uint8_t *to, size_t room,
                                 uint64_t *size) {
    *size = 0;
    if (type >= FIRST_SKIPPABLE_FRAME)
        return RECORDS_OK;
    size_t checksum;
    if (type > FRAME_PLAIN || !take_number(&body, CHECKSUM_BYTES, &checksum))
        return RECORDS_MALFORMED;
    *size = input_left(&body);
    if ((type == FRAME_PACKED && !take_varint(&body, size)) || *size > MAX_FRAME_BYTES)
        return RECORDS_MALFORMED;
    if (*size > room)
        return RECORDS_OK;
    Output out = {to, to, to + *size};
    if (!(type == FRAME_PACKED ? unpack_block(out, body) : append_literal(&out, &body, *size)))
        return RECORDS_MALFORMED;
    return records_checksum(to, *size) == checksum ? RECORDS_OK : RECORDS_BAD_CHECKSUM;
}

RecordsFault records_unpack_snappy(const uint8_t *in, size_t size, uint8_t *out, size_t room,
                                   RecordsProgress *progress) {
    *progress = (RecordsProgress){0};
    while (size - progress->consumed >= FRAME_HEADER_BYTES) {
        const uint8_t *header = in + progress->consumed, *body = header + FRAME_HEADER_BYTES;
        size_t body_size = load_le32(header) >> 8, left = room - progress->produced;
        if (body_size > size - progress->consumed - FRAME_HEADER_BYTES)
            break;
        uint64_t plain_size;
        RecordsFault fault = unpack_frame(header[0], (Input){body, body + body_size},
                                          out + progress->produced, left, &plain_size);
        if (fault || plain_size > left)
            return fault;
        progress->consumed += FRAME_HEADER_BYTES + body_size;
        progress->produced += plain_size;
    }
    return RECORDS_OK;
}
