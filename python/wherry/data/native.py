"""Calls the library that is built from src/records. Only Snappy and TFRecord need it."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path

from wherry.data.reader import DataError

LIBRARY = Path(__file__).with_name("_records.so")

_FAULTS = {0: None, 1: "is malformed", 2: "does not match its checksum"}


class _Progress(ctypes.Structure):
    _fields_ = (("consumed", ctypes.c_uint64), ("produced", ctypes.c_uint64))


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(LIBRARY))
    except OSError as error:
        raise DataError(
            f"reading Snappy or TFRecord needs a library that did not load ({error}); "
            "use the package that `wherry carry python DIR` writes on this kind of processor"
        ) from None
    span, progress = (ctypes.c_void_p, ctypes.c_size_t), ctypes.POINTER(_Progress)
    library.records_checksum.argtypes = span
    library.records_checksum.restype = ctypes.c_uint32
    library.records_unpack_snappy.argtypes = [*span, *span, progress]
    library.records_walk_tfrecords.argtypes = [*span, progress]
    return library


def checksum(data: bytes) -> int:
    """CRC-32C, masked as Snappy and TFRecord store it."""
    return int(_library().records_checksum(data, len(data)))


def unpack_snappy(frames: bytes, room: int) -> tuple[bytes, int, str | None]:
    """Unpacks the whole frames that fit in `room`: their bytes, the input used, and any fault."""
    out, progress = ctypes.create_string_buffer(room), _Progress()
    fault = _library().records_unpack_snappy(frames, len(frames), out, room, progress)
    return bytes(memoryview(out)[: progress.produced]), progress.consumed, _FAULTS[fault]


def walk_tfrecords(data: bytes) -> tuple[int, int, str | None]:
    """Checks the records that start in `data`: where the next starts, their count, any fault."""
    progress = _Progress()
    fault = _library().records_walk_tfrecords(data, len(data), progress)
    return progress.consumed, progress.produced, _FAULTS[fault]
