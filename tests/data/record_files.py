"""Writes record files from the formats' descriptions, sharing no code with the readers."""

import gzip
import struct
import zlib

import pytest

from wherry.data import DataError, open_reader

SNAPPY_START = b"\xff\x06\x00\x00sNaPpY"


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ _TABLE[(crc ^ byte) & 0xFF]
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def frame(kind, body):
    return bytes([kind]) + len(body).to_bytes(3, "little") + body


def snappy(data, step=50_000):
    """Frames of both kinds in turn, with padding between. Nothing is made smaller."""
    frames = [SNAPPY_START]
    for number, at in enumerate(range(0, len(data), step)):
        plain = data[at : at + step]
        block = varint(len(plain)) + b"\xf4" + struct.pack("<H", len(plain) - 1) + plain
        frames.append(frame(number % 2, masked_crc(plain) + (plain if number % 2 else block)))
        frames.append(frame(0xFE, b"\0" * (number % 3)))
    return b"".join(frames)


def chunk_around(stored, codec, count):
    return struct.pack("<5I", 0x01020304, zlib.crc32(stored), codec, len(stored), count) + stored


def chunk(records, codec=0):
    payload = b"".join(struct.pack("<I", len(record)) + record for record in records)
    pack = [bytes, snappy, lambda data: gzip.compress(data, 1)][codec]
    return chunk_around(pack(payload), codec, len(records))


def tfrecords(records):
    parts = (part for record in records for part in (struct.pack("<Q", len(record)), record))
    return b"".join(part + masked_crc(part) for part in parts)


def read_all(origin, lines=False, **params):
    shards = open_reader(str(origin), params, lines=lines).shards()
    reader = open_reader(str(origin), params, lines=lines)
    return [each for name, at, count in shards for each in reader.read(name, at, at + count)]


def refusal(origin, **params):
    with pytest.raises(DataError) as caught:
        read_all(origin, **params)
    return str(caught.value)
