"""A job gets all of its pods or none, from a ResourceQuota and from Kueue, whose part is played."""

import contextlib
import threading

import pytest
from api_proxy import ApiProxy
from scenes import (
    existing,
    manifest,
    module_server,  # noqa: F401
    patch,
    patient,
    priority_class,
    release,
    retries,
    until_running,
    until_why,
)

from harness import condition, job, role, until

pytestmark = pytest.mark.slow

KUEUE = "kueue.x-k8s.io"
SMALL = {"requests": {"cpu": "100m"}}


def set_quota(cluster, namespace, hard, name="team", **spec):
    cluster.create(manifest("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec}))
    until(lambda: cluster.get("quota", name, "-n", namespace)["status"].get("used"))


def assert_one_runs_and_then_the_other(wherry, worker, words, meanwhile=lambda: None):
    wherry.apply(job("first", Worker=worker), job("second", Worker=worker))
    pods = until_running(wherry, "first", 2)
    until_why(wherry, "second", "Quota", words)
    meanwhile()
    assert wherry.pods("second") == {}
    assert wherry.pods("first") == pods
    wherry("suspend", "first")
    until_running(wherry, "second", 2)


def test_a_quota_with_room_for_one_job_of_two(wherry, cluster, namespace):
    def restart_the_server():
        wherry.kill_server()
        wherry.apply(job("third", Worker=worker))
        until_why(wherry, "third", "Quota", "other jobs are ahead of it for the quota team")

    set_quota(cluster, namespace, {"cpu": "300m"})
    assert "cpu: 0/300m" in wherry("get", "quota").stdout
    assert wherry.get("limitranges")["items"] == []
    worker = patient(2, resources=SMALL)
    words = "it needs cpu=200m, and the quota team has room for 100m"
    assert_one_runs_and_then_the_other(wherry, worker, words, restart_the_server)


def test_a_job_keeps_its_room_across_a_restart(wherry, server, cluster, namespace):
    set_quota(cluster, namespace, {"pods": "4"})
    wherry.apply(job("runs", Worker=patient(3)))
    until_running(wherry, "runs", 3)
    wherry.apply(job("awaits", Worker=patient(2)))
    until_why(wherry, "awaits", "Quota", "it needs pods=2, and the quota team has room for 1")
    server.end()
    pod = ("pod", "runs-worker-1", "-n", namespace)
    patch(cluster, *pod, changes={"metadata": {"finalizers": None}})
    cluster.kubectl("delete", *pod)
    until(lambda: cluster.get("quota", "team", "-n", namespace)["status"]["used"]["pods"] == "2")
    server.serve()
    until_running(wherry, "runs", 3)
    assert wherry.pods("awaits") == {}


@contextlib.contextmanager
def status_held(proxy, name):
    """The server's writes of that job's status, after which it joins the line, do not arrive."""
    over = threading.Event()

    def hold(method, path):
        if method == "PUT" and path.endswith(f"/{name}/status"):
            over.wait()

    proxy.throttles = hold
    try:
        yield
    finally:
        over.set()


@pytest.fixture
def proxy(server, server_kubeconfig, tmp_path):
    """Comes between the module's server and the cluster."""
    with contextlib.closing(ApiProxy(server_kubeconfig, tmp_path / "proxied")) as proxy:
        server.server_kubeconfig = proxy.kubeconfig
        server.kill_server()
        yield proxy
        server.server_kubeconfig = server_kubeconfig
        server.kill_server()


@pytest.mark.thorough
def test_a_job_that_is_slow_to_join_the_line_keeps_its_place(wherry, cluster, namespace, proxy):
    set_quota(cluster, namespace, {"pods": "3"})
    with status_held(proxy, "train"):
        # Within one second these go by name, and their groups' names sort the other way.
        wherry.apply(job("train", Worker=patient(2)), job("train-0", Worker=patient(2)))
        until_why(wherry, "train-0", "Quota", "other jobs are ahead of it")
    until_running(wherry, "train", 2)
    assert wherry.pods("train-0") == {}


@pytest.mark.thorough
def test_a_waiting_job_keeps_its_place_across_a_restart(wherry, cluster, namespace, proxy):
    set_quota(cluster, namespace, {"pods": "4"})
    wherry.apply(job("first", Worker=patient(2)), job("large", Worker=patient(3)))
    until_running(wherry, "first", 2)
    until_why(wherry, "large", "Quota", "it needs pods=3")
    with status_held(proxy, "large"):
        wherry.kill_server()
        wherry.apply(job("small", Worker=patient(2)))
        until_why(wherry, "small", "Quota", "other jobs are ahead of it")
    wherry("suspend", "first")
    until_running(wherry, "large", 3)
    assert wherry.pods("small") == {}


def test_jobs_that_do_not_wait_in_line_hold_up_nobody(wherry, cluster, namespace):
    set_quota(cluster, namespace, {"cpu": "300m"})
    wherry.apply(
        job("alone", Worker=patient(resources={"requests": {"cpu": "1"}})),
        job("paused", policy={"suspend": True}, Worker=patient(2, resources=SMALL)),
    )
    until_why(wherry, "alone", "Quota")
    wherry.apply(job("young", Worker=patient(2, resources=SMALL)))

    def reasons():
        about = "--field-selector=involvedObject.name=young"
        return {each["reason"] for each in cluster.get("events", about, "-n", namespace)["items"]}

    until(lambda: "TFJobRunning" in reasons())
    assert "TFJobQueued" not in reasons()


@pytest.mark.thorough
def test_a_quota_on_limits_that_come_from_defaults(wherry, cluster, namespace):
    defaults = {"limits": [{"type": "Container", "default": {"memory": "64Mi"}}]}
    cluster.create(manifest("v1", "LimitRange", "usual", namespace, spec=defaults))
    set_quota(cluster, namespace, {"limits.memory": "192Mi"})
    words = "it needs limits.memory=128Mi, and the quota team has room for 64Mi"
    assert_one_runs_and_then_the_other(wherry, patient(2), words)


@pytest.mark.thorough
def test_a_quota_with_a_scope(wherry, cluster, namespace):
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": [namespace]}
    set_quota(cluster, namespace, {"pods": "3"}, scopeSelector={"matchExpressions": [scope]})
    set_quota(cluster, namespace, {"pods": "0"}, name="timed", scopes=["Terminating"])

    def run_one_outside_it():
        wherry.apply(job("outside", Worker=role("true", 4)))
        wherry("wait", "outside")

    with existing(cluster, priority_class(namespace, 1)):
        worker = patient(2, pod={"priorityClassName": namespace})
        assert_one_runs_and_then_the_other(wherry, worker, "it needs pods=2", run_one_outside_it)


@pytest.mark.thorough
def test_a_quota_that_can_never_fit(wherry, cluster, namespace):
    set_quota(cluster, namespace, {"requests.cpu": "50m"})
    attached = wherry.start("run", "--name", "two", "--workers", "2", "--cpu", "100m", "true")
    wherry.apply(
        job("one", Worker=role("true", resources=SMALL)), job("vague", Worker=role("true"))
    )
    attached.expect(
        "two can never fit its namespace's quota: "
        "it needs requests.cpu=200m, and the quota team allows only 50m."
    )
    assert until_why(wherry, "one", "Quota", "can never fit")["state"] == "Unschedulable"
    assert "LimitRange" in until_why(wherry, "vague", "Quota", "must specify requests.cpu")["fix"]
    assert wherry.get("pods")["items"] == []
    cluster.kubectl("delete", "quota", "team", "-n", namespace)
    assert attached.wait() == 0
    wherry("wait", "one", "vague")


def test_a_queue_is_ignored_without_kueue(wherry):
    result = wherry("run", "--queue", "team", "echo", "ran")
    assert "the queue team is ignored, since this cluster has no Kueue" in result.stderr
    assert result.stdout == "ran\n"


def test_a_job_with_kueues_label_is_left_to_kueue(wherry, cluster, namespace):
    labelled = job("theirs", policy={"suspend": True}, Worker=role("echo ran"))
    labelled["metadata"]["labels"] = {f"{KUEUE}/queue-name": "team"}
    wherry.apply(labelled)
    attached = wherry.start("logs", "-f", "theirs")
    attached.expect("theirs is suspended until Kueue admits it: its label names the queue team")
    assert wherry.why("theirs")["cause"] == "Queued"
    resumed = {"spec": {"runPolicy": {"suspend": False}}}
    patch(cluster, "tfjob", "theirs", "-n", namespace, changes=resumed)
    assert (attached.wait(), attached.stdout) == (0, "ran\n")


def definition(kind, scope, version):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    spec = {
        "group": KUEUE,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [served | {"subresources": {"status": {}}}],
    }
    name = f"{plural}.{KUEUE}"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)


class Kueue:
    """Writes what Kueue's controller would about the one Workload of a namespace."""

    TOLERATION = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}  # noqa: RUF012

    def __init__(self, cluster, namespace, version):
        self.cluster, self.namespace, self.version = cluster, namespace, version
        self.resource = f"workloads.{version}.{KUEUE}"

    @contextlib.contextmanager
    def installed(self):
        kinds = [("ResourceFlavor", "Cluster"), ("Workload", "Namespaced")]
        with existing(self.cluster, *(definition(*kind, self.version) for kind in kinds)):
            self.cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
            spec = {"nodeLabels": {"kubernetes.io/os": "linux"}, "tolerations": [self.TOLERATION]}
            self.cluster.create(
                manifest(f"{KUEUE}/{self.version}", "ResourceFlavor", "spot", spec=spec)
            )
            yield self

    def workloads(self):
        return self.cluster.get(self.resource, "-n", self.namespace)["items"]

    def workload(self):
        (workload,) = until(self.workloads)
        return workload

    def write(self, *conditions, **status):
        status["conditions"] = [
            dict(zip(("type", "status", "reason", "message"), each, strict=False))
            for each in conditions
        ]
        what = self.resource, self.workload()["metadata"]["name"], "-n", self.namespace
        patch(self.cluster, *what, "--subresource=status", changes={"status": status})

    def admit(self):
        sets = self.workload()["spec"]["podSets"]
        flavors = {"cpu": "spot", "memory": "spot"}
        admission = {"podSetAssignments": [{"name": s["name"], "flavors": flavors} for s in sets]}
        self.write(("QuotaReserved", "True"), ("Admitted", "True"), admission=admission)


