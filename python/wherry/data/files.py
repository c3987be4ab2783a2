"""Chooses the format of a data path's files, and reads them. Each file is one shard."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from typing import Any, Protocol

from wherry.data import csv_options, recordio, tfrecord
from wherry.data.csv_file import CsvFile
from wherry.data.csv_layout import read_layout
from wherry.data.listing import data_files
from wherry.data.reader import DataError, Metadata, Reader
from wherry.data.source import Index, Source, open_source

_READER_TYPES = ("RecordIO", "TFRecord", "CSV")
_PARAMS = ("reader_type", *csv_options.NAMES)
_ADVICE_BY_NAME = {
    r"\.(xlsx?|ods|numbers)$": "save the sheet as CSV",
    r"\.[ct]sv\.\w+$": "unpack it first",
    r"\.np[yz]$|idx\d-ubyte|\.(png|jpe?g)$": "pack it with `wherry convert`",
}


class _RecordFile(Index, Protocol):
    count: int

    def read(self, source: Source, start: int, end: int) -> list[Any]: ...


class _FileReader:
    output_types = None

    def __init__(
        self,
        origin: str,
        paths: list[str],
        open_file: Callable[[Source], _RecordFile],
        metadata: Metadata,
    ) -> None:
        self._origin, self._paths, self._open_file = origin, paths, open_file
        self.metadata = metadata

    def _file(self, source: Source) -> _RecordFile:
        return source.index(self._open_file, lambda: self._open_file(source))

    def shards(self) -> list[tuple[str, int, int]]:
        shards = []
        for path in self._paths:
            with open_source(path) as source:
                if count := self._file(source).count:
                    shards.append((path, 0, count))
        if not shards:
            raise DataError(f"{self._origin} holds no records; check what wrote it")
        return shards

    def read(self, name: str, start: int, end: int) -> list[Any]:
        with open_source(name) as source:
            file = self._file(source)
            if not 0 <= start <= end <= file.count:
                raise DataError(
                    f"{name} has {file.count} records, so {start} to {end} cannot be read; "
                    "every worker must see the same data, and it must not change during a job"
                )
            return file.read(source, start, end) if start < end else []


def _open_by_content(source: Source) -> _RecordFile:
    head = source.read(0, tfrecord.HEAD_BYTES)
    if recordio.MAGIC.startswith(head[:4]):
        return recordio.RecordIOFile(source)
    advice = [text for name, text in _ADVICE_BY_NAME.items() if re.search(name, source.path, re.I)]
    if not advice and tfrecord.is_tfrecord(head):
        return tfrecord.TFRecordFile(source)
    advice.append(
        "if it is CSV, add reader_type=CSV to --data_reader_params; if it is not data, "
        "move it away; if it is damaged, copy it again"
    )
    raise DataError(
        f"{source.path} is neither RecordIO nor TFRecord: byte 0 starts {head[:12]!r}; {advice[0]}"
    )


def _refuse_remote(origin: str, params: dict[str, Any]) -> None:
    is_missing = not os.path.exists(origin)
    means_table = "partition" in params or "MAXCOMPUTE_PROJECT" in os.environ
    if (
        str(params.get("reader_type")).upper() == "ODPS"
        or origin.startswith("odps://")
        or (is_missing and means_table and not re.search(r"[/*]", origin))
    ):
        raise DataError(
            f"{origin}: Wherry does not read ODPS (MaxCompute) tables; "
            "export the table as CSV, or read it in a custom_data_reader"
        )
    if is_missing and re.match(r"\w+://", origin):
        raise DataError(
            f"{origin} is a URL; put the data on a volume, or read it in a custom_data_reader"
        )


def _reader_type(params: dict[str, Any], paths: list[str]) -> str | None:
    """None leaves it to each file's first bytes."""
    if (given := params.get("reader_type")) is not None:
        for known in _READER_TYPES:
            if str(given).lower() == known.lower():
                return known
        raise DataError(f"reader_type is {given!r}; use one of {', '.join(_READER_TYPES)}")
    tables = [path for path in paths if path.lower().endswith((".csv", ".tsv"))]
    if tables and len(tables) < len(paths):
        other = min(set(paths) - set(tables))
        pattern = os.path.join(os.path.dirname(tables[0]), "*" + tables[0][-4:])
        raise DataError(
            f"{tables[0]} is CSV, but {other} is not named so; "
            f"keep one format in a folder, or give a pattern such as '{pattern}'"
        )
    return "CSV" if tables else None


def _csv_reader(origin: str, paths: list[str], params: dict[str, Any], lines: bool) -> Reader:
    options, names = csv_options.parse(params, lines), None
    for path in paths:
        with open_source(path) as source:
            if layout := read_layout(source, options):
                names = options.columns or layout.names
                break
    # The first file's names choose the columns of the others, in whatever order those have them.
    open_file = functools.partial(CsvFile, options=options, columns=names)
    return _FileReader(origin, paths, open_file, Metadata(names and list(names)))


def open_reader(origin: str, params: dict[str, Any], *, lines: bool = False) -> Reader:
    """`params` is --data_reader_params. With `lines`, a CSV record is its text, not its fields."""
    _refuse_remote(origin, params)
    if unknown := sorted(set(params) - {*_PARAMS, "records_per_task"}):
        raise DataError(
            f"--data_reader_params has {unknown[0]}, which only a custom_data_reader could use; "
            f"the built-in readers take {', '.join(_PARAMS)}"
        )
    paths = data_files(origin)
    kind = _reader_type(params, paths)
    if kind == "CSV":
        return _csv_reader(origin, paths, params, lines)
    forced: dict[str | None, Callable[[Source], _RecordFile]] = {
        "RecordIO": recordio.RecordIOFile,
        "TFRecord": tfrecord.TFRecordFile,
    }
    return _FileReader(origin, paths, forced.get(kind, _open_by_content), Metadata())
