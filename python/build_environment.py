"""Gives a pod the Python environment that its folder asks for.

    build_environment.py LIST CACHE PRIVATE IMAGE

It runs in the job's own image and folder, so it keeps to Python 3.8 and its standard library.
An environment has three layers, and the first that has a package wins:

    PRIVATE    empty, and this pod's own: it takes whatever the job installs
    CACHE/KEY  what LIST asks for: built once, and never changed
    the image's own packages
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import importlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FORMAT = "1"
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
PYTHON_SCRIPT = re.compile(rb"#![^\n]*python[^\n]*\n")
PIP = b"import runpy\nrunpy.run_module('pip', run_name='__main__')\n"


class InstallError(Exception):
    """The reason, and after a semicolon the fix."""


def say(text: str) -> None:
    print(text, flush=True)


def image_packages() -> list[Path]:
    folders = [Path(entry) for entry in sys.path if entry.endswith("-packages")]
    return [folder for folder in folders if folder.is_dir()]


def packages_of(environment: Path) -> Path:
    return environment / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"


def make_layer(environment: Path, below: list[Path]) -> None:
    """--system-site-packages would miss those of an image whose Python is itself a venv."""
    venv.create(environment, symlinks=True)
    lines = [f"import site; site.addsitedir({str(folder)!r})\n" for folder in below]
    # These files are read by name, and the layer's own must come first.
    (packages_of(environment) / "~below.pth").write_text("".join(lines))


def files_behind(listing: Path, seen: set[Path]) -> Iterator[Path]:
    """A requirements file, and the files of this folder that it names."""
    seen.add(listing.resolve())
    yield listing
    for line in listing.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        option, rest = re.findall(r"^\s*(--[\w-]+|-\w)?[\s=]*([^#]*)", line)[0]
        if option in ("-r", "-c", "--requirement", "--constraint"):
            nested = listing.parent / rest.strip()
            if nested.is_file() and nested.resolve() not in seen:
                yield from files_behind(nested, seen)
            continue
        name = re.split(r"[\[;]", rest.rpartition("file:")[2])[0].strip()
        is_path = option or re.search(r"^\.|/|\.(whl|zip|gz)$", name)
        if not name or not is_path or name.startswith("/") or not os.path.exists(name):
            continue
        if option in ("-e", "--editable"):
            # Its code is read from the folder, which has the same path in every pod.
            yield from (Path(name, each) for each in PROJECT_FILES)
        else:
            yield from [Path(name), *sorted(Path(name).rglob("*"))]


def inputs_of(listing: Path) -> list[Path]:
    if listing.suffix == ".txt":
        return list(files_behind(listing, set()))
    inputs = [listing, *map(Path, PROJECT_FILES)]
    if listing.name == "uv.lock":
        # A lock has no hash for a folder that it installs.
        for folder in re.findall(r'source = \{ directory = "([^"]+)"', listing.read_text("utf-8")):
            inputs += sorted(Path(folder).rglob("*"))
    elif "dynamic" in read_project().get("project", {}):
        inputs += sorted(Path().glob("requirements*"))
    return inputs


def key_of(image: str, inputs: list[Path]) -> str:
    """A tag may come to mean another image, so what the image holds counts too."""
    installed = [sorted(p.name for p in folder.glob("*-info")) for folder in image_packages()]
    contents = [
        (str(path), hashlib.sha256(path.read_bytes()).hexdigest())
        for path in inputs
        if path.is_file()
    ]
    facts = [FORMAT, image, sys.version, sys.executable, platform.machine(), installed, contents]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]


def take_turn(lock: int) -> bool:
    """False where the file system has no locks."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        say("waiting for another replica, which is installing the same")
        fcntl.flock(lock, fcntl.LOCK_EX)
    except OSError:
        return False
    return True


def build_once(place: Path, install: Callable[[Path], None]) -> Path:
    """`place` becomes a link to a finished build, so one that was killed is never used."""
    if place.exists():
        return place
    with open(f"{place}.lock", "a") as lock:
        is_alone = take_turn(lock.fileno())
        if place.exists():
            return place
        for abandoned in place.parent.glob(f"{place.name}-*") if is_alone else []:
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix=f"{place.name}-", dir=place.parent))
        try:
            draft.chmod(0o755)
            make_layer(draft, image_packages())
            install(draft)
            flush(draft)
            with contextlib.suppress(FileExistsError):
                place.symlink_to(draft.name)
        finally:
            if place.resolve() != draft.resolve():
                shutil.rmtree(draft, ignore_errors=True)
    return place


def flush(folder: Path) -> None:
    """Or a node that is lost could leave a finished build with empty files."""
    if shutil.which("sync"):
        subprocess.run(["sync", "-f", folder], stderr=subprocess.DEVNULL, check=False)