@pytest.fixture
def kueue(cluster, namespace):
    with Kueue(cluster, namespace, "v1beta2").installed() as kueue:
        yield kueue


def queued(name, replicas=2, **scheduling):
    policy = {"backoffLimit": 0, "schedulingPolicy": {"queue": "team", **scheduling}}
    return job(name, policy=policy, Worker=patient(replicas, resources=SMALL))


def test_a_job_runs_while_kueue_admits_it(wherry, cluster, namespace, kueue):
    assert "ignored" not in wherry.apply(queued("turn", priorityClass=namespace)).stderr
    until_why(wherry, "turn", "Refused", f"there is no PriorityClass {namespace}")
    with existing(cluster, priority_class(namespace, 50)):
        workload = kueue.workload()
        spec = workload["spec"]
        assert (spec["queueName"], spec["priority"]) == ("team", 50)
        assert spec["priorityClassRef"]["name"] == namespace
        ((name, count, template),) = [
            (s["name"], s["count"], s["template"]) for s in spec["podSets"]
        ]
        assert (name, count, template["spec"]["containers"][0]["resources"]) == ("worker", 2, SMALL)

        attached = wherry.start("logs", "-f", "turn")
        kueue.write(("QuotaReserved", "False", "Pending", "insufficient unused quota for cpu"))
        attached.expect("turn is waiting: in Kueue's queue team: insufficient unused quota for cpu")
        assert wherry.pods("turn") == {}
        kueue.admit()
        for pod in until_running(wherry, "turn", 2).values():
            assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}
            assert pod["spec"]["tolerations"].count(kueue.TOLERATION) == 1
        until(lambda: condition(kueue.workload(), "PodsReady").get("status") == "True")

        eviction = ("Evicted", "True", "Preempted", "Preempted to accommodate a workload")
        kueue.write(("QuotaReserved", "True"), ("Admitted", "True"), eviction)
        attached.expect("turn was stopped: in Kueue's queue team: Preempted to accommodate")
        until(lambda: "admission" not in kueue.workload()["status"])
        assert wherry.pods("turn") == {}
        released = kueue.workload()
        assert released["metadata"]["uid"] == workload["metadata"]["uid"]
        assert condition(released, "QuotaReserved")["status"] == "False"
        assert condition(released, "Requeued")["status"] == "True"

        release(cluster, namespace)
        kueue.admit()
        assert attached.wait() == 0
    assert "attempt 1" in attached.stdout
    assert (wherry.state("turn"), retries(wherry, "turn")) == ("Succeeded", 0)
    until(lambda: not kueue.workloads())


