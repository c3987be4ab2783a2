"""Kubernetes' own failures, as a namespace's editor is told of them."""

import json

import pytest
from scenes import (
    PATIENT,
    existing,
    manifest,
    module_server,  # noqa: F401
    patch,
    patient,
    priority_class,
    release,
    retries,
    until_why,
)

from harness import job, role, until

pytestmark = pytest.mark.slow

FAULT = "wherry.test/fault"


def test_no_node_and_what_autoscalers_say(wherry, cluster, namespace):
    attached = wherry.start("run", "--name", "big", "--cpu", "2000", "--", "true")
    attached.expect("big fits on no node: 0/1 nodes are available: 1 Insufficient cpu.\n")
    attached.expect("No autoscaler has offered a node")
    (pod,) = wherry.pods("big").values()
    subject = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
    news = [
        ("NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached", False),
        ("Nominated", "Pod should schedule on: nodeclaim/large-x7k2m", True),
        (
            "FailedScheduling",
            "Failed to schedule pod, no instance type has enough resources",
            False,
        ),
        ("TriggeredScaleUp", "pod triggered scale-up: [{large 0->1 (max: 4)}]", True),
    ]
    for number, (reason, message, adds) in enumerate(news):
        fields = {"reason": reason, "message": message, "involvedObject": subject}
        time = f"2020-01-01T00:00:0{number}Z"
        name = f"news-{len(news) - number}"
        cluster.create(manifest("v1", "Event", name, namespace, lastTimestamp=time, **fields))
        why = wherry.why("big")
        lead = "An autoscaler is adding a node" if adds else "The autoscaler cannot add a node"
        assert (why["cause"], why["notes"]) == ("NoNode", [f"{lead}: {message}"])
        assert why["fix"].startswith("Wait for that node") == adds
    attached.expect("An autoscaler is adding a node: pod triggered scale-up")


def test_an_image_that_cannot_be_pulled(wherry):
    attached = wherry.start("run", "--name", "typo", "--image", "localhost/none:1", "--", "true")
    attached.expect("master-0 cannot pull the image localhost/none:1")
    why = until_why(wherry, "typo", "ImagePull", "ailed to pull")
    assert "--image-pull-secret" in why["fix"]


def test_running_out_of_memory(wherry, cluster, namespace):
    size = 1 << 30 if cluster.node == "kubelet" else 1
    script = f"import time; print('hungry'); held = b'x' * {size}; time.sleep(600)"
    attached = wherry.start("run", "--name", "fat", "--memory", "512Mi", "python3", "-c", script)
    attached.expect("hungry")
    if cluster.node != "kubelet":
        cluster.kubectl("annotate", "pods", "--all", f"{FAULT}=OOMKilled", "-n", namespace)
    assert attached.wait() == 137
    assert "master-0 ran out of memory: its limit is 512 MiB.\n" in attached.stderr
    assert "--memory 1Gi" in wherry.why("fat")["fix"]


def test_eviction_for_using_too_much(wherry, cluster, namespace):
    volumes = {"volumes": [{"name": "small", "emptyDir": {"sizeLimit": "1Mi"}}]}
    mounts = [{"name": "small", "mountPath": "/small"}]
    script = "head -c 4000000 /dev/zero >/small/file; echo full; exec sleep 600"
    pod = {"terminationGracePeriodSeconds": 1, **volumes}
    wherry.apply(job("greedy", Worker=role(script, pod=pod, volumeMounts=mounts)))
    attached = wherry.start("logs", "-f", "greedy")
    attached.expect("full")
    if cluster.node != "kubelet":
        cluster.kubectl("annotate", "pods", "--all", f"{FAULT}=Evicted", "-n", namespace)
    attached.expect("greedy failed: worker-0 was evicted: ", timeout=180)
    why = wherry.why("greedy")
    assert why["cause"] == "Evicted"
    assert "Ask for the memory and disk that it uses" in why["fix"]


