/* CRC-32C, eight bytes at a step. */
#include "records/records.h"

static const uint32_t CASTAGNOLI = 0x82f63b78, MASK_DELTA = 0xa282ead8;

/* table[n][byte] is the remainder of that byte with n zero bytes after it. */
static uint32_t table[8][256];

__attribute__((constructor)) static void fill_table(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int zeros = 0; zeros < 8; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                crc = (crc >> 1) ^ (crc & 1 ? CASTAGNOLI : 0);
            table[zeros][byte] = crc;
        }
    }
}

static inline uint32_t remainder_of_word(uint32_t word, int zeros) {
    return table[zeros + 3][word & 0xff] ^ table[zeros + 2][(word >> 8) & 0xff] ^
           table[zeros + 1][(word >> 16) & 0xff] ^ table[zeros][word >> 24];
}

uint32_t records_checksum(const uint8_t *data, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; data += 8, size -= 8)
        crc =
            remainder_of_word(load_le32(data + 4), 0) ^ remainder_of_word(crc ^ load_le32(data), 4);
    for (; size > 0; data++, size--)
        crc = (crc >> 8) ^ table[0][(crc ^ *data) & 0xff];
    crc = ~crc;
    return (crc >> 15 | crc << 17) + MASK_DELTA;
}
