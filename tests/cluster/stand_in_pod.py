"""One pod on the stand-in node, from its arrival to its deletion."""

import shutil
import signal
import threading
import time

from kube_client import timestamp
from stand_in_container import RETRY_SECONDS, Container
from stand_in_inputs import MissingError, prepare_volume

FAULT_ANNOTATION = "wherry.test/fault"
EVICTED = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 0Ki. "
TOO_LATE = "Pod was active on the node longer than the specified deadline"


class Pod:
    def __init__(self, node, manifest, address):
        self.node, self.manifest, self.address = node, manifest, address
        metadata = manifest["metadata"]
        self.namespace, self.name, self.uid = (metadata[k] for k in ("namespace", "name", "uid"))
        self.url = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self.hostname = self.spec.get("hostname") or self.name[:63].rstrip("-.")
        self.folder, self.memory = node.folder / "pods" / self.uid, node.memory / self.uid
        self.hosts_file = self.folder / "hosts"
        self.folder.mkdir(parents=True)
        self.hosts_file.touch()

        self.inits = [Container(self, spec, True) for spec in self.spec.get("initContainers", [])]
        self.mains = [Container(self, spec, False) for spec in self.spec["containers"]]
        self.containers = self.inits + self.mains
        self.volumes, self.conditions, self.warned = {}, {}, set()
        self.start_time, self.started = timestamp(), time.monotonic()
        # Guards the state of the pod and of its containers.
        self.changed = threading.Condition()
        self.verdict = {}
        self.kill_at = None
        self.initialized = not self.inits
        self.finished = self.gone = False

    @property
    def spec(self):
        return self.manifest["spec"]

    @property
    def fault(self):
        return self.manifest["metadata"].get("annotations", {}).get(FAULT_ANNOTATION)

    @property
    def is_deleted(self):
        return self.gone or "deletionTimestamp" in self.manifest["metadata"]

    def fetch(self, path):
        url = f"/api/v1/namespaces/{self.namespace}/{path}"
        return self.node.client.call("GET", url, tolerate=[404])

    def warn(self, reason, message):
        if message in self.warned:
            return
        self.warned.add(message)
        subject = {"kind": "Pod", "namespace": self.namespace, "name": self.name, "uid": self.uid}
        event = {"metadata": {"generateName": f"{self.hostname}-"}, "involvedObject": subject}
        event |= {"type": "Warning", "reason": reason, "message": message, "count": 1}
        event |= {"source": {"component": "kubelet"}, "lastTimestamp": timestamp()}
        url = f"/api/v1/namespaces/{self.namespace}/events"
        self.node.client.call("POST", url, event, tolerate=[403, 404])

    def update(self, manifest, exists):
        with self.changed:
            self.manifest, self.gone = manifest, not exists
            self.changed.notify_all()

    def start(self):
        for target in (self.execute, self.supervise):
            threading.Thread(target=target, daemon=True).start()

    def wait_for(self, condition):
        with self.changed:
            self.changed.wait_for(condition)

    def execute(self):
        started = []
        try:
            self.node.names.write_hosts_file(self)
            self.mount_volumes()
            for container in self.inits:
                started.append(container)
                container.start()
                self.wait_for(lambda c=container: c.done or (c.is_sidecar and c.logs))
                if container.is_step and not container.succeeded:
                    return
            self.initialized = True
            for container in self.mains:
                started.append(container)
                container.start()
            self.wait_for(lambda: all(container.done for container in self.mains))
        finally:
            with self.changed:
                self.stop(self.spec["terminationGracePeriodSeconds"])
                for container in started:
                    container.stop()
                self.changed.notify_all()
                self.wait_for(lambda: all(container.done for container in started))
                self.finished = True
                self.changed.notify_all()

    def mount_volumes(self):
        for volume in self.spec.get("volumes", []):
            name = volume["name"]
            while name not in self.volumes and self.kill_at is None:
                try:
                    self.volumes[name] = prepare_volume(self, volume)
                except (MissingError, OSError) as error:
                    message = f'MountVolume.SetUp failed for volume "{name}" : {error}'
                    self.warn("FailedMount", message)
                    time.sleep(RETRY_SECONDS)

    def stop(self, grace_seconds):
        """Running sidecars are left for `execute`, which stops them after the others."""
        kill_at = time.monotonic() + grace_seconds
        self.kill_at = min(kill_at, self.kill_at or kill_at)
        for container in self.containers:
            if not (container.is_sidecar and container.logs):
                container.stop()

    def enforce(self):
        """Acts on deletion, faults and deadlines. Returns the seconds until the next is due."""
        now, grace = time.monotonic(), self.spec["terminationGracePeriodSeconds"]
        due = self.started + self.spec.get("activeDeadlineSeconds", 10**9)
        if self.is_deleted:
            self.stop(self.manifest["metadata"].get("deletionGracePeriodSeconds", 0))
        elif self.kill_at is None and self.fault == "Evicted":
            self.verdict = {"reason": "Evicted", "message": EVICTED}
            self.stop(0)
        elif self.kill_at is None and now >= due:
            self.verdict = {"reason": "DeadlineExceeded", "message": TOO_LATE}
            self.stop(grace)
        if self.fault == "OOMKilled":
            for container in self.mains:
                container.kill_for_memory()
        if self.kill_at is None:
            return due - now
        if now < self.kill_at:
            return self.kill_at - now
        for container in self.containers:
            container.send(signal.SIGKILL)
        return None

    def phase(self):
        if self.finished:
            succeeded = not self.verdict and all(main.succeeded for main in self.mains)
            return "Succeeded" if succeeded else "Failed"
        return "Running" if all(main.logs for main in self.mains) else "Pending"

    def condition(self, name, holds, **details):
        status = str(bool(holds))
        if self.conditions.get(name, {}).get("status") != status:
            since = {"lastTransitionTime": timestamp()}
            self.conditions[name] = {"type": name, "status": status, **since, **details}
        return self.conditions[name]

    def status(self):
        ready = all("running" in main.state for main in self.mains)
        conditions = [self.condition(name, ready) for name in ("Ready", "ContainersReady")]
        conditions.append(self.condition("Initialized", self.initialized))
        if self.verdict.get("reason") == "Evicted":
            why = {"reason": "TerminationByKubelet", "message": EVICTED}
            conditions.append(self.condition("DisruptionTarget", True, **why))
        return {
            "phase": self.phase(),
            "conditions": conditions,
            "startTime": self.start_time,
            "hostIP": "127.0.0.1",
            "podIP": self.address,
            "podIPs": [{"ip": self.address}],
            "initContainerStatuses": [container.status() for container in self.inits],
            "containerStatuses": [container.status() for container in self.mains],
            **(self.verdict if self.finished else {}),
        }

    def supervise(self):
        client, reported = self.node.client, None
        while True:
            with self.changed:
                seconds = None if self.finished else self.enforce()
                status = self.status()
                if status == reported:
                    if self.finished and self.is_deleted:
                        break
                    self.changed.wait(seconds)
                    continue
            # The UID keeps this from reaching a new pod of the same name.
            patch = {"metadata": {"uid": self.uid}, "status": status}
            if not self.gone:
                refusal = (404, 409, 422)
                if client.call("PATCH", f"{self.url}/status", patch, tolerate=refusal) is None:
                    print(f"the status of {self.url} was refused: {status}", flush=True)
            reported = status
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self.uid}}
        client.call("DELETE", self.url, options, tolerate=[404, 409])
        self.wait_for(lambda: self.gone)
        for folder in (self.folder, self.memory):
            shutil.rmtree(folder, ignore_errors=True)
