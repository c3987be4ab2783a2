"""Gives a pod the Python environment that its folder, or its step's script, asks for.

    build_environment.py LIST CACHE PRIVATE IMAGE
    build_environment.py --script SCRIPT CACHE PRIVATE IMAGE
    build_environment.py --clean|--layered SCRIPT CACHE/KEY PRIVATE COMMAND...

The last is for one machine, and goes on to run COMMAND. Later steps skip this program: their
PRIVATE is a copy of CACHE/KEY/layer. With --clean the lowest layer has only pip.

It runs in the job's own image and folder, so it keeps to Python 3.7 and its standard library.
An environment has three layers, and the first that has a package wins:

    PRIVATE    empty, and this pod's own: it takes whatever the job installs
    CACHE/KEY  what LIST or SCRIPT asks for: built once, and never changed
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
import signal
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
# A name that a step's environment lacked would find the pip of one below it.
STEP_PIPS = ("pip", "pip3", "pip{}.{}".format(*sys.version_info))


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
    # Python reads a venv's .pth files twice.
    line = "import site, sys; {0!r} in sys.path or site.addsitedir({0!r})\n"
    lines = [line.format(str(folder)) for folder in below]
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


def build_once(place: Path, install: Callable[[Path], None], clean: bool = False) -> Path:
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
            make_layer(draft, [] if clean else image_packages())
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
    elif project.get("project", {}).get("dependencies"):
        pip_install(environment, "--", *project["project"]["dependencies"])


def find_uv(cache: Path, image: str) -> str:
    found = shutil.which("uv")
    if found:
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


def give_pip(environment: Path) -> bool:
    """A link is far quicker than ensurepip. With no record of it, pip never uninstalls it."""
    pip = find_spec("pip")
    if pip and pip.origin:
        (environment / "tools").mkdir()
        (environment / "tools/pip").symlink_to(Path(pip.origin).parent)
        (packages_of(environment) / "~tools.pth").write_text(f"{environment / 'tools'}\n")
        for name in STEP_PIPS:
            write_script(environment / "bin" / name, PIP)
        return True
    command = [str(environment / "bin/python"), "-m", "ensurepip", "--default-pip"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def run_script(environment: Path, script: str) -> None:
    """Such a script ends by running its arguments."""
    has_pip = give_pip(environment)
    if not script:
        return
    if not has_pip:
        raise InstallError(
            f"{sys.executable} has no pip; install it, as with: sudo apt install python3-venv"
        )
    say("installing the step's packages; later steps will find them ready")
    path = f"{environment / 'bin'}:{os.environ.get('PATH', os.defpath)}"
    variables = {**os.environ, "PATH": path, "VIRTUAL_ENV": str(environment)}
    if subprocess.run(["sh", "-c", script, "true"], env=variables, check=False).returncode != 0:
        raise InstallError(
            f"pip failed under Python {platform.python_version()}; mend the package that it names "
            "above, or check that the package index can be reached"
        )


def prepare_for_script(script: str, cache: str, private: str, image: str) -> None:
    place = Path(cache, key_of(f"{image} {script}", []))
    built = build_once(place, lambda draft: run_script(draft, script))
    make_private_layer(Path(private), built, None)


def make_movable_layer(layer: Path, built: Path) -> None:
    """As few files as will do, since every step gets a copy."""
    make_layer(layer, [packages_of(built)])
    shutil.rmtree(layer / "include", ignore_errors=True)
    for script in (layer / "bin").glob("[aA]ctivate*"):
        script.unlink()
    pip = built / "layer-pip"
    pip.write_text('#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n')
    pip.chmod(0o555)
    for name in STEP_PIPS:
        (layer / "bin" / name).symlink_to(pip)
    with contextlib.suppress(FileExistsError):
        (layer / "bin/python{}.{}".format(*sys.version_info)).symlink_to("python")


def prepare_on_machine(script: str, place: Path, private: Path, clean: bool) -> None:
    def install(draft: Path) -> None:
        make_movable_layer(draft / "layer", draft)
        settings = Path(sys.prefix, "pip.conf")
        for environment in (draft, draft / "layer") if settings.exists() else ():
            (environment / "pip.conf").symlink_to(settings)
        run_script(draft, script)
        if not clean:
            adopt_commands(draft, Path(sysconfig.get_path("scripts")), with_binaries=False)

    shutil.copytree(build_once(place, install, clean) / "layer", private, symlinks=True)


def become(command: list[str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        say(f"wherry: cannot run {command[0]}: {error.strerror}")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def main_of_step(mode: str, script: str, cache: str, private: str, *rest: str) -> None:
    # So that a step that is stopped takes its draft away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if mode == "--script":
            prepare_for_script(script, cache, private, *rest)
        else:
            prepare_on_machine(script, Path(cache), Path(private), clean=mode == "--clean")
            become(list(rest))
    except (InstallError, OSError) as error:
        sys.exit(f"wherry: cannot install the step's packages: {error}")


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
    if sys.argv[1] in ("--script", "--clean", "--layered"):
        main_of_step(*sys.argv[1:])
    else:
        main(*sys.argv[1:])
