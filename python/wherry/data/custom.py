"""Adapts what a zoo's `custom_data_reader` returns, written for either era of ElasticDL."""

from __future__ import annotations

import inspect
import itertools
import operator
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from wherry.data.reader import DataError, Foreign, Metadata, Reader

_SHARD_FORMS = "return {name: (start, count)} or [(name, start, count)], with a str for each name"


class Shard(NamedTuple):
    name: str
    start: int
    end: int


class Task(NamedTuple):
    """The earlier era reads the three fields, and the later one `shard`."""

    shard_name: str
    start: int
    end: int

    @property
    def shard(self) -> Shard:
        return Shard(*self)


class _CustomReader:
    def __init__(self, inner: Foreign) -> None:
        self._inner, self._name = inner, type(inner).__name__
        for method in ("create_shards", "read_records"):
            if not callable(getattr(inner, method, None)):
                raise DataError(
                    f"the custom data reader is a {self._name}, which has no method {method}; "
                    "return an object with create_shards() and read_records(task)"
                )

    def _optional(self, name: str) -> Foreign:
        """Users write these as properties or as methods."""
        value = getattr(self._inner, name, None)
        return value() if inspect.ismethod(value) else value

    @property
    def metadata(self) -> Foreign:
        return self._optional("metadata") or Metadata()

    @property
    def output_types(self) -> Foreign:
        return self._optional("records_output_types")

    def _checked(self, entry: Foreign) -> tuple[str, int, int]:
        try:
            name, start, count = entry if len(entry) == 3 else (entry[0], *entry[1])
            shard = os.fsdecode(name), operator.index(start), operator.index(count)
        except (TypeError, ValueError, LookupError):
            shard = None
        if shard is None or min(shard[1:]) < 0:
            raise DataError(f"{self._name}.create_shards() gave {entry!r:.200}; {_SHARD_FORMS}")
        return shard

    def shards(self) -> list[tuple[str, int, int]]:
        given = self._inner.create_shards()
        if not hasattr(given, "__iter__"):
            raise DataError(f"{self._name}.create_shards() gave {given!r:.200}; {_SHARD_FORMS}")
        entries = given.items() if isinstance(given, Mapping) else given
        # Sorted, since readers often list a folder, whose order differs between machines.
        shards = sorted(shard for shard in map(self._checked, entries) if shard[2])
        if not shards:
            raise DataError(f"{self._name}.create_shards() gave no records; check the data's path")
        return shards

    def read(self, name: str, start: int, end: int) -> list[Any]:
        wanted, given = end - start, self._inner.read_records(Task(name, start, end))
        records = [] if given is None else list(itertools.islice(given, wanted + 1))
        if len(records) != wanted:
            found = len(records) if len(records) < wanted else f"more than {wanted}"
            raise DataError(
                f"{self._name}.read_records() gave {found} records for {start} to {end} of {name}; "
                f"yield exactly the task's {wanted}, and filter in the input function"
            )
        return records


def custom_reader(users_object: Foreign) -> Reader:
    return _CustomReader(users_object)