def test_a_missing_command(wherry):
    result = wherry("run", "--name", "lost", "--", "no-such-trainer", status=None)
    assert result.returncode in (127, 128)
    assert "master-0 could not find the command no-such-trainer" in result.stderr
    assert "--image" in wherry.why("lost")["fix"]
    worker = role("", restart="OnFailure")
    worker["template"]["spec"]["containers"][0]["command"] = ["no-such-trainer"]
    wherry.apply(job("retried", Worker=worker))
    assert (
        "could not find the command no-such-trainer" in wherry("wait", "retried", status=1).stderr
    )


@pytest.mark.thorough
def test_a_missing_secret_holds_up_one_replica(wherry, cluster, namespace):
    volumes = {"volumes": [{"name": "key", "secret": {"secretName": "key"}}]}
    mounts = [{"name": "key", "mountPath": "/key"}]
    worker = role("cat /key/word; echo", pod=volumes, volumeMounts=mounts)
    wherry.apply(job("keyless", Chief=patient(), Worker=worker))
    attached = wherry.start("logs", "-f", "keyless")
    attached.expect('worker-0 cannot start: MountVolume.SetUp failed for volume "key"')
    why = wherry.why("keyless")
    assert (why["state"], why["cause"]) == ("Queued", "Blocked")
    cluster.kubectl(
        "create", "secret", "generic", "key", "--from-literal=word=ajar", "-n", namespace
    )
    attached.expect("ajar")
    assert "cause" not in wherry.why("keyless")


def test_an_unbound_claim(wherry, namespace):
    size = {"requests": {"storage": "1Gi"}}
    spec = {"storageClassName": "absent", "accessModes": ["ReadWriteOnce"], "resources": size}
    wherry.apply(manifest("v1", "PersistentVolumeClaim", "unbound", spec=spec))
    for claim, words in [("unbound", "unbound immediate"), ("missing", "not found")]:
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        wherry.apply(job(f"needs-{claim}", Worker=role("true", pod={"volumes": volumes})))
        until_why(wherry, f"needs-{claim}", "UnboundClaim", words)


def start_pair(wherry, how, cpu):
    """Two workers with no retries to spare, followed from their start."""
    if how == "run":
        flags = f"--name pair --workers 2 --retries 0 --cpu {cpu}".split()
        script = PATIENT.replace('"$DONE"', "$WHERRY_ATTEMPT = 1")
        return wherry.start("run", *flags, "--", "sh", "-c", f"trap 'exit 0' TERM; {script} & wait")
    worker = patient(2, "OnFailure", resources={"requests": {"cpu": cpu}})
    policy = {"backoffLimit": 0}
    wherry.apply(job("pair", policy=policy, spec={"successPolicy": "AllWorkers"}, Worker=worker))
    return wherry.start("logs", "-f", "pair")


@pytest.mark.thorough
@pytest.mark.parametrize("how", ["run", "manifest"])
def test_the_schedulers_preemption_uses_no_retry(wherry, cluster, namespace, how):
    cores = int(
        cluster.get("node", "test-node")["status"]["allocatable"]["cpu"].replace("k", "000")
    )
    cpu = f"{cores * 400}m"
    attached = start_pair(wherry, how, cpu)
    until(lambda: attached.stdout.count("attempt 0") == 2)
    release(cluster, namespace)
    spec = patient(resources={"requests": {"cpu": cpu}})["template"]["spec"]
    spec["containers"][0] |= {"name": "main", "image": "python:3.11", "envFrom": []}
    spec["priorityClassName"] = namespace
    with existing(cluster, priority_class(namespace, 1000)):
        cluster.create(manifest("v1", "Pod", "intruder", namespace, spec=spec))
        attached.expect("was preempted, so")
        cluster.kubectl("delete", "pod", "intruder", "-n", namespace)
    until(lambda: attached.stdout.count("attempt") == (4 if how == "run" else 3))
    assert retries(wherry, "pair") == 0
    assert wherry.state("pair") != "Failed"
    if how == "run":
        assert attached.wait() == 0
    wherry("delete", "pair")


