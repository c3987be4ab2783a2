"""The base of a zoo's own data reader."""

from __future__ import annotations

import abc
from collections.abc import Iterable

from wherry.data import Metadata
from wherry.data.custom import Task

__all__ = ["AbstractDataReader", "Metadata"]


class AbstractDataReader(abc.ABC):
    def __init__(self, **options: object) -> None:
        self._kwargs = options  # subclasses of ElasticDL's readers look here

    @abc.abstractmethod
    def create_shards(self) -> Iterable[object]:
        """Either {name: (start, count)} or [(name, start, count)]."""

    @abc.abstractmethod
    def read_records(self, task: Task) -> Iterable[object]:
        """Exactly the task's records."""

    @property
    def records_output_types(self) -> object:
        """None means strings."""
        return None

    @property
    def metadata(self) -> Metadata:
        return Metadata()
