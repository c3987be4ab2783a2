"""Arrays as records: the nth record holds the nth row of each."""

from __future__ import annotations

import gzip
import math
import os
import re
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np

from wherry.data.example import Values
from wherry.data.listing import some_of
from wherry.data.reader import DataError

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_CHECK_BYTES = 16 << 20


def _load_idx(path: str, is_packed: bool) -> np.ndarray:
    data = Path(path).read_bytes()
    data = gzip.decompress(data) if is_packed else data
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _IDX_TYPES:
        is_table = path.lower().endswith((".csv", ".tsv"))
        fix = "`wherry train` reads CSV as it is" if is_table else "save it with numpy.save"
        raise DataError(f"{path} is not .npy, .npz or MNIST's idx format; {fix}")
    shape, dtype = struct.unpack_from(f">{data[3]}I", data, 4), np.dtype(_IDX_TYPES[data[2]])
    start = 4 + 4 * len(shape)
    if (size := start + math.prod(shape) * dtype.itemsize) != len(data):
        raise DataError(f"{path} has {len(data)} bytes, but its shape needs {size}; copy it again")
    return np.frombuffer(data, dtype, offset=start).reshape(shape)


def _load_file(path: str, member: str | None) -> dict[str, np.ndarray]:
    with open(path, "rb") as file:
        head = file.read(6)
    if head.startswith(b"PK"):
        with np.load(path) as archive:
            if member is not None and member not in archive.files:
                raise DataError(f"{path} has no array {member}; it has {some_of(archive.files)}")
            return {name: archive[name] for name in ([member] if member else archive.files)}
    if member is not None:
        raise DataError(f"{path} is not an .npz file; leave out :{member}")
    if head == b"\x93NUMPY":
        return {Path(path).stem: np.load(path, mmap_mode="r")}
    array = _load_idx(path, head.startswith(b"\x1f\x8b"))
    return {"label" if array.ndim == 1 else "image": array}


def _load(source: str) -> dict[str, np.ndarray]:
    name, path, member = None, source, None
    if not os.path.exists(path) and (named := re.fullmatch(r"([^=/]+)=(.+)", path)):
        name, path = named[1], os.path.expanduser(named[2])
    if not os.path.exists(path) and ":" in path:
        path, member = path.rsplit(":", 1)
    try:
        arrays = _load_file(path, member)
    except (
        ValueError,
        EOFError,
        struct.error,
        zlib.error,
        zipfile.BadZipFile,
        gzip.BadGzipFile,
    ) as error:
        raise DataError(
            f"{path} cannot be read ({error}); it must be whole, and hold arrays of numbers or text"
        ) from None
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise DataError(f"{path} is not an archive of arrays; unpack it, and name the folder")
    if name and len(arrays) > 1:
        raise DataError(
            f"{path} holds {some_of(list(arrays))}; choose one, as in {name}={path}:{min(arrays)}"
        )
    return {name or own_name: np.asarray(array) for own_name, array in arrays.items()}


def _stored_type(name: str, array: np.ndarray) -> str:
    if array.dtype.kind in "SU":
        return "bytes"
    if array.dtype.kind not in "fiub":
        raise DataError(f"{name} holds {array.dtype}; convert it to numbers or text")
    # ElasticDL's models read pixels as floats.
    return "float32" if array.dtype.kind == "f" or name == "image" else "int64"


def _refuse_loss(name: str, array: np.ndarray, stored: str) -> None:
    """Rounding to float32 is expected. Overflow, and any change to a whole number, are not."""
    if stored == "bytes" or np.can_cast(array.dtype, stored):
        return
    step = max(1, _CHECK_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), step):
        given = array[start : start + step]
        with np.errstate(all="ignore"):
            kept = given.astype(stored)
            if given.dtype.kind == "f" and stored == "float32":
                is_lost = np.isinf(kept) & np.isfinite(given)
            else:
                is_lost = (kept.astype(given.dtype) != given) | ((kept < 0) != (given < 0))
        if is_lost.any():
            place = tuple(np.argwhere(is_lost)[0])
            raise DataError(
                f"{name}[{start + place[0]}] holds {given[place]}, which {stored} cannot; "
                "scale the array, or store it as another type"
            )


class Arrays:
    def __init__(self, sources: list[str], floats: list[str], integers: list[str]) -> None:
        self._arrays: dict[str, np.ndarray] = {}
        for source in sources:
            for name, array in _load(source).items():
                if name in self._arrays:
                    raise DataError(f"two arrays are named {name}; name each, as in NAME=FILE")
                self._arrays[name] = array
        self.count = self._common_length()
        self._types = {name: _stored_type(name, array) for name, array in self._arrays.items()}
        for names, stored in ((floats, "float32"), (integers, "int64")):
            for name in names:
                if self._types.get(name, "bytes") == "bytes":
                    found = some_of(list(self._arrays))
                    raise DataError(f"no array of numbers is named {name}; the arrays are {found}")
                self._types[name] = stored
        for name, array in self._arrays.items():
            _refuse_loss(name, array, self._types[name])

    def _common_length(self) -> int:
        lengths = {name: len(array) if array.ndim else 0 for name, array in self._arrays.items()}
        if len(set(lengths.values())) > 1:
            found = some_of([f"{name} has {length}" for name, length in lengths.items()])
            raise DataError(
                f"the arrays differ in their rows: {found}; "
                "name those that belong together, as in image=FILE.npz:x_train"
            )
        if not (count := max(lengths.values())):
            raise DataError("the arrays have no rows; each row becomes a record")
        return count

    def is_grouped_by_label(self) -> bool:
        labels = self._arrays.get("label")
        if labels is None or labels.size != self.count:
            return False
        labels = labels.ravel()
        runs = 1 + np.count_nonzero(labels[1:] != labels[:-1])
        return bool(1 < runs == len(np.unique(labels)) <= self.count // 2)

    def _values(self, name: str, number: int) -> Values:
        row = self._arrays[name][number : number + 1]
        if self._types[name] != "bytes":
            return row.astype(self._types[name])
        return [text.encode() if isinstance(text, str) else text for text in row.ravel().tolist()]

    def features(self, number: int) -> dict[str, Values]:
        return {name: self._values(name, number) for name in self._arrays}

    def describe(self) -> list[str]:
        return [
            f"{name}: {self._types[name]} {list(array.shape[1:]) or [1]}"
            for name, array in self._arrays.items()
        ]
