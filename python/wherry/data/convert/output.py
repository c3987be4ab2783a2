"""Writes a folder of RecordIO files, which appears whole or not at all."""

from __future__ import annotations

import itertools
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from wherry.data import recordio
from wherry.data.reader import DataError

# A chunk is checked whole, so small ones keep a task from reading much more than its records.
CHUNK_BYTES = 256 << 10
FILE_BYTES = 256 << 20


def refuse_existing(output: str) -> None:
    if os.path.lexists(output) and not (os.path.isdir(output) and not os.listdir(output)):
        raise DataError(f"{output} already exists; remove it, or name a new folder")


def _chunks(records: Iterable[bytes], codec: int) -> Iterator[bytes]:
    held, size = [], 0
    for record in records:
        held.append(record)
        size += len(record)
        if size >= CHUNK_BYTES:
            yield recordio.pack_chunk(held, codec)
            held, size = [], 0
    if held:
        yield recordio.pack_chunk(held, codec)


def _write_files(folder: Path, chunks: Iterator[bytes]) -> None:
    for number, first in enumerate(chunks):
        with open(folder / f"data-{number:05}", "wb") as file:
            for chunk in itertools.chain([first], chunks):
                file.write(chunk)
                if file.tell() >= FILE_BYTES:
                    break
            file.flush()
            os.fsync(file.fileno())


def write_folder(output: str, records: Iterable[bytes], codec: int) -> None:
    target = Path(output).resolve()
    if target == Path.cwd() or os.path.ismount(target):
        raise DataError(f"{output} cannot be replaced in one step; name a new folder inside it")
    unfinished = target.with_name(f".{target.name}.unfinished-{uuid.uuid4().hex[:8]}")
    try:
        unfinished.mkdir(parents=True)
        _write_files(unfinished, _chunks(records, codec))
        unfinished.rename(target)  # fails if the target has gained any file meanwhile
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
