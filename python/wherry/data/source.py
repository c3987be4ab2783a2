"""An open data file, and the bounded cache of what was learnt about files."""

from __future__ import annotations

import contextlib
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Protocol, TypeVar, cast

from wherry.data.reader import DataError

CACHE_BYTES = 96 << 20
_ENTRY_BYTES = 1500  # the Python objects around an index


class Index(Protocol):
    def weight(self) -> int:
        """About how many bytes it holds."""


AnyIndex = TypeVar("AnyIndex", bound=Index)


class _Cache:
    """Drops what was used longest ago. All readers share one, so that the bound is a process's."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, Index] = OrderedDict()
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, build: Callable[[], AnyIndex]) -> AnyIndex:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = built = build()
                self._weight += built.weight() + _ENTRY_BYTES
            self._entries.move_to_end(key)
            while self._weight > CACHE_BYTES and len(self._entries) > 1:
                self._weight -= self._entries.popitem(last=False)[1].weight() + _ENTRY_BYTES
            return cast(AnyIndex, self._entries[key])


_cache = _Cache()


class Source:
    def __init__(self, path: str, descriptor: int) -> None:
        status = os.fstat(descriptor)
        self.path = path
        self.size = status.st_size
        self._descriptor = descriptor
        self._version = (path, status.st_ino, status.st_size, status.st_mtime_ns)

    def read(self, start: int, stop: int) -> bytes:
        """Stops early at the file's end, so a false length allocates nothing."""
        size, parts = min(stop, self.size) - start, []
        while size > 0:
            parts.append(os.pread(self._descriptor, size, start))
            if not parts[-1]:
                raise self.changed()
            start, size = start + len(parts[-1]), size - len(parts[-1])
        return b"".join(parts)

    def index(self, key: Hashable, build: Callable[[], AnyIndex]) -> AnyIndex:
        """What `build` gave for this version of the file, if that is still at hand."""
        return _cache.get((self._version, key), build)

    def damaged(self, what: str) -> DataError:
        return DataError(f"{self.path}: {what}; copy or write the file again")

    def changed(self) -> DataError:
        return DataError(f"{self.path} changed while it was read; leave it alone during a job")


@contextlib.contextmanager
def open_source(path: str) -> Iterator[Source]:
    # Other errors, such as a network file system's, may pass: they are no fault of the data.
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise DataError(f"{path}: {error.strerror}; every worker must be able to read it") from None
    try:
        yield Source(path, descriptor)
    finally:
        os.close(descriptor)
