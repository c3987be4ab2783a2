"""Finds the files that a data path names."""

from __future__ import annotations

import glob
import os
import re

from wherry.data.reader import DataError

# What editors, file managers and Kubernetes leave in any folder.
_LITTER = re.compile(r"\..*|__macosx|~\$.*|.*~|thumbs\.db|desktop\.ini|lost\+found", re.I | re.S)
# What people, Hadoop and Spark put beside files of records.
_NOTES = re.compile(r"_.*|(readme|licen[cs]e)(\.txt)?|.*\.(md|json)", re.I)


def is_litter(name: str) -> bool:
    return bool(_LITTER.fullmatch(name))


def some_of(names: list[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")


def _entries(origin: str) -> list[str]:
    if os.path.isdir(origin):
        try:
            return [os.path.join(origin, name) for name in os.listdir(origin)]
        except PermissionError as error:
            raise DataError(f"{origin}: {error.strerror}; let the job's user read it") from None
    if matches := glob.glob(origin):
        return matches
    where = "" if os.path.isabs(origin) else f" in {os.getcwd()}"
    raise DataError(
        f"there is no file or folder {origin!r}{where}; "
        "check the path, and that a volume puts it there for the workers"
    )


def data_files(origin: str) -> list[str]:
    """A file, or those of a folder or a pattern, sorted. There is at least one."""
    if os.path.isfile(origin):
        return [origin]
    names = {path: os.path.basename(path) for path in sorted(_entries(origin))}
    paths = [
        path for path, name in names.items() if not (is_litter(name) or _NOTES.fullmatch(name))
    ]
    # Skipping a folder could lose data, and entering it could train on the test set.
    if folders := [path for path in paths if os.path.isdir(path)]:
        raise DataError(
            f"{origin} holds folders ({some_of([names[path] for path in folders])}); name one, as "
            f"in {folders[0]}, give a pattern of files, or pack them with `wherry convert`"
        )
    if odd := [path for path in paths if not os.path.isfile(path)]:
        raise DataError(f"{odd[0]} is a broken link, a pipe or a device; data must be in files")
    if not paths:
        found = f", only {some_of(list(names.values()))}" if names else ""
        raise DataError(f"{origin} holds no data files{found}; add RecordIO, TFRecord or CSV files")
    return paths
