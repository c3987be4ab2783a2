"""Drives scripts/test-cluster from pytest."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
KUBECTL = ROOT / ".venv/kubernetes-server/bin/kubectl"
UNAVAILABLE = 69


def wait_until(condition, explain, seconds=90):
    """Returns the first true result of `condition`, or fails with what `explain` returns."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return result


class Cluster:
    def __init__(self, folder, node):
        self.folder, self.node = folder, node
        self.kubeconfig = folder / "kubeconfig"

    def command(self, *arguments):
        return [ROOT / "scripts/test-cluster", "--dir", self.folder, *map(str, arguments)]

    def script(self, *arguments, check=True):
        result = subprocess.run(self.command(*arguments), capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stderr
        return result

    def kubectl(self, *arguments, stdin=None, check=True):
        command = [KUBECTL, "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "kubectl"]
        result = subprocess.run([*command, *arguments], input=stdin, capture_output=True, text=True)
        assert not check or result.returncode == 0, result.stderr
        return result.stdout

    def create(self, *objects):
        listing = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("create", "--validate=false", "-f", "-", stdin=json.dumps(listing))

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "-o", "json"))

    def wait_for_pod(self, name, condition):
        """Returns the pod's status, once `condition` holds for it."""

        def status():
            found = self.get("pod", name)["status"]
            with contextlib.suppress(KeyError):
                return condition(found) and found

        return wait_until(status, lambda: self.kubectl("describe", "pod", name))


@contextlib.contextmanager
def running_cluster(node="none"):
    """Skips the test, saying why, where this kind of cluster cannot be had."""
    folder = Path(tempfile.mkdtemp(prefix="wherry-cluster-"))
    cluster = Cluster(folder, node)
    try:
        started = cluster.script("up", "--node", node, check=False)
        if started.returncode == UNAVAILABLE:
            pytest.skip(started.stderr.strip().splitlines()[-1])
        assert started.returncode == 0, started.stderr
        assert started.stdout.splitlines()[-1] == str(cluster.kubeconfig.resolve())
        yield cluster
    finally:
        if (folder / "cluster.env").exists():
            cluster.script("down")
        shutil.rmtree(folder, ignore_errors=True)
