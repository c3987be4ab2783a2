"""Finds records in a stream in which each follows its length, as in RecordIO and TFRecord."""

from __future__ import annotations

import struct
from array import array
from bisect import bisect_left, bisect_right

from wherry.data.source import Source
from wherry.data.streams import Stream


class FramedRecords:
    """Keeps one mark for each window of the stream, so its size does not grow with the count."""

    header = struct.Struct("<I")
    trailer_size = 0

    def __init__(self, source: Source, stream: Stream) -> None:
        self._stream = stream
        self._numbers, self._offsets = array("Q", [0]), array("Q", [0])
        self.count = offset = 0
        fetch = stream.scan(source)
        while len(window := fetch(offset, self.header.size)) >= self.header.size:
            size, count = self._walk(source, window, offset)
            offset, self.count = offset + size, self.count + count
            self._numbers.append(self.count)
            self._offsets.append(offset)
        if offset != stream.size:
            number = self.count + (offset < stream.size)
            raise source.damaged(f"record {number} is cut off at {stream.place(stream.size)}")

    def _walk(self, source: Source, window: bytes, offset: int) -> tuple[int, int]:
        """The size and count of the records whose headers are in the window."""
        length_at, step = self.header.unpack_from, self.header.size + self.trailer_size
        at, count, last = 0, 0, len(window) - self.header.size
        while at <= last:
            at += step + length_at(window, at)[0]
            count += 1
        return at, count

    def _load(self, source: Source, start: int, stop: int) -> bytes:
        return self._stream.read(source, start, stop)

    def read(self, source: Source, start: int, end: int) -> list[bytes]:
        first, last = bisect_right(self._numbers, start) - 1, bisect_left(self._numbers, end)
        data = self._load(source, self._offsets[first], self._offsets[last])
        length_at, header, trailer = self.header.unpack_from, self.header.size, self.trailer_size
        at, records = 0, []
        for _ in range(start - self._numbers[first]):
            at += header + length_at(data, at)[0] + trailer
        for _ in range(end - start):
            stop = at + header + length_at(data, at)[0]
            records.append(data[at + header : stop])
            at = stop + trailer
        return records

    def weight(self) -> int:
        return 16 * len(self._offsets) + self._stream.weight()
