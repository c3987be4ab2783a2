"""What the tests of a cluster's own faults, queues and operators share."""

import contextlib
import json

import pytest
from kube_harness import ClusterServer

from harness import role, until

# Says which attempt it is, and ends when the ConfigMap that `release` makes is there at its start.
PATIENT = 'echo "attempt $WHERRY_ATTEMPT"; [ "$DONE" ] || exec sleep 600'


@pytest.fixture(scope="module", name="server")
def module_server(cluster, server_kubeconfig, tmp_path_factory):
    server = ClusterServer(tmp_path_factory.mktemp("shared") / "server", cluster, server_kubeconfig)
    server.serve()
    yield server
    faults = server.close()
    assert not faults, "\n".join(faults)


def patient(replicas=1, restart="Never", pod=None, **container):
    """A role whose replicas run until they are stopped, unless they start after `release`."""
    source = [{"configMapRef": {"name": "done", "optional": True}}]
    pod = {"terminationGracePeriodSeconds": 1, **(pod or {})}
    return role(PATIENT, replicas, restart, pod, envFrom=source, **container)


def release(cluster, namespace):
    cluster.kubectl("create", "configmap", "done", "--from-literal=DONE=1", "-n", namespace)


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def patch(cluster, *what, changes):
    cluster.kubectl("patch", *what, "--type=merge", "-p", json.dumps(changes))


@contextlib.contextmanager
def existing(cluster, *objects):
    """For what is in no namespace, and so would outlast the test."""
    cluster.create(*objects)
    try:
        yield
    finally:
        for each in objects:
            cluster.kubectl("delete", each["kind"], each["metadata"]["name"], "--ignore-not-found")


def priority_class(name, value):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def until_why(wherry, name, cause, words=""):
    """Returns the diagnosis, once it has that cause and those words anywhere in it."""
    seen = []

    def fits():
        seen.append(wherry.why(name))
        return seen[-1].get("cause") == cause and words in json.dumps(seen[-1])

    try:
        until(fits)
    except AssertionError:
        raise AssertionError(f"not {cause} with {words!r}: {seen[-1]}") from None
    return seen[-1]


def until_running(wherry, name, count):
    """Returns the job's pods, once just that many run."""

    def running():
        pods = wherry.pods(name)
        live = [
            pod
            for pod in pods.values()
            if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        ]
        return len(live) == len(pods) == count and pods

    try:
        return until(running)
    except AssertionError as error:
        pods = {pod: found["status"] for pod, found in wherry.pods(name).items()}
        raise AssertionError(
            f"{name} does not have just {count} running pods.\n"
            f"why: {wherry.why(name)}\npods: {json.dumps(pods, indent=1)}"
        ) from error


def retries(wherry, name):
    return wherry.get("jobs", name)["status"]["progress"]["retries"]
