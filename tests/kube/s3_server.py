"""SeaweedFS on loopback, with one bucket. Tests look inside through its filer, not through S3."""

import json
import subprocess
from pathlib import Path

import pytest
import requests
from cluster_harness import UNAVAILABLE
from kube_harness import free_port, is_listening

from harness import until

BUCKET = "harbour"
KEY_ID, SECRET_KEY = "test-key", "test-secret-0123456789"
PORTS = [
    f"{part}.port{grpc}" for part in ("master", "volume", "filer", "s3") for grpc in ("", ".grpc")
]


class S3Server:
    def __init__(self, cluster, folder):
        installed = cluster.script("install-s3", check=False)
        if installed.returncode == UNAVAILABLE:
            pytest.skip(installed.stderr.strip().splitlines()[-1])
        assert installed.returncode == 0, installed.stderr
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET_KEY}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        # Its gRPC ports would otherwise be 10,000 higher, where others may listen.
        numbers = set()
        while len(numbers) < len(PORTS):
            numbers.add(free_port())
        self.ports = dict(zip(PORTS, numbers, strict=True))
        flags = self.ports | {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1"}
        flags |= {"master.telemetry": "false", "master.peers": "none", "s3.port.iceberg": 0}
        flags |= {"dir": folder, "s3": "true", "s3.config": folder / "s3.json"}
        flags |= {"master.volumeSizeLimitMB": 2000, "volume.max": 30, "volume.minFreeSpace": "1MiB"}
        command = [installed.stdout.strip(), "server", *(f"-{k}={v}" for k, v in flags.items())]
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self.endpoint = "http://" + cluster.script("forward", self.ports["s3.port"]).stdout.strip()
        self.http = requests.Session()
        self.http.trust_env = False

    def await_start(self):
        until(lambda: self.process.poll() is not None or is_listening(self.ports["s3.port"]))
        assert self.process.poll() is None, self.log.read_text()

    def url(self, key):
        return f"http://127.0.0.1:{self.ports['filer.port']}/buckets/{BUCKET}/{key}"

    def put(self, key, text):
        until(lambda: self.http.put(self.url(key), data=text).ok)

    def files(self, folder):
        """The keys of all files below it."""
        listing = self.http.get(self.url(f"{folder}/"), headers={"Accept": "application/json"})
        found = []
        for entry in (listing.ok and listing.json()["Entries"]) or []:
            key = entry["FullPath"].removeprefix(f"/buckets/{BUCKET}/")
            found += self.files(key) if entry["Mode"] >> 31 else [key]
        return found

    def close(self):
        self.process.kill()
        self.process.wait()
        for port in self.ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                socket.unlink()
