"""Service names on the stand-in node, kept in each pod's /etc/hosts."""

import collections
import contextlib
import threading
import time

BATCH_SECONDS = 0.2


class Names:
    def __init__(self, node):
        self.node = node
        self.services = {}
        self.entries = []
        self.stale = threading.Event()
        self.writing = threading.Lock()

    def follow_services(self):
        for exists, service in self.node.client.follow("/api/v1/services"):
            self.services[service["metadata"]["uid"]] = service
            if not exists:
                del self.services[service["metadata"]["uid"]]
            self.stale.set()

    def keep_hosts_files(self):
        while self.stale.wait():
            self.stale.clear()
            pods = [pod for pod in list(self.node.pods.values()) if not pod.finished]
            entries = sorted(self.resolve(pods))
            if entries != self.entries:
                self.entries = entries
                for pod in pods:
                    self.write_hosts_file(pod)
            time.sleep(BATCH_SECONDS)

    def resolve(self, pods):
        """Yields (namespace, name, address). Every Service is treated as headless."""
        labelled = collections.defaultdict(set)
        for pod in pods:
            for label in pod.manifest["metadata"].get("labels", {}).items():
                labelled[pod.namespace, label].add(pod)
        for service in list(self.services.values()):
            namespace, name = service["metadata"]["namespace"], service["metadata"]["name"]
            selector, early = (
                service["spec"].get(k) for k in ("selector", "publishNotReadyAddresses")
            )
            matches = [labelled[namespace, label] for label in (selector or {}).items()]
            for pod in set.intersection(*matches or [set()]):
                if early or pod.phase() == "Running":
                    yield namespace, name, pod.address
                    if pod.spec.get("subdomain") == name and "hostname" in pod.spec:
                        yield namespace, f"{pod.hostname}.{name}", pod.address

    def write_hosts_file(self, pod):
        with self.writing, contextlib.suppress(FileNotFoundError):
            lines = ["127.0.0.1 localhost", f"{pod.address} {pod.hostname}"]
            for namespace, name, address in self.entries:
                full, short = f"{name}.{namespace}", name if namespace == pod.namespace else ""
                lines.append(f"{address} {full}.svc.cluster.local {full}.svc {full} {short}")
            # In place and never empty, because the pod has this very file mounted.
            with pod.hosts_file.open("r+") as file:
                file.write("\n".join(lines) + "\n")
                file.truncate()
