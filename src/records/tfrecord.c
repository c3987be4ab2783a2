/* A TFRecord is a 64-bit length, its checksum, the contents and their checksum. */
#include "records/records.h"

enum { LENGTH_BYTES = 8, HEADER_BYTES = 12, TRAILER_BYTES = 4 };

/* Far beyond any file, and low enough that sums cannot overflow. */
static const uint64_t MAX_LENGTH = UINT64_C(1) << 48;

static bool is_followed_by_its_checksum(const uint8_t *data, size_t size) {
    return records_checksum(data, size) == load_le32(data + size);
}

RecordsFault records_walk_tfrecords(const uint8_t *data, size_t size, RecordsProgress *progress) {
    *progress = (RecordsProgress){0};
    while (progress->consumed + HEADER_BYTES <= size) {
        const uint8_t *header = data + progress->consumed;
        if (!is_followed_by_its_checksum(header, LENGTH_BYTES))
            return RECORDS_BAD_CHECKSUM;
        uint64_t length = load_le32(header) | (uint64_t)load_le32(header + 4) << 32;
        if (length > MAX_LENGTH)
            return RECORDS_MALFORMED;
        uint64_t end = progress->consumed + HEADER_BYTES + length + TRAILER_BYTES;
        if (end <= size && !is_followed_by_its_checksum(header + HEADER_BYTES, length))
            return RECORDS_BAD_CHECKSUM;
        progress->consumed = end;
        progress->produced++;
    }
    return RECORDS_OK;
}
