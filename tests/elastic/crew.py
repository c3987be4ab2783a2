"""Runs an elastic job's processes with no server, so that a test can harm any one of them.

It does a controller's only duty: what is killed is started again. Workers are forked from a
process that has imported the frameworks, which saves seconds for each.
"""

import contextlib
import json
import multiprocessing
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
from pathlib import Path

from safetensors.numpy import load_file

from harness import PROGRAM, ROOT, until

# Set for the long runs, which CI has no time for.
RUNS = int(os.environ.get("ELASTIC_RUNS", "0"))
ZOO = Path(__file__).parent / "zoo"

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tensorflow", "keras", "torch", "torch._dynamo", "crew"])

# Before the frameworks are imported. More threads only get in each other's way.
THREADS = {"OMP_NUM_THREADS": "1", "TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}


def _enter(variables, log, function, arguments):
    os.environ.update(THREADS | variables)
    os.chdir(log.parent)
    sys.path[:0] = str(ROOT / "python"), str(ZOO)
    sys.dont_write_bytecode = True
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    sys.modules["torch"].set_num_threads(1)
    function(*arguments)


def _work():
    from wherry.elastic.worker import main

    main()


class Forked:
    """As much of subprocess.Popen as a crew needs."""

    def __init__(self, variables, log, function, *arguments):
        self._process = FORKS.Process(target=_enter, args=(variables, log, function, arguments))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self.poll()


def with_frameworks(folder, function, *arguments):
    """Calls a test's function where the frameworks and the zoo can be imported."""
    log = folder / f"{function.__name__}.log"
    assert Forked({}, log, function, *arguments).wait() == 0, log.read_text()


def write_ids(path, count):
    path.write_text("id\n" + "".join(f"{number}\n" for number in range(count)))
    return str(path)


class Crew:
    """Its members are named master, ps-0, worker-0 and so on."""

    def __init__(self, folder, model, workers=2, shards=1, variables=None, **settings):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.settings = {"modelZoo": str(ZOO), "modelDef": model, **settings}
        self.names = ["master", *(f"ps-{i}" for i in range(shards))]
        self.names += [f"worker-{i}" for i in range(workers)]
        # Bound and never listening, so that nothing else is given the port between two masters.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.address = self._reservation.getsockname()
        self.variables = {
            "WHERRY_MASTER": f"127.0.0.1:{self.address[1]}",
            "WHERRY_TOKEN": secrets.token_hex(16),
            "WHERRY_SHARDS": str(shards),
            "WHERRY_JOB_UID": secrets.token_hex(4),
            "WHERRY_OUTPUT": str(folder),
            **(variables or {}),
        }
        self.crashes = {}  # for a member's next start alone
        self.prefixes = {}  # a command to start a member through
        self.processes = {}
        self.exits = []

    def launch(self, name):
        role, _, index = name.partition("-")
        variables = self.variables | {
            "WHERRY_SETTINGS": json.dumps(self.settings),
            "WHERRY_INDEX": index,
            "WHERRY_CRASH": self.crashes.pop(name, ""),
            "PYTHONPATH": str(ROOT / "python"),
        }
        log = self.folder / f"{name}.log"
        log.touch()
        if role == "worker" and name not in self.prefixes:
            self.processes[name] = Forked(variables, log, _work)
            return
        command = [PROGRAM, "trainer", role]
        if role == "worker":
            command = [sys.executable, "-m", "wherry.elastic.worker"]
        with log.open("ab") as out:
            self.processes[name] = subprocess.Popen(
                [*self.prefixes.get(name, ()), *command],
                env=os.environ | variables,
                cwd=self.folder,
                stdout=out,
                stderr=out,
            )

    def start(self):
        for name in self.names:
            self.launch(name)
        return self

    def signal(self, name, number=signal.SIGKILL):
        if self.processes[name].poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.processes[name].pid, number)

    def remove(self, name):
        self.signal(name)
        self.processes.pop(name).wait()

    def tend(self):
        """Replaces the dead. Returns whether the job has ended."""
        if self.processes["master"].poll() in (0, 1):
            return True
        for name, process in list(self.processes.items()):
            if status := process.poll():
                self.exits.append((name, status))
                self.launch(name)
        return False

    def log(self, name="master"):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def logs(self):
        return "\n".join(f"== {p.name}\n{p.read_text()[-3000:]}" for p in self.folder.glob("*.log"))

    def until(self, condition, timeout=100):
        def look():
            has_ended = self.tend()
            value = condition()
            assert value or not has_ended, "the job ended first"
            return value

        try:
            return until(look, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.logs()}") from None

    def expect(self, text, name="master", times=1):
        self.until(lambda: self.log(name).count(text) >= times)

    def finish(self, status=0, timeout=100):
        """Returns the master's log."""
        self.until(self.tend, timeout)
        assert self.processes["master"].poll() == status, self.logs()
        return self.log()

    def run(self, status=0):
        return self.start().finish(status)

    def close(self):
        for name in list(self.processes):
            self.remove(name)
        self._reservation.close()
        assert "Sanitizer" not in self.logs() and "runtime error" not in self.logs(), self.logs()

    def checkpoints(self):
        folder = Path(self.settings.get("checkpointDir", self.folder / "checkpoints"))
        return sorted(folder.glob("version-*"), key=version_of)

    def version(self):
        """Of the newest checkpoint."""
        return max(map(version_of, self.checkpoints()), default=0)

    def weights(self):
        return read_checkpoint(self.checkpoints()[-1])[1]

    def evaluations(self):
        lines = re.findall(r"^evaluation: (.*)", self.log(), re.MULTILINE)
        return [{k: float(v) for k, v in re.findall(r"(\S+)=(\S+)", line)} for line in lines]


def version_of(checkpoint):
    return int(checkpoint.name.removeprefix("version-"))


def read_checkpoint(folder):
    """The manifest and the tensors, by the safetensors library. A table becomes {id: row}."""
    manifest = json.loads((folder / "manifest.json").read_text())
    tensors = {}
    for file in manifest["files"]:
        part = load_file(folder / file["name"])
        for name in [key.removesuffix(":ids") for key in part if key.endswith(":ids")]:
            rows = zip(part.pop(f"{name}:ids").tolist(), part.pop(f"{name}:rows"), strict=True)
            tensors.setdefault(name, {}).update(rows)
        tensors.update(part)
    return manifest, tensors
