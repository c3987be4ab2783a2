"""Stands in for a kubelet: registers a Node, and runs its pods' commands with bubblewrap."""

import ipaddress
import itertools
import json
import random
import resource
import sys
import threading
import time
import urllib.parse
from pathlib import Path

from kube_client import Client, timestamp
from stand_in_logs import LogServer
from stand_in_names import Names
from stand_in_pod import Pod

NAME = "test-node"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
HEARTBEAT_SECONDS = 10
STOCK_IMAGE = {"entrypoint": [], "env": {}, "files": [], "user": ""}


class Node:
    def __init__(self, cluster):
        self.client = Client(cluster)
        self.folder, self.memory = cluster / "node", (cluster / "memory").resolve()
        # Far more than the machine has, so that the scheduler holds nothing back.
        self.capacity = {"cpu": "1000", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": "5000"}
        self.pods = {}
        self.names = Names(self)
        self.log_server = LogServer(self, cluster / "pki")

    def find_image(self, name):
        name = name.removeprefix("docker.io/").removeprefix("library/")
        description = self.folder / "images" / urllib.parse.quote(name, safe="")
        if description.exists():
            return json.loads(description.read_text())
        return STOCK_IMAGE if name == "python:3.11" else None

    def ready_condition(self):
        times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
        return {"type": "Ready", "status": "True", "reason": "KubeletReady", **times}

    def register(self):
        labels = {"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux"}
        status = {
            "capacity": self.capacity,
            "conditions": [self.ready_condition()],
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.log_server.server_port}},
            "nodeInfo": {"containerRuntimeVersion": "stand-in://1", "operatingSystem": "linux"},
        }
        node = {"metadata": {"name": NAME, "labels": labels}, "status": status}
        self.client.call("POST", "/api/v1/nodes", node)
        lease = {"holderIdentity": NAME, "leaseDurationSeconds": 4 * HEARTBEAT_SECONDS}
        self.client.call("POST", LEASES, {"metadata": {"name": NAME}, "spec": lease})

    def keep_alive(self):
        url = f"/api/v1/nodes/{NAME}/status"
        while node := self.client.call("GET", url, tolerate=[404]):
            renewal = {"spec": {"renewTime": timestamp().replace("Z", ".000000Z")}}
            self.client.call("PATCH", f"{LEASES}/{NAME}", renewal)
            # The control plane gives up on a node that it has not heard from.
            if all(c["reason"] != "KubeletReady" for c in node["status"]["conditions"]):
                self.client.call("PATCH", url, {"status": {"conditions": [self.ready_condition()]}})
            time.sleep(HEARTBEAT_SECONDS)

    def follow_pods(self):
        # A random block, so that clusters side by side do not share addresses.
        first = ipaddress.ip_address("127.1.0.1") + random.randrange(250 << 16)
        addresses = (str(first + offset) for offset in itertools.count())
        for exists, manifest in self.client.follow("/api/v1/pods", f"spec.nodeName={NAME}"):
            uid = manifest["metadata"]["uid"]
            if uid in self.pods:
                self.pods[uid].update(manifest, exists)
                if not exists:
                    del self.pods[uid]
            elif exists:
                self.pods[uid] = Pod(self, manifest, next(addresses))
                self.pods[uid].start()
            self.names.stale.set()

    def run(self):
        self.register()
        for target in (
            self.log_server.serve_forever,
            self.keep_alive,
            self.names.follow_services,
            self.names.keep_hosts_files,
        ):
            threading.Thread(target=target, daemon=True).start()
        self.follow_pods()


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    Node(Path(sys.argv[1])).run()
