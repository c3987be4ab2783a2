"""TFRecord files, plain or packed whole by gzip or zlib."""

from __future__ import annotations

import struct
import zlib

from wherry.data import native
from wherry.data.framed import FramedRecords
from wherry.data.source import Source
from wherry.data.streams import GzipStream, Stream

HEAD_BYTES = 4096


def _starts_with_record(head: bytes) -> bool:
    return len(head) >= 12 and native.checksum(head[:8]) == int.from_bytes(head[8:12], "little")


def _is_packed(head: bytes) -> bool:
    unpacker = zlib.decompressobj(32 + zlib.MAX_WBITS)
    try:
        plain = unpacker.decompress(head, 12)
    except zlib.error:
        return False
    return _starts_with_record(plain) or (unpacker.eof and not plain)


def is_tfrecord(head: bytes) -> bool:
    return _starts_with_record(head) or _is_packed(head)


class TFRecordFile(FramedRecords):
    header = struct.Struct("<Q4x")
    trailer_size = 4

    def __init__(self, source: Source) -> None:
        head = source.read(0, HEAD_BYTES)
        kind = GzipStream if not _starts_with_record(head) and _is_packed(head) else Stream
        super().__init__(source, kind(0, source.size))

    def _walk(self, source: Source, window: bytes, offset: int) -> tuple[int, int]:
        size, count, fault = native.walk_tfrecords(window)
        if fault:
            raise source.damaged(f"the record at {self._stream.place(offset + size)} {fault}")
        return size, count

    def _load(self, source: Source, start: int, stop: int) -> bytes:
        data = super()._load(source, start, stop)
        self._walk(source, data, start)  # the scan passed over contents that left its window
        return data