def run(tool: str, command: list[str], **variables: str) -> None:
    if subprocess.run(command, env={**os.environ, **variables}, check=False).returncode != 0:
        raise InstallError(
            f"{tool} failed under Python {platform.python_version()}; mend the line that it "
            "names, pick another Python with --image, or name a package index with -e"
        )


def pip_install(environment: Path, *arguments: str) -> None:
    python = str(environment / "bin/python")
    if not find_spec("pip"):
        if not find_spec("ensurepip"):
            raise InstallError("the image has no pip; use one that has, such as python:3.11")
        run("ensurepip", [python, "-m", "ensurepip"])
    quiet = ["--disable-pip-version-check", "--no-input", "--no-warn-script-location"]
    run("pip", [python, "-m", "pip", "install", *quiet, "--progress-bar=off", *arguments])


def read_project() -> dict[str, Any]:
    for name in ("tomllib", "tomli", "pip._vendor.tomli"):
        try:
            toml = importlib.import_module(name)
        except ImportError:
            continue
        try:
            return dict(toml.loads(Path("pyproject.toml").read_text("utf-8-sig")))
        except ValueError as error:
            raise InstallError(f"{error}; mend that line") from None
    raise InstallError("the image's Python cannot read TOML; write a requirements.txt")


def install_project(environment: Path) -> None:
    """As with uv, a project is itself installed only if it says how it is built."""
    project = read_project()
    if "build-system" in project:
        pip_install(environment, "--editable", ".")
    elif dependencies := project.get("project", {}).get("dependencies"):
        pip_install(environment, "--", *dependencies)


def find_uv(cache: Path, image: str) -> str:
    if found := shutil.which("uv"):
        return found
    tool = build_once(cache / f"uv.{key_of(image, [])}", lambda draft: pip_install(draft, "uv"))
    return str(tool / "bin/uv")


def install_locked(environment: Path, uv: str) -> None:
    run(
        "uv",
        [uv, "sync", "--frozen", "--inexact", "--no-progress", "--compile-bytecode"],
        UV_PROJECT_ENVIRONMENT=str(environment),
        UV_PYTHON=str(environment / "bin/python"),
        # A Python that uv fetched would be gone with this container.
        UV_PYTHON_DOWNLOADS="never",
        UV_LINK_MODE="copy",
    )


def write_script(path: Path, body: bytes) -> None:
    path.write_bytes(b"#!" + os.fsencode(path.with_name("python")) + b"\n" + body)
    path.chmod(0o755)


def adopt_commands(private: Path, folder: Path, with_binaries: bool) -> None:
    """A script such as torchrun names its own layer's Python, which sees none above it."""
    for command in folder.iterdir() if folder.is_dir() else []:
        adopted = private / "bin" / command.name
        if os.path.lexists(adopted) or not command.is_file() or not os.access(command, os.R_OK):
            continue
        with command.open("rb") as file:
            if PYTHON_SCRIPT.match(file.readline(256)):
                write_script(adopted, file.read())
            elif with_binaries:
                adopted.symlink_to(command)


def make_private_layer(private: Path, built: Path, uv: str | None) -> None:
    shutil.rmtree(private, ignore_errors=True)
    make_layer(private, [packages_of(built)])
    for name in ("pip", "pip3"):
        write_script(private / "bin" / name, PIP)
    if uv:
        (private / "bin/uv").symlink_to(uv)
    adopt_commands(private, built / "bin", with_binaries=True)
    adopt_commands(private, Path(sysconfig.get_path("scripts")), with_binaries=False)
    # The job's command starts through this, since a pod's spec cannot add to the image's PATH.
    folder = shlex.quote(str(private))
    enter = private / "bin/enter"
    enter.write_text(
        "#!/bin/sh\n"
        f'export PATH={folder}/bin:"$PATH" VIRTUAL_ENV={folder}\n'
        f"export UV_PROJECT_ENVIRONMENT={folder} UV_NO_SYNC=1\n"
        'exec "$@"\n'
    )
    enter.chmod(0o755)


def prepare(listing: Path, cache: Path, private: Path, image: str) -> None:
    uv = find_uv(cache, image) if listing.name == "uv.lock" else None

    def install(environment: Path) -> None:
        say(f"installing {listing}; later runs will find it ready")
        if uv:
            install_locked(environment, uv)
        elif listing.suffix == ".txt":
            pip_install(environment, "--requirement", str(listing))
        else:
            install_project(environment)

    built = build_once(cache / key_of(image, inputs_of(listing)), install)
    make_private_layer(private, built, uv)


def main(listing: str, cache: str, private: str, image: str) -> None:
    try:
        prepare(Path(listing), Path(cache), Path(private), image)
    except InstallError as error:
        sys.exit(f"wherry: cannot install {listing}: {error}")
    except OSError as error:
        sys.exit(
            f"wherry: cannot install {listing}: {error}; see that the claim wherry-cache has room, "
            "and that the image's user may write to it"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
