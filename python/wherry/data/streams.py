"""Random access to the plain bytes of a part of a file, whether stored as is, by Snappy or by gzip.

A packed stream is scanned once, which notes where unpacking can start again. A later read unpacks
only from the nearest such point.
"""

from __future__ import annotations

import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from typing import Any

from wherry.data import native
from wherry.data.source import Source

WINDOW = 64 << 10  # also the most that a Snappy frame holds

# Gives the plain bytes at an offset: at least so many, unless the stream ends. Offsets only rise.
Fetch = Callable[[int, int], bytes]
Unpacker = Any  # zlib does not export the type; None between gzip members


class Stream:
    """Bytes that are stored as they are."""

    def __init__(self, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self.size = stop - start  # when packed, known only once a scan has reached the end

    def scan(self, source: Source) -> Fetch:
        return lambda offset, least: self.read(source, offset, offset + WINDOW)

    def read(self, source: Source, start: int, stop: int) -> bytes:
        return source.read(self.start + start, min(self.start + stop, self.stop))

    def place(self, offset: int) -> str:
        return f"byte {self.start + offset}"

    def weight(self) -> int:
        return 0


class _PackedStream(Stream):
    def __init__(self, start: int, stop: int) -> None:
        super().__init__(start, stop)
        self.size = 0
        self._plain_offsets, self._stored_offsets = array("Q", [0]), array("Q", [start])

    def _pieces(self, source: Source) -> Iterator[bytes]:
        """All plain bytes. `size` counts each piece before the next is asked for."""
        raise NotImplementedError

    def _note_restart(self, stored_offset: int) -> None:
        self._plain_offsets.append(self.size)
        self._stored_offsets.append(stored_offset)

    def scan(self, source: Source) -> Fetch:
        pieces, held = self._pieces(source), b""

        def fetch(offset: int, least: int) -> bytes:
            nonlocal held
            while True:
                held = held[max(0, offset - (self.size - len(held))) :]
                if len(held) >= least or (piece := next(pieces, None)) is None:
                    return held
                held += piece
                self.size += len(piece)

        return fetch

    def place(self, offset: int) -> str:
        return f"byte {offset} of what is packed at byte {self.start}"

    def weight(self) -> int:
        return 16 * len(self._plain_offsets)


class SnappyStream(_PackedStream):
    def _pieces(self, source: Source) -> Iterator[bytes]:
        at = self.start
        while at < self.stop:
            end = at + 4 + int.from_bytes(source.read(at + 1, at + 4), "little")
            if end > self.stop:
                raise source.damaged(f"the Snappy frame at byte {at} runs past its chunk")
            yield self._unpack(source, at, end, WINDOW)
            at = end
            if self.size - self._plain_offsets[-1] >= WINDOW // 2 or at == self.stop:
                self._note_restart(at)

    def _unpack(self, source: Source, start: int, stop: int, room: int) -> bytes:
        plain, used, fault = native.unpack_snappy(source.read(start, stop), room)
        if fault:
            raise source.damaged(f"the Snappy frame at byte {start + used} {fault}")
        return plain

    def read(self, source: Source, start: int, stop: int) -> bytes:
        plain, stored = self._plain_offsets, self._stored_offsets
        first, last = bisect_right(plain, start) - 1, bisect_left(plain, stop)
        data = self._unpack(source, stored[first], stored[last], plain[last] - plain[first])
        return data[start - plain[first] : stop - plain[first]]


class GzipStream(_PackedStream):
    """Also reads zlib's format. A restart point is a copy of the unpacker, so there are few."""

    _EITHER_HEADER = 32 + zlib.MAX_WBITS
    _UNPACKER_BYTES = 56 << 10
    _STORED_STEP = 16 << 10
    _LEAST_GAP = 1 << 20

    def __init__(self, start: int, stop: int) -> None:
        super().__init__(start, stop)
        self._unpackers: list[Unpacker] = [None]

    def _inflate(
        self, source: Source, at: int, unpacker: Unpacker
    ) -> Iterator[tuple[bytes, int, Unpacker]]:
        """Each piece, with the offset and the unpacker that go on after it."""
        while at < self.stop or unpacker:
            unpacker = unpacker or zlib.decompressobj(self._EITHER_HEADER)
            stored = source.read(at, min(at + self._STORED_STEP, self.stop))
            try:
                piece = unpacker.decompress(stored, WINDOW)
            except zlib.error as error:
                raise source.damaged(f"the gzip data near byte {at} is corrupt ({error})") from None
            at += len(stored) - len(unpacker.unused_data or unpacker.unconsumed_tail)
            if unpacker.eof:
                unpacker = None  # another member may follow
            elif not stored and not piece:
                raise source.damaged(f"the gzip data is cut off at byte {at}")
            yield piece, at, unpacker

    def _pieces(self, source: Source) -> Iterator[bytes]:
        for piece, at, unpacker in self._inflate(source, self.start, None):
            yield piece
            # Gaps widen in a long stream, which bounds its weight.
            if self.size - self._plain_offsets[-1] >= max(self._LEAST_GAP, self.size // 128):
                self._note_restart(at)
                self._unpackers.append(unpacker and unpacker.copy())

    def read(self, source: Source, start: int, stop: int) -> bytes:
        first = bisect_right(self._plain_offsets, start) - 1
        offset, saved, parts = self._plain_offsets[first], self._unpackers[first], []
        pieces = self._inflate(source, self._stored_offsets[first], saved and saved.copy())
        for piece, _, _ in pieces:
            parts.append(piece[max(0, start - offset) : stop - offset])
            offset += len(piece)
            if offset >= stop:
                break
        return b"".join(parts)

    def weight(self) -> int:
        return super().weight() + self._UNPACKER_BYTES * (len(self._unpackers) - 1)
