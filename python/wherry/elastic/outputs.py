"""Results on disk. Each appears whole or not at all, however many workers write it."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from wherry.elastic.faults import RefusedError, crash_point

MARKER = "wherry-export.json"


def place(given: str | None, usual_name: str) -> Path:
    if not given and "WHERRY_OUTPUT" not in os.environ:
        raise RefusedError(f"the job has no $WHERRY_OUTPUT for its {usual_name}; give --output")
    return Path(given or Path(os.environ["WHERRY_OUTPUT"], usual_name)).resolve()


def check_replaceable(folder: Path) -> None:
    """An export replaces an earlier export, and nothing else."""
    if os.path.ismount(folder):
        raise RefusedError(f"--output {folder} is a volume; name a folder inside it")
    is_export = (folder / MARKER).exists() or (folder / "saved_model.pb").exists()
    if folder.exists() and not is_export and (not folder.is_dir() or any(folder.iterdir())):
        raise RefusedError(f"--output {folder} holds other files; name a new or empty folder")
    existing = next(each for each in folder.parents if each.exists())
    if not os.access(existing, os.W_OK):
        raise RefusedError(f"--output {folder} cannot be made; name a folder that you may write in")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish_model(folder: Path, job: str, version: int, write: Callable[[Path], None]) -> None:
    marker = json.dumps({"format": 1, "job": job, "version": version})
    stem = f".{folder.name}.{job}."
    draft = folder.with_name(stem + uuid.uuid4().hex)
    draft.mkdir(parents=True)
    write(draft)
    crash_point("worker-mid-export")
    (draft / MARKER).write_text(marker)
    for path in (*draft.rglob("*"), draft):
        _sync(path)
    if not ((folder / MARKER).exists() and (folder / MARKER).read_text() == marker):
        check_replaceable(folder)
        if folder.exists():
            folder.rename(folder.with_name(stem + uuid.uuid4().hex))
        draft.rename(folder)
        _sync(folder.parent)
    for path in folder.parent.iterdir():
        if path.name.startswith(stem):
            shutil.rmtree(path, ignore_errors=True)


def _named_arrays(outputs: object, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(outputs, (Mapping, list, tuple)):
        for key, each in outputs.items() if isinstance(outputs, Mapping) else enumerate(outputs):
            yield from _named_arrays(each, f"{name}_{key}" if name else str(key))
    else:
        yield name or "predictions", np.asarray(outputs)


def write_predictions(folder: Path, task: int, batches: list[object]) -> None:
    """Tasks are numbered in the order of the data."""
    columns: dict[str, list[np.ndarray]] = {}
    for outputs in batches:
        for name, array in _named_arrays(outputs, ""):
            columns.setdefault(name, []).append(array)
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{uuid.uuid4().hex}.npz"
    np.savez(draft, **{name: np.concatenate(arrays) for name, arrays in columns.items()})
    _sync(draft)
    draft.rename(folder / f"part-{task:08d}.npz")