def evict(cluster, namespace, pod):
    body = json.dumps(manifest("policy/v1", "Eviction", pod, namespace))
    route = f"/api/v1/namespaces/{namespace}/pods/{pod}/eviction"
    cluster.kubectl("create", "--raw", route, "-f", "-", stdin=body)


@pytest.mark.parametrize("how", ["run", "manifest"])
def test_a_drain_uses_no_retry(wherry, cluster, namespace, how):
    attached = start_pair(wherry, how, "10m")
    until(lambda: attached.stdout.count("attempt 0") == 2)
    before = sorted(wherry.pods("pair"))
    release(cluster, namespace)
    for pod in before[:1] if how == "run" else before:
        evict(cluster, namespace, pod)
    assert attached.wait() == 0, attached.stderr
    assert "was evicted, so" in attached.stderr
    assert (wherry.state("pair"), retries(wherry, "pair")) == ("Succeeded", 0)
    assert sorted(wherry.pods("pair")) == before


@pytest.mark.thorough
def test_a_lost_node(wherry, cluster, namespace):
    """The test plays a second node's kubelet, and skips the control plane's long waits."""
    node = manifest("v1", "Node", namespace)
    node["metadata"]["labels"] = {"doomed": "yes"}
    room = {"cpu": "1", "memory": "1Gi", "pods": "1"}
    ready = {"type": "Ready", "status": "True"}
    node["status"] = {"capacity": room, "allocatable": room, "conditions": [ready]}
    term = {"matchExpressions": [{"key": "doomed", "operator": "Exists"}]}
    preferred = {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]
    }
    worker = role("echo back", pod={"affinity": {"nodeAffinity": preferred}})
    pod = ("pod", "far-worker-0", "-n", namespace)
    with existing(cluster, node):
        until(lambda: not cluster.get("node", namespace)["spec"].get("taints"))
        wherry.apply(job("far", policy={"backoffLimit": 0}, Worker=worker))
        until(lambda: wherry.pods("far") and cluster.get(*pod)["spec"].get("nodeName"))
        assert cluster.get(*pod)["spec"]["nodeName"] == namespace
        running = {"phase": "Running", "conditions": [ready, ready | {"type": "ContainersReady"}]}
        patch(cluster, *pod, "--subresource=status", changes={"status": running})
        wherry.until_state("far", "Running")
        attached = wherry.start("logs", "-f", "far")

        # As the control plane does, after most of a minute without a word from the node.
        running["conditions"][0] = ready | {"status": "False"}
        patch(cluster, *pod, "--subresource=status", changes={"status": running})
        attached.expect(f"worker-0 is on the node {namespace}, which has gone silent")
        # In place of the five minutes for which pods put up with that.
        cluster.kubectl("taint", "node", namespace, "gone=yes:NoExecute")
        until_why(wherry, "far", "NodeLost", "cannot be replaced while its node")
    # As the control plane does, a minute after the node is deleted.
    cluster.kubectl("delete", *pod, "--force", "--grace-period=0", "--wait=false")
    attached.expect("back")
    wherry("wait", "far")
    assert retries(wherry, "far") == 0


@pytest.mark.thorough
def test_placement_passes_through(wherry, cluster, namespace):
    term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    placement = {
        "schedulerName": "volcano",
        "nodeSelector": {"pool": "gpu"},
        "affinity": {"nodeAffinity": required},
    }
    worker = role("true", pod=placement, resources={"limits": {"nvidia.com/gpu": 1}})
    policy = {"schedulingPolicy": {"priorityClass": namespace}}
    wherry.apply(job("placed", policy=policy, PS=role("true", pod=placement), Worker=worker))
    until_why(wherry, "placed", "Refused", f"no PriorityClass with name {namespace}")
    with existing(cluster, priority_class(namespace, 7)):
        until(lambda: len(wherry.pods("placed")) == 2)
    gpu_taint = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
    for name, pod in wherry.pods("placed").items():
        assert pod["spec"].items() >= (placement | {"priority": 7}).items()
        assert (gpu_taint in pod["spec"]["tolerations"]) == ("worker" in name)
    until_why(wherry, "placed", "NoScheduler", "waiting for the scheduler volcano")
