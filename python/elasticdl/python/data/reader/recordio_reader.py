"""Wherry's RecordIO reader, for a zoo to return or extend."""

from __future__ import annotations

from collections.abc import Iterator

from elasticdl.python.data.reader.data_reader import AbstractDataReader
from wherry.data import open_reader
from wherry.data.custom import Task


class RecordIODataReader(AbstractDataReader):
    def __init__(self, *, data_dir: str, **options: object) -> None:
        super().__init__(data_dir=data_dir, **options)
        self.__files = open_reader(data_dir, {"reader_type": "RecordIO"})

    def create_shards(self) -> list[tuple[str, int, int]]:
        return self.__files.shards()

    def read_records(self, task: Task) -> Iterator[bytes]:
        return iter(self.__files.read(*task.shard))
