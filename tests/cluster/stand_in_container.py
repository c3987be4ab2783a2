"""One container on the stand-in node: its runs, its restarts and its status."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import threading

from kube_client import timestamp
from stand_in_inputs import MissingError, environment_of
from stand_in_logs import Log
from stand_in_sandbox import sandbox_command

BWRAP = shutil.which("bwrap")
RETRY_SECONDS = 2


def in_runcs_words(complaint):
    missing = re.match(r"bwrap: execvp (.+): No such file", complaint)
    return f'exec: "{missing[1]}": executable file not found in $PATH' if missing else complaint


class Container:
    def __init__(self, pod, spec, is_init):
        self.pod, self.spec, self.name = pod, spec, spec["name"]
        self.is_sidecar = is_init and spec.get("restartPolicy") == "Always"
        self.is_step = is_init and not self.is_sidecar
        reason = "PodInitializing" if pod.spec.get("initContainers") else "ContainerCreating"
        self.state, self.last_state = {"waiting": {"reason": reason}}, {}
        self.logs = []
        self.pid = None
        self.stopping = threading.Event()
        self.out_of_memory = False
        self.done = False

    @property
    def succeeded(self):
        return self.state.get("terminated", {}).get("exitCode") == 0

    def status(self):
        state = self.state
        return {
            "name": self.name,
            "image": self.spec["image"],
            "imageID": "",
            "state": state,
            "lastState": self.last_state,
            "restartCount": max(len(self.logs) - 1, 0),
            "started": "running" in state,
            "ready": self.succeeded if self.is_step else "running" in state,
        }

    def set_state(self, name, **details):
        with self.pod.changed:
            if "terminated" in self.state:
                self.last_state = self.state
            self.state = {name: details}
            self.pod.changed.notify_all()

    def send(self, number):
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self):
        with self.pod.changed:
            if not self.stopping.is_set():
                self.stopping.set()
                self.send(signal.SIGTERM)

    def kill_for_memory(self):
        if self.pid:
            self.out_of_memory = True
            self.send(signal.SIGKILL)

    def start(self):
        threading.Thread(target=self.supervise, daemon=True).start()

    def supervise(self):
        try:
            while prepared := self.prepare():
                self.run(*prepared)
                if not self.should_restart():
                    break
                self.back_off()
        finally:
            with self.pod.changed:
                if "waiting" in self.state and self.last_state:
                    self.state, self.last_state = self.last_state, {}
                self.done = True
                self.pod.changed.notify_all()

    def should_restart(self):
        policy = "Always" if self.is_sidecar else self.pod.spec["restartPolicy"]
        if self.stopping.is_set() or policy == "Never":
            return False
        return not self.succeeded or (policy == "Always" and not self.is_step)

    def back_off(self):
        """As with the kubelet, only the first restart is immediate."""
        if len(self.logs) > 1:
            seconds = min(10 * 2 ** (len(self.logs) - 2), 300)
            message = f"back-off {seconds}s restarting failed container={self.name}"
            self.set_state("waiting", reason="CrashLoopBackOff", message=message)
            self.stopping.wait(seconds)

    def prepare(self):
        """Waits for the image and the environment. Returns None if the pod stops first."""
        while not self.stopping.is_set():
            image = self.pod.node.find_image(self.spec["image"])
            if image is None or self.pod.fault == "ErrImagePull":
                self.report_missing_image()
            else:
                try:
                    return image, environment_of(self.pod, self.spec)
                except MissingError as error:
                    self.set_state(
                        "waiting", reason="CreateContainerConfigError", message=str(error)
                    )
            self.stopping.wait(RETRY_SECONDS)
        return None

    def report_missing_image(self):
        image = self.spec["image"]
        reason, message = "ErrImagePull", f'failed to pull and unpack image "{image}": not found'
        if self.spec["imagePullPolicy"] == "Never":
            reason = "ErrImageNeverPull"
            message = f'Container image "{image}" is not present with pull policy of Never'
        elif self.state.get("waiting", {}).get("reason") in (reason, "ImagePullBackOff"):
            reason, message = "ImagePullBackOff", f'Back-off pulling image "{image}": {message}'
        self.pod.warn("Failed", message)
        self.set_state("waiting", reason=reason, message=message)

    def run(self, image, env):
        folder = self.pod.folder / "containers" / self.name / str(len(self.logs))
        arguments, env = sandbox_command(self.pod, self.spec, image, env, folder)
        log, started = Log(folder / "log"), timestamp()
        self.out_of_memory = False
        code, did_start = self.run_sandbox(arguments, env, log, started)
        log.close()

        message = (folder / "message").read_text(errors="replace")[-4096:]
        reason = "Error" if code else "Completed"
        if self.out_of_memory:
            code, reason = 137, "OOMKilled"
        elif not did_start:
            code, reason, message = 128, "StartError", in_runcs_words(log.ending())
        falls_back = self.spec["terminationMessagePolicy"] == "FallbackToLogsOnError"
        if code and falls_back and not message:
            message = log.ending()
        times = {"startedAt": started, "finishedAt": timestamp()}
        ending = {"exitCode": code, "reason": reason, "message": message}
        identity = f"stand-in://{self.pod.uid}-{self.name}-{len(self.logs)}"
        self.set_state("terminated", containerID=identity, **ending, **times)

    def run_sandbox(self, arguments, env, log, started):
        """Returns the exit code, and whether bubblewrap got as far as the command."""
        reading, writing = os.pipe()
        process = subprocess.Popen(
            [BWRAP, "--json-status-fd", str(writing), *arguments],
            env=env,
            pass_fds=[writing],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        os.close(writing)
        with process, open(reading) as reports:
            pid = json.loads(reports.readline() or "{}").get("child-pid")
            with self.pod.changed:
                self.pid = pid
                self.logs.append(log)
                self.set_state("running", startedAt=started)
            for line in process.stdout:
                log.append(line)
            code = process.wait()
            self.pid = None
            return code, "exit-code" in reports.read() or code != 1