@pytest.mark.thorough
def test_a_workload_follows_its_job(wherry, server, cluster, namespace, kueue):
    # The last test's Kueue has gone, and the server would be slow to look for it again.
    wherry.kill_server()
    wherry.apply(queued("fickle", 1))
    kueue.admit()
    pods = until_running(wherry, "fickle", 1)
    wherry.kill_server()
    until(lambda: condition(kueue.workload(), "PodsReady"))
    assert wherry.pods("fickle") == pods

    wherry.apply(queued("fickle", 3))
    until(lambda: kueue.workload()["spec"]["podSets"][0]["count"] == 3)
    assert wherry.pods("fickle") == {}
    wherry("suspend", "fickle")
    until(lambda: not kueue.workloads())
    wherry("resume", "fickle", "-d")
    kueue.workload()

    server.end()
    suspended = {"spec": {"runPolicy": {"suspend": True}}}
    patch(cluster, "tfjob", "fickle", "-n", namespace, changes=suspended)
    server.serve()
    until(lambda: not kueue.workloads())
    wherry("resume", "fickle", "-d")
    kueue.workload()
    wherry("delete", "fickle")
    until(lambda: not kueue.workloads())


@pytest.mark.thorough
def test_an_older_kueue_has_its_own_fields_for_priority(wherry, cluster, namespace):
    older = Kueue(cluster, namespace, "v1beta1")
    with older.installed(), existing(cluster, priority_class(namespace, 50)):
        wherry.kill_server()
        wherry.apply(queued("old", priorityClass=namespace))
        spec = older.workload()["spec"]
    del spec["podSets"]
    assert spec == {
        "queueName": "team",
        "priority": 50,
        "priorityClassName": namespace,
        "priorityClassSource": "scheduling.k8s.io/priorityclass",
    }
