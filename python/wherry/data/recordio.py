"""RecordIO: a run of chunks, each a header and its packed records. See docs/elastic-data.md."""

from __future__ import annotations

import gzip
import struct
import zlib
from array import array
from bisect import bisect_right
from collections.abc import Sequence

from wherry.data.framed import FramedRecords
from wherry.data.reader import DataError
from wherry.data.source import Source
from wherry.data.streams import GzipStream, SnappyStream, Stream

MAGIC = b"\x04\x03\x02\x01"
PLAIN, SNAPPY, GZIP = range(3)

_HEADER = struct.Struct("<4sIIII")  # magic, checksum, codec, stored size, count
_STREAMS = {PLAIN: Stream, SNAPPY: SnappyStream, GZIP: GzipStream}
# Even empty records take four bytes each, and a codec packs only so well.
_MOST_RECORDS_A_BYTE = {PLAIN: 0.25, SNAPPY: 6, GZIP: 260}
_CHECKSUM_STEP = 1 << 20


def pack_chunk(records: Sequence[bytes], codec: int) -> bytes:
    """A chunk of these records. The codec is PLAIN or GZIP."""
    length = FramedRecords.header.pack
    payload = b"".join(part for record in records for part in (length(len(record)), record))
    if codec == GZIP:
        payload = gzip.compress(payload, compresslevel=1, mtime=0)
    return _HEADER.pack(MAGIC, zlib.crc32(payload), codec, len(payload), len(records)) + payload


def _read_header(source: Source, at: int) -> tuple[int, int, int, int]:
    """The checksum, codec, stored size and count of the chunk at this byte."""
    header = source.read(at, at + _HEADER.size)
    if not MAGIC.startswith(header[:4]):
        raise source.damaged(f"no RecordIO chunk starts at byte {at}")
    if len(header) < _HEADER.size:
        raise source.damaged(f"the chunk at byte {at} is cut off in its header")
    _, checksum, codec, size, count = _HEADER.unpack(header)
    # The older format has its checksum where the codec is now, and its codec, 1 to 3, after that.
    if codec not in _STREAMS and size in (1, 2, 3):
        raise DataError(
            f"{source.path}: the chunk at byte {at} is in the older RecordIO format, from before "
            "pyrecordio 0.0.6, which ElasticDL does not read either; "
            "write the data again with `wherry convert`"
        )
    if codec not in _STREAMS:
        raise source.damaged(f"the chunk at byte {at} has the unknown compression {codec}")
    if size > (left := source.size - at - _HEADER.size):
        raise source.damaged(f"the chunk at byte {at} is cut off after {left} of {size} bytes")
    if count > size * _MOST_RECORDS_A_BYTE[codec]:
        raise source.damaged(f"the chunk at byte {at} claims {count} records in {size} bytes")
    return checksum, codec, size, count


def _check_chunk(source: Source, at: int) -> FramedRecords:
    expected, codec, size, count = _read_header(source, at)
    start, stop, checksum = at + _HEADER.size, at + _HEADER.size + size, 0
    for step in range(start, stop, _CHECKSUM_STEP):
        checksum = zlib.crc32(source.read(step, min(step + _CHECKSUM_STEP, stop)), checksum)
    if checksum != expected:
        raise source.damaged(f"the chunk at byte {at} does not match its checksum")
    records = FramedRecords(source, _STREAMS[codec](start, stop))
    if records.count != count:
        raise source.damaged(
            f"the chunk at byte {at} claims {count} records, but holds {records.count}"
        )
    return records


class RecordIOFile:
    """Counting reads only the headers. A chunk is checked and indexed when it is first needed."""

    def __init__(self, source: Source) -> None:
        self._numbers, self._offsets = array("Q", [0]), array("Q")
        self.count = at = 0
        while at < source.size:
            _, _, size, count = _read_header(source, at)
            if count:
                self.count += count
                self._numbers.append(self.count)
                self._offsets.append(at)
            else:
                _check_chunk(source, at)  # no read would ever notice that this count is false
            at += _HEADER.size + size

    def _chunk(self, source: Source, at: int) -> FramedRecords:
        return source.index(at, lambda: _check_chunk(source, at))

    def read(self, source: Source, start: int, end: int) -> list[bytes]:
        records = []
        while start < end:
            chunk = bisect_right(self._numbers, start) - 1
            first, stop = self._numbers[chunk], min(end, self._numbers[chunk + 1])
            held = self._chunk(source, self._offsets[chunk])
            records += held.read(source, start - first, stop - first)
            start = stop
        return records

    def weight(self) -> int:
        return 16 * len(self._offsets)
