"""Makes an image from this Debian machine's files: a shell, Python and what is named."""

import argparse
import hashlib
import io
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import urllib.parse
import zipfile
from pathlib import Path

PYTHON = Path("/usr/bin/python3").resolve()
PACKAGES = ["bash", "coreutils", "dash", "findutils", "grep", "gzip", "hostname", "sed", "tar"]
# Binary wheels expect these of any image.
WHEEL_LIBRARIES = re.compile(r"/\S+/lib(?:stdc\+\+|gomp|dl|pthread|rt|util)\.so\.\d+$", re.M)
PIP = "#!/usr/bin/python3\nimport sys\nfrom pip._internal.cli.main import main\nsys.exit(main())\n"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def add_bytes(archive, name, data, mode=0o644):
    entry = tarfile.TarInfo(name.lstrip("/"))
    entry.size, entry.mode = len(data), mode
    archive.addfile(entry, io.BytesIO(data))


class Layer:
    """A file system in a tar file. As in Debian, /bin and /lib are links into /usr."""

    def __init__(self, archive):
        self.archive = archive
        self.added = set()

    def add_folder(self, path, mode=0o755):
        entry = tarfile.TarInfo(path.lstrip("/"))
        entry.type, entry.mode = tarfile.DIRTYPE, mode
        self.archive.addfile(entry)

    def add_link(self, path, target):
        entry = tarfile.TarInfo(path.lstrip("/"))
        entry.type, entry.linkname = tarfile.SYMTYPE, target
        self.archive.addfile(entry)

    def add_host_file(self, path):
        """Adds a file at its own path, with what it links to."""
        path = Path(path).parent.resolve() / Path(path).name
        if path in self.added or not path.is_file():
            return
        self.added.add(path)
        self.archive.add(path)
        if path.is_symlink():
            self.add_host_file(path.parent / os.readlink(path))

    def add_libraries_of(self, *programs):
        for library in re.findall(r"(/\S+) \(0x", output_of("ldd", *programs)):
            self.add_host_file(library)

    def add_skeleton(self):
        for name in ("bin", "lib", "lib64", "sbin"):
            self.add_folder(f"/usr/{name}")
            self.add_link(name, f"usr/{name}")
        self.add_folder("/tmp", 0o1777)
        self.add_folder("/root", 0o700)
        users = b"root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n"
        add_bytes(self.archive, "/etc/passwd", users)
        add_bytes(self.archive, "/etc/group", b"root:x:0:\nnogroup:x:65534:\n")
        add_bytes(self.archive, "/etc/nsswitch.conf", b"hosts: files dns\n")

    def add_shell_and_python(self):
        listed = output_of("dpkg-query", "--listfiles", *PACKAGES).splitlines()
        programs = [path for path in listed if re.match(r"(/usr)?/bin/", path)]
        programs += ["/bin/sh", "/usr/bin/python3"]
        programs += WHEEL_LIBRARIES.findall(output_of("/sbin/ldconfig", "-p"))
        library = Path("/usr/lib", PYTHON.name)
        wheels = sorted(Path("/usr/share/python-wheels").glob("*.whl"))
        for path in [*programs, *wheels, "/etc/os-release"]:
            self.add_host_file(path)
        for path in library.rglob("*"):
            # The stock image lets pip install outside a virtual environment.
            if not re.match(r"config-|test/|EXTERNALLY-MANAGED", str(path.relative_to(library))):
                self.add_host_file(path)
        self.add_libraries_of(*programs, *library.glob("lib-dynload/*.so"))
        self.add_link("/usr/local/bin/python", "/usr/bin/python3")
        for wheel in wheels:
            self.add_wheel(wheel)
        for name in ("pip", "pip3"):
            add_bytes(self.archive, f"/usr/local/bin/{name}", PIP.encode(), 0o755)

    def add_wheel(self, path):
        with zipfile.ZipFile(path) as wheel:
            for name in wheel.namelist():
                if not name.endswith("/"):
                    target = f"/usr/local/lib/{PYTHON.name}/dist-packages/{name}"
                    add_bytes(self.archive, target, wheel.read(name))


def write_layer(file, options):
    with tarfile.open(fileobj=file, mode="w") as archive:
        layer = Layer(archive)
        layer.add_skeleton()
        if not options.bare:
            layer.add_shell_and_python()
        for source, target in options.program + options.copy:
            archive.add(source, target)
        for source, _ in options.program:
            layer.add_libraries_of(source)


def configuration_of(layer, options):
    layer.seek(0)
    digest = hashlib.sha256()
    while block := layer.read(1 << 20):
        digest.update(block)
    return {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest.hexdigest()}"]},
        "config": {
            "Env": ["PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", *options.env],
            "Entrypoint": shlex.split(options.entrypoint),
            "Cmd": [] if options.entrypoint or options.bare else ["python3"],
            "User": options.user,
        },
    }


def write_archive(options):
    """In the format of `docker save`."""
    manifest = [{"Config": "config.json", "RepoTags": [options.name], "Layers": ["layer.tar"]}]
    with tempfile.NamedTemporaryFile() as layer, tarfile.open(options.archive, "w") as image:
        write_layer(layer, options)
        add_bytes(image, "config.json", json.dumps(configuration_of(layer, options)).encode())
        add_bytes(image, "manifest.json", json.dumps(manifest).encode())
        image.add(layer.name, "layer.tar")


def write_description(options):
    """For the stand-in node, which mounts the files from where they are."""
    description = {
        "entrypoint": shlex.split(options.entrypoint),
        "env": dict(entry.partition("=")[::2] for entry in options.env),
        "files": options.program + options.copy,
        "user": options.user,
    }
    name = options.name.removeprefix("docker.io/").removeprefix("library/")
    partial = Path(options.describe_in, f".{os.getpid()}")
    partial.write_text(json.dumps(description))
    partial.rename(partial.with_name(urllib.parse.quote(name, safe="")))


def program(name):
    if not (path := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"there is no program {name}")
    return os.path.realpath(path), f"/usr/local/bin/{Path(name).name}"


def source_and_target(text):
    source, _, target = text.partition(":")
    if not os.path.exists(source) or not target.startswith("/"):
        raise argparse.ArgumentTypeError(f"{text} needs a file or folder, a colon and a full path")
    return os.path.realpath(source), target


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/test-cluster image", description=__doc__)
    parser.add_argument("--archive", help=argparse.SUPPRESS)
    parser.add_argument("--describe-in", help=argparse.SUPPRESS)
    parser.add_argument("name", metavar="NAME:TAG")
    parser.add_argument("--bare", action="store_true", help="leave out the shell and Python")
    repeated = {"action": "append", "default": []}
    parser.add_argument("--program", **repeated, type=program, help="with its libraries")
    parser.add_argument("--copy", **repeated, type=source_and_target, metavar="SOURCE:TARGET")
    parser.add_argument("--env", **repeated, metavar="NAME=VALUE")
    parser.add_argument("--entrypoint", default="")
    parser.add_argument("--user", default="")
    return parser.parse_args()


def main():
    options = parse_arguments()
    if options.archive:
        write_archive(options)
    else:
        write_description(options)


if __name__ == "__main__":
    main()
