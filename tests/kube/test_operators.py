"""Jobs that others run, and jobs that reach the cluster without passing through Wherry."""

import pytest
from kube_harness import STOCK_IMAGE, ClusterServer
from scenes import manifest, patch, until_why

from harness import condition, job, role, until

pytestmark = pytest.mark.slow

OWNER_LABEL = "app.kubernetes.io/managed-by"


@pytest.fixture(scope="module")
def server(cluster, server_kubeconfig, tmp_path_factory):
    """It leaves JAXJobs to another operator."""
    definition = "crd", "jaxjobs.kubeflow.org"
    server = ClusterServer(tmp_path_factory.mktemp("shared") / "server", cluster, server_kubeconfig)
    cluster.kubectl("label", *definition, f"{OWNER_LABEL}-")
    try:
        server.serve()
        until(lambda: server.status()["cluster"]["operators"]["JAXJob"] == "other")
    finally:
        cluster.kubectl("label", *definition, f"{OWNER_LABEL}=wherry")
    yield server
    faults = server.close()
    assert not faults, "\n".join(faults)


def pod_spec(script, **container):
    spec = role(script, name="main", image=STOCK_IMAGE, **container)["template"]["spec"]
    return spec | {"restartPolicy": "Never"}


@pytest.mark.thorough
def test_another_operators_job(wherry, cluster, namespace):
    worker = role("true", image=STOCK_IMAGE)
    assert (
        "another operator runs each JAXJob"
        in wherry.apply(job("theirs", "JAXJob", Worker=worker)).stderr
    )
    assert "has yet to say anything" in wherry.why("theirs")["notes"][0]
    attached = wherry.start("logs", "-f", "theirs")
    stored = cluster.get("jaxjob", "theirs", "-n", namespace)

    spec = pod_spec(
        "echo working; python3 -c 'import absent'", envFrom=[{"secretRef": {"name": "key"}}]
    )
    pod = manifest("v1", "Pod", "theirs-worker-0", namespace, spec=spec)
    labels = {"job-name": "theirs", "operator-name": "jaxjob-controller"}
    labels |= {"replica-type": "worker", "replica-index": "0"}
    pod["metadata"]["labels"] = {f"training.kubeflow.org/{k}": v for k, v in labels.items()}
    owner = {
        "apiVersion": "kubeflow.org/v1",
        "kind": "JAXJob",
        "name": "theirs",
        "controller": True,
    }
    pod["metadata"]["ownerReferences"] = [owner | {"uid": stored["metadata"]["uid"]}]
    cluster.create(pod)
    attached.expect('cannot start: secret "key" not found')
    cluster.kubectl("create", "secret", "generic", "key", "-n", namespace)
    attached.expect("ModuleNotFoundError")
    until(lambda: wherry.get("pods", "theirs-worker-0")["status"]["phase"] == "Failed")
    assert cluster.get("jaxjob", "theirs", "-n", namespace) == stored

    failed = {"type": "Failed", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    status = {"conditions": [failed]}
    what = "jaxjob", "theirs", "-n", namespace
    patch(cluster, *what, "--subresource=status", changes={"status": status})
    attached.expect("theirs failed: worker-0 could not import the module absent")
    attached.expect("Another operator runs this job.")
    wherry("wait", "theirs", status=1)
    assert len(cluster.get("pods,services", "-n", namespace)["items"]) == 1
    assert cluster.get(*what)["status"] == status
    cluster.kubectl("delete", "pods", "--all", "-n", namespace)
    assert "working" in wherry.logs("theirs")
    assert wherry.why("theirs")["cause"] == "MissingModule"


def runnable(kind, name, spec):
    if kind == "Pod":
        return manifest("v1", kind, name, spec=spec)
    return manifest("batch/v1", kind, name, spec={"backoffLimit": 0, "template": {"spec": spec}})


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_what_kubernetes_runs_itself(wherry, kind):
    wherry.apply(
        runnable(kind, "good", pod_spec("echo fine")),
        runnable(kind, "bad", pod_spec("echo last words; exit 3")),
        runnable(kind, "big", pod_spec("true", resources={"requests": {"cpu": "2000"}})),
    )
    assert wherry.logs("good", "-f") == "fine\n"
    assert wherry("wait", "good").stdout.endswith("good succeeded\n")
    assert "exited with code 3" in wherry("wait", "bad", status=1).stderr
    why = wherry.why("bad")
    assert (why["cause"], why["exitCode"], why["evidence"]) == ("ExitCode", 3, ["last words"])
    wherry.start("logs", "-f", "big").expect("big fits on no node")


def test_a_batch_job_whose_pods_are_refused(wherry, cluster, namespace):
    cluster.create(manifest("v1", "ResourceQuota", "shut", namespace, spec={"hard": {"pods": "0"}}))
    until(lambda: cluster.get("quota", "shut", "-n", namespace)["status"])
    wherry.apply(runnable("Job", "barred", pod_spec("true")))
    until_why(wherry, "barred", "Quota", "exceeded quota: shut")


def send_straight(cluster, namespace, *objects):
    for each in objects:
        each["metadata"]["namespace"] = namespace
    cluster.create(*objects)


def test_an_old_version_sent_straight_keeps_its_behaviour(wherry, cluster, namespace):
    old = job("old", Worker=role("true")) | {"apiVersion": "kubeflow.org/v1alpha2"}
    send_straight(cluster, namespace, old)
    wherry("wait", "old")
    status = cluster.get("tfjobs.v1alpha2.kubeflow.org", "old", "-n", namespace)["status"]
    assert status["tfReplicaStatuses"] == {"Worker": {"succeeded": 1}}
    assert "replicaStatuses" not in status


def test_a_train_job_sent_straight_finds_its_runtime(wherry, cluster, namespace):
    trainer = {"image": STOCK_IMAGE, "command": ["sh", "-c", "echo $PET_NNODES nodes"]}

    def train_job(name, runtime):
        spec = {"runtimeRef": {"name": runtime}, "trainer": trainer}
        return manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", name, spec=spec)

    send_straight(
        cluster, namespace, train_job("found", "torch-distributed"), train_job("astray", "absent")
    )
    assert wherry.logs("found", "-f") == "1 nodes\n"
    until_why(wherry, "astray", "InvalidSpec", "absent")


def test_an_invalid_job_sent_straight_runs_once_it_is_mended(wherry, cluster, namespace):
    send_straight(cluster, namespace, job("askew", Worker=role("echo ran", name="misnamed")))
    until_why(wherry, "askew", "InvalidSpec", "tensorflow")
    what = "tfjob", "askew", "-n", namespace
    assert condition(cluster.get(*what), "Unschedulable")["reason"] == "InvalidSpec"
    assert wherry.pods("askew") == {}
    patch(cluster, *what, changes={"spec": job("askew", Worker=role("echo ran"))["spec"]})
    assert wherry.logs("askew", "-f") == "ran\n"
    mended = cluster.get(*what)
    assert condition(mended, "Succeeded")
    assert not condition(mended, "Unschedulable")
