#!/usr/bin/env python3
"""Checks that each folder of src includes only what the design allows. Takes another folder too."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

LAYERS = [
    "shim",
    "records",
    "base",
    "trainer",
    "model",
    "store",
    "cluster",
    "history",
    "auth",
    "control",
    "server",
    "cli",
    "app",
]

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
LIBC_HEADER = re.compile(
    r"(sys|linux|net|netinet|arpa)/\w+\.h|(assert|ctype|dirent|errno|fcntl|ftw|grp|inttypes|limits"
    r"|malloc|math|poll|pty|pwd|sched|signal|spawn|std\w+|strings?|termios|time|unistd)\.h"
)


def back_end(path: PurePosixPath) -> str | None:
    """Every folder inside cluster/ is a back end."""
    return path.parts[1] if path.parts[0] == "cluster" and len(path.parts) > 2 else None


def objection(source: PurePosixPath, header: PurePosixPath, quoted: bool) -> str | None:
    layer, target = source.parts[0], header.parts[0]
    if ".." in header.parts or (quoted and target not in LAYERS):
        return "name it by its path from src/"
    if target not in LAYERS:
        is_foreign_to_shim = layer == "shim" and not LIBC_HEADER.fullmatch(str(header))
        return "the shim uses libc alone" if is_foreign_to_shim else None
    if LAYERS.index(target) > LAYERS.index(layer):
        return f"{target}/ comes after {layer}/"
    if layer == "trainer" and target not in ("trainer", "base"):
        return "the trainer includes base/ alone"
    if layer != "app" and back_end(header) not in (None, back_end(source)):
        return "only app/ names a back end; use cluster/cluster.h"
    return None


def violations(root: Path, file: Path) -> Iterator[str]:
    source = PurePosixPath(file.relative_to(root))
    if source.parts[0] not in LAYERS:
        yield f"{file}:1: is in no layer; add its folder to LAYERS in scripts/check-layers.py"
        return
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match and (reason := objection(source, PurePosixPath(match[2]), match[1] == '"')):
            yield f"{file}:{number}: includes {match[2]}: {reason}"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    files = sorted(root.rglob("*.[ch]"))
    if not files:
        sys.exit(f"{root} holds no C files")
    if found := [violation for file in files for violation in violations(root, file)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
