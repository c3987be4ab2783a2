"""Reads and writes `tf.train.Example` without TensorFlow.

In protocol buffers' terms: field 1 of an Example is its features. Each field 1 of those is an entry
with a name (1) and a feature (2). A feature has one list, whose values are its field 1.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Union

import numpy as np

from wherry.data.reader import DataError

Values = Union[np.ndarray, list[bytes]]

_BYTES_LIST, _FLOAT_LIST, _INT64_LIST = 1, 2, 3
_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MASK_64 = (1 << 64) - 1
_MANY = 48  # from so many integers on, numpy is quicker than a loop


def _varint_at(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number & _MASK_64, at
    raise ValueError


def _fields(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each field's number and bytes. Thus packed and unpacked numbers read alike."""
    at, end = 0, len(data)
    while at < end:
        # Most tags and sizes take one byte, and a call costs more than the rest of this loop.
        tag, at = (data[at], at + 1) if data[at] < 0x80 else _varint_at(data, at)
        if tag & 7 == _DELIMITED:
            size, at = (data[at], at + 1) if data[at] < 0x80 else _varint_at(data, at)
        elif tag & 7 == _VARINT:
            size = _varint_at(data, at)[1] - at
        else:
            size = _FIXED_SIZES[tag & 7]
        if at + size > end or tag < 8:
            raise ValueError
        yield tag >> 3, data[at : at + size]
        at += size


def _parse_integers(data: bytes) -> np.ndarray:
    if len(data) < _MANY:
        at, numbers = 0, []
        while at < len(data):
            number, at = _varint_at(data, at)
            numbers.append(number)
        return np.array(numbers, np.uint64).view(np.int64)
    octets = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(octets < 0x80) + 1
    sizes = np.diff(ends, prepend=0)
    if octets[-1] >= 0x80 or sizes.max() > 10:
        raise ValueError
    shifts = 7 * (np.arange(len(octets)) - np.repeat(ends - sizes, sizes))
    return np.add.reduceat((octets & 0x7F).astype(np.int64) << shifts, ends - sizes)


def _parse_feature(feature: bytes) -> Values:
    for kind, body in _fields(feature):
        values = [value for number, value in _fields(body) if number == 1]
        if kind == _BYTES_LIST:
            return values
        if kind == _FLOAT_LIST:
            return np.frombuffer(b"".join(values), "<f4").astype(np.float32)
        if kind == _INT64_LIST:
            return _parse_integers(b"".join(values))
    return []


def parse_example(record: bytes) -> dict[str, Values]:
    """Each feature by name: a flat array of float32 or int64, or a list of bytes."""
    try:
        features = b"".join(body for number, body in _fields(record) if number == 1)
        entries = [dict(_fields(body)) for number, body in _fields(features) if number == 1]
        return {entry.get(1, b"").decode(): _parse_feature(entry.get(2, b"")) for entry in entries}
    except (LookupError, ValueError, TypeError):
        raise DataError(
            f"the record that starts {record[:24]!r} is not a tf.train.Example; "
            "parse it in the way that it was written"
        ) from None


def _varint(number: int) -> bytes:
    octets = bytearray()
    while number >= 0x80:
        octets.append(number & 0x7F | 0x80)
        number >>= 7
    octets.append(number)
    return bytes(octets)


def _field(number: int, body: bytes) -> bytes:
    return _varint(number << 3 | _DELIMITED) + _varint(len(body)) + body


def _pack_integers(values: np.ndarray) -> bytes:
    if values.size < _MANY:
        return b"".join(_varint(value & _MASK_64) for value in values.ravel().tolist())
    rests = values.reshape(-1, 1).astype(np.uint64) >> np.arange(0, 70, 7, dtype=np.uint64)
    octets = (rests & 0x7F).astype(np.uint8) | (rests >= 0x80).astype(np.uint8) << 7
    is_needed = rests > 0
    is_needed[:, 0] = True
    return bytes(octets[is_needed].tobytes())


def _pack_feature(values: Values) -> bytes:
    if isinstance(values, list):
        return _field(_BYTES_LIST, b"".join(_field(1, value) for value in values))
    if values.dtype.kind == "f":
        return _field(_FLOAT_LIST, _field(1, values.astype("<f4", copy=False).tobytes()))
    return _field(_INT64_LIST, _field(1, _pack_integers(values)))


def pack_example(features: dict[str, Values]) -> bytes:
    """The reverse of `parse_example`. Arrays of any shape are flattened."""
    entries = (
        _field(1, _field(1, name.encode()) + _field(2, _pack_feature(values)))
        for name, values in features.items()
    )
    return _field(1, b"".join(entries))
