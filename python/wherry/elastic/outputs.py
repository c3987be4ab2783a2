"""Results on disk. Each appears whole or not at all, however many workers write it."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from wherry.elastic.faults import RefusedError, crash_point

MARKER = "wherry-export.json"
_OF_AN_EXPORT = {
    *(MARKER, "model.keras", "model.weights.h5", "model.pt"),
    *("saved_model.pb", "fingerprint.pb", "keras_metadata.pb", "variables", "assets"),
}


def place(given: str | None, usual_name: str) -> Path:
    if not given and "WHERRY_OUTPUT" not in os.environ:
        raise RefusedError(f"the job has no $WHERRY_OUTPUT for its {usual_name}; give --output")
    return Path(given or Path(os.environ["WHERRY_OUTPUT"], usual_name)).resolve()


def check_replaceable(folder: Path, other_paths: Iterable[str] = ()) -> None:
    """An export replaces an earlier export, and nothing else."""
    if os.path.ismount(folder) or folder.is_file():
        raise RefusedError(f"--output {folder} is a volume or a file; name a new folder")
    for path in other_paths:
        if Path(path).resolve().is_relative_to(folder):
            raise RefusedError(
                f"{path} is inside --output, which the model replaces; give --output={folder}/model"
            )
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if others := names - _OF_AN_EXPORT if names & {MARKER, "saved_model.pb"} else names:
        raise RefusedError(f"--output {folder} holds {min(others)}; name a new or empty folder")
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
    # A second exporter may have moved it aside meanwhile. Then this fails, and is done again.
    (folder / MARKER).stat()


def claim_predictions(folder: Path, job: str) -> None:
    """Two jobs' parts would look like one set."""
    claim = folder / f".job-{job}"
    if not claim.exists() and any(folder.glob("part-*.npz")):
        raise RefusedError(f"{folder} holds another job's predictions; give another --output")
    folder.mkdir(parents=True, exist_ok=True)
    claim.touch()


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
    draft = folder / f".{uuid.uuid4().hex}.npz"
    np.savez(draft, **{name: np.concatenate(arrays) for name, arrays in columns.items()})
    _sync(draft)
    draft.rename(folder / f"part-{task:08d}.npz")
