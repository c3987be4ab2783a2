"""The `elasticdl` command, which hands its work to `wherry`."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys

_USAGE = """\
usage: elasticdl train|evaluate|predict FLAGS
       elasticdl zoo init|build|push
       elasticdl clean

`elasticdl train --help` lists the flags."""

_NO_IMAGES = "Wherry builds no image: the model's folder and its requirements.txt travel with a job"


def _search_path() -> str:
    """Workers run the first python3 in PATH, which should be this one if it has a framework."""
    inherited = os.environ.get("PATH", os.defpath)
    own = os.path.dirname(sys.executable)
    has_framework = any(map(importlib.util.find_spec, ("tensorflow", "keras", "torch")))
    return os.pathsep.join((own, inherited) if has_framework else (inherited, own))


def _submit(command: str, flags: list[str]) -> None:
    program = shutil.which("wherry") or shutil.which("wherry", path=_search_path())
    if not program:
        sys.exit("error: the program wherry is not in PATH; install it, or add its folder")
    words = [program, command, "--as-elasticdl", "--detach", *flags]
    os.execve(program, words, {**os.environ, "PATH": _search_path()})


def main() -> None:
    command, *rest = sys.argv[1:] or [""]
    if command in ("train", "evaluate", "predict"):
        _submit(command, rest)
    elif command == "clean":
        print(f"There is nothing to clean. {_NO_IMAGES}.")
    elif command == "zoo" and rest and rest[0] in ("init", "build", "push"):
        print(f"Nothing needs building or pushing. {_NO_IMAGES}.")
    elif command in ("-h", "--help"):
        print(_USAGE)
    else:
        print(_USAGE, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
