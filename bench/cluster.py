"""500 jobs of 4 replicas on a real API server with no node, against a plain client.

Each side gets a fresh cluster from scripts/test-cluster.
"""

import base64
import contextlib
import http.client
import json
import re
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from measure import (
    PROGRAM,
    ROOT,
    installation,
    report,
    report_times,
    require,
    sized,
    status_field,
    tf_job,
)

JOBS, REPLICAS = sized(500, 5), 4
CONNECTIONS = 16  # as many as Wherry uses
SETTLING_SECONDS, QUIET_SECONDS = sized((5, 20), (1, 1))
JOB_ROUTE = "/apis/kubeflow.org/v1/namespaces/default/tfjobs"
CORE = "/api/v1/namespaces/default/"


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        config = yaml.safe_load(kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        self.address = urlsplit(cluster["server"]).netloc
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.tls = ssl.create_default_context(cadata=authority)
        pair = kubeconfig.with_name("pair.pem")
        parts = (user["client-certificate-data"], user["client-key-data"])
        pair.write_bytes(b"\n".join(base64.b64decode(part) for part in parts))
        self.tls.load_cert_chain(pair)
        self.local = threading.local()

    def call(self, route: str, body: object = None) -> str:
        if not hasattr(self.local, "link"):
            self.local.link = http.client.HTTPSConnection(self.address, context=self.tls)
        text = json.dumps(body) if body else None
        headers = {"Content-Type": "application/json"}
        self.local.link.request("POST" if body else "GET", route, text, headers)
        reply = self.local.link.getresponse()
        answer: str = reply.read().decode()
        assert reply.status < 300, answer
        return answer

    def count(self, plural: str) -> int:
        page = json.loads(self.call(f"{CORE}{plural}?limit=1"))
        return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))

    def writes(self) -> int:
        """To the kinds that Wherry writes. Its Lease is seen by its version instead."""
        pattern = (
            r'apiserver_request_total{.*resource="(?:tfjobs|pods|services)".*verb="(\w+)".* (\d+)'
        )
        found = re.findall(pattern, self.call("/metrics"))
        lease = self.call("/apis/coordination.k8s.io/v1/namespaces/wherry-system/leases/wherry")
        version = int(json.loads(lease)["metadata"]["resourceVersion"])
        return version + sum(int(n) for verb, n in found if verb not in ("GET", "LIST", "WATCH"))


@contextlib.contextmanager
def fresh_cluster() -> Iterator[Api]:
    with tempfile.TemporaryDirectory() as folder:
        script = [str(ROOT / "scripts/test-cluster"), "--dir", f"{folder}/cluster"]
        kubeconfig = subprocess.check_output([*script, "up"], text=True).splitlines()[-1]
        try:
            kubectl = [str(ROOT / ".venv/bin/kubectl"), "--kubeconfig", kubeconfig]
            for words in (
                ["apply", "-k", str(ROOT / "deploy/overlays/outside-server")],
                ["wait", "--for=condition=Established", "crd", "--all"],
                ["wait", "--for=create", "serviceaccount/default"],
            ):
                subprocess.check_output([*kubectl, *words])
            yield Api(Path(kubeconfig))
        finally:
            subprocess.check_output([*script, "down"])


def job(number: int) -> dict[str, Any]:
    return tf_job(f"job-{number}", REPLICAS, "python:3.11")


@contextlib.contextmanager
def serving(api: Api) -> Iterator[int]:
    """Gives the server's pid. Its log goes to this benchmark's."""
    with installation() as site:
        command = [PROGRAM, "serve", "--kubeconfig", str(api.kubeconfig)]
        with subprocess.Popen(command, env=site.env, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                first_line = server.stderr.readline()
                assert " INFO serving " in first_line, first_line
                threading.Thread(target=sys.stderr.writelines, args=[server.stderr]).start()
                yield server.pid
            finally:
                server.terminate()
                # With it, the installation's own clean-up would go to the cluster.
                (site.folder / "home/back-end.json").unlink(missing_ok=True)


def with_wherry() -> tuple[float, list[dict[str, Any]]]:
    with fresh_cluster() as api, serving(api) as server:
        started = time.perf_counter()
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(lambda number: api.call(JOB_ROUTE, job(number)), range(JOBS)))
        while api.count("pods") < JOBS * REPLICAS:
            time.sleep(0.2)
        elapsed = time.perf_counter() - started
        before = -1
        while before != (before := api.writes()):
            time.sleep(SETTLING_SECONDS)
        time.sleep(QUIET_SECONDS)
        figures = f"in {QUIET_SECONDS} s, the Lease included"
        report("writes while nothing changes", figures, api.writes() - before, most=0)
        peak = status_field(server, "VmHWM") / 1024
        resident = status_field(server, "VmRSS") / 1024
        what = f"the server's resident memory with {JOBS * REPLICAS:,} pods"
        report(what, f"its peak was {peak:.1f} MiB", resident, most=50, unit="MiB")
        selector = "?labelSelector=wherry.dev/job=job-0"
        return elapsed, [
            {**item, "kind": kind}
            for kind in ("Service", "Pod")
            for item in json.loads(api.call(f"{CORE}{kind.lower()}s{selector}"))["items"]
        ]


def plainly(models: list[dict[str, Any]]) -> float:
    """Creates each job, and then copies of the Services and pods that Wherry made."""
    old_uid = models[0]["metadata"]["ownerReferences"][0]["uid"]
    kept = ("name", "labels", "annotations", "ownerReferences", "finalizers")
    bodies = [
        {"kind": m["kind"], "spec": m["spec"], "metadata": {k: m["metadata"].get(k) for k in kept}}
        for m in models
    ]
    text = json.dumps(bodies)
    with fresh_cluster() as api:

        def create(number: int) -> None:
            uid = json.loads(api.call(JOB_ROUTE, job(number)))["metadata"]["uid"]
            for body in json.loads(text.replace("job-0", f"job-{number}").replace(old_uid, uid)):
                api.call(f"{CORE}{body['kind'].lower()}s", body)

        started = time.perf_counter()
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(create, range(JOBS)))
        return time.perf_counter() - started


def main() -> None:
    installed = ROOT / ".venv/kubernetes-server/installed"
    require(installed.exists(), "on Kubernetes", "its control plane needs micromamba")
    own, models = with_wherry()
    peer = plainly(models)
    what = f"{JOBS} jobs of {REPLICAS} replicas, until every pod exists / a plain client"
    report_times(what, own, peer, most=1.5)


if __name__ == "__main__":
    main()
