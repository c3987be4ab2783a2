/* What reading records needs and Python is too slow for. python/wherry/data/native.py loads this
 * library and mirrors these types. It uses no libc, so that it loads in any image.
 * Nothing here allocates or trusts its input. Any thread may call. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORDS_PUBLIC __attribute__((visibility("default")))

typedef enum { RECORDS_OK, RECORDS_MALFORMED, RECORDS_BAD_CHECKSUM } RecordsFault;

/* How far a call came. After a fault, `consumed` is where the faulty frame or record starts. */
typedef struct {
    uint64_t consumed;
    uint64_t produced;
} RecordsProgress;

/* CRC-32C, masked as Snappy and TFRecord both store it. */
RECORDS_PUBLIC uint32_t records_checksum(const uint8_t *data, size_t size);

/* Unpacks frames of a Snappy stream, starting at any frame. It stops without a fault before a frame
 * that is incomplete or has no room in `out`. `produced` counts bytes. */
RECORDS_PUBLIC RecordsFault records_unpack_snappy(const uint8_t *in, size_t size, uint8_t *out,
                                                  size_t room, RecordsProgress *progress);

/* Steps over each TFRecord whose header is in `data`, so `consumed` may pass `size`. It checks all
 * headers, and the contents that are whole. `produced` counts records. */
RECORDS_PUBLIC RecordsFault records_walk_tfrecords(const uint8_t *data, size_t size,
                                                   RecordsProgress *progress);

static inline uint32_t load_le32(const uint8_t *at) {
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}
