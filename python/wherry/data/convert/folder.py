"""A folder's files as records. The subfolder that a file is in, if any, is its label."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wherry.data.example import Values
from wherry.data.listing import is_litter, some_of
from wherry.data.reader import DataError

_MAX_FILE_BYTES = (2 << 30) - (1 << 20)  # a tf.train.Example holds under 2 GiB


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:
        raise DataError(f"{folder} links to a folder that holds it; remove the link")
    for path in sorted(folder.iterdir()):
        if is_litter(path.name):
            continue
        if path.is_dir():
            yield from _files(path, (*above, folder.resolve()))
        elif not path.is_file():
            raise DataError(f"{path} is a broken link, a pipe or a device; remove it")
        elif path.stat().st_size > _MAX_FILE_BYTES:
            raise DataError(f"{path} is too large for one record, which holds 2 GiB; split it")
        else:
            yield path


def _number_labels(root: Path, given: list[str] | None) -> dict[str, int]:
    # An empty subfolder counts, so that a test set can number its labels as the training set does.
    found = sorted(p.name for p in root.iterdir() if p.is_dir() and not is_litter(p.name))
    if given is None and all(re.fullmatch(r"[0-9]{1,9}", name) for name in found):
        return {name: int(name) for name in sorted(found, key=int)}
    if given is not None and (missing := [name for name in found if name not in given]):
        raise DataError(f"--labels lacks {some_of(missing)}; list every subfolder of {root}")
    if given is None and "train" in found and {"test", "val", "valid", "validation"} & set(found):
        raise DataError(
            f"{root} holds {some_of(found)}, which would become labels; "
            f"convert each by itself, starting with {root / 'train'}"
        )
    return {name: number for number, name in enumerate(given or found)}


class Folder:
    def __init__(self, root: str, feature: str, labels: list[str] | None) -> None:
        self._root, self._feature = Path(root), feature
        if feature in ("path", "label"):
            raise DataError(f"each record has its own {feature}; give --feature another name")
        self._paths = [path.relative_to(root) for path in _files(self._root)]
        self._labels = _number_labels(self._root, labels)
        self.count = len(self._paths)
        loose = [str(path) for path in self._paths if len(path.parts) == 1]
        if not self._paths:
            raise DataError(f"{root} holds no files; each file becomes a record")
        if arrays := [name for name in loose if re.search(r"idx\d-ubyte", name)]:
            raise DataError(f"{root} holds arrays ({some_of(arrays)}); name the files of one set")
        if loose and self._labels:
            raise DataError(
                f"{root} holds files without a label ({some_of(loose)}); "
                "move them into a subfolder, or away"
            )

    def features(self, number: int) -> dict[str, Values]:
        path = self._paths[number]
        features: dict[str, Values] = {
            self._feature: [(self._root / path).read_bytes()],
            "path": [os.fsencode(path)],
        }
        if self._labels:
            features["label"] = np.array(self._labels[path.parts[0]])
        return features

    def describe(self) -> list[str]:
        lines = [f"{self._feature}: bytes [1]", "path: bytes [1]"]
        if self._labels:
            lines.append("label: int64 [1]")
        return lines + [f"  {number} is {name}" for name, number in self._labels.items()]
