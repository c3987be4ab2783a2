"""What every source of records offers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

Foreign = Any  # comes from a user's code, which promises no type


class DataError(Exception):
    """The data is at fault, so trying again cannot help. The text names the place and the fix."""


@dataclass
class Metadata:
    """What an input function is told about its records."""

    column_names: list[str] | None = None
    column_dtypes: dict[str, Any] | None = None


class Reader(Protocol):
    @property
    def metadata(self) -> Foreign:
        """Has `column_names`."""

    @property
    def output_types(self) -> Foreign:
        """The TensorFlow types of a record, or None for strings."""

    def shards(self) -> list[tuple[str, int, int]]:
        """Each shard's name, first record and count, in the same order every time."""

    def read(self, name: str, start: int, end: int) -> list[Any]:
        """Exactly these records. Any process may ask for any range, without `shards`."""
