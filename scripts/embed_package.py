"""Writes the C file that holds the Python packages: embed_package.py PYTHON OUTPUT DEPFILE LIBRARY.

It defines `embedded_package`, which is a digest of the rest and then, for each file, its path, its
size and its bytes. A NUL ends each text, and an empty path ends the list.
"""

import hashlib
import sys
from pathlib import Path

from embed import c_array

DIGEST_LENGTH = 16


def main(root_name: str, target: str, depfile: str, library: str | None = None) -> None:
    root = Path(root_name).resolve()
    packages = [root / "wherry", *root.glob("elasticdl*/")]
    sources = [path for package in packages for path in package.rglob("*.py")]
    sources += root.glob("pyproject.toml")
    files = {str(path.relative_to(root)): path.read_bytes() for path in sources}
    if library:
        files["wherry/data/_records.so"] = Path(library).read_bytes()
    body = b"".join(
        f"{name}\0{len(content)}\0".encode() + content for name, content in sorted(files.items())
    )
    digest = hashlib.sha256(body).hexdigest()[:DIGEST_LENGTH]
    text = c_array(f"{digest}\0".encode() + body, "embedded_package")
    if not Path(target).exists() or Path(target).read_text() != text:
        Path(target).write_text(text)
    # A folder changes when a file is added to it.
    folders = {root, *(path.parent for path in sources)}
    watched = " ".join(str(path).replace(" ", "\\ ") for path in sorted({*sources, *folders}))
    Path(depfile).write_text(f"{target}: {watched}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
