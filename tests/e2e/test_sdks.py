"""The Kubeflow SDKs and the Kubernetes client, as released.

The SDKs are installed with the frameworks, so only slow tests import them.
"""

import kubernetes
import pytest

from harness import job, role, until


def all_reduce():
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo")
    total = torch.tensor([dist.get_rank() + 1])
    dist.all_reduce(total)
    print(f"rank {dist.get_rank()} of {dist.get_world_size()} has {total.item()}", flush=True)
    dist.destroy_process_group()


def greet(parameters):
    print("hello,", parameters["name"])


def fail():
    raise ValueError("no data")


def custom_trainer(**options):
    from kubeflow.trainer import CustomTrainer

    return CustomTrainer(**options)


@pytest.fixture
def kubeconfig(wherry):
    return str(wherry.kubeconfig())


@pytest.fixture
def training(kubeconfig):
    from kubeflow.training import TrainingClient

    return TrainingClient(config_file=kubeconfig, namespace="default")


@pytest.fixture
def trainer(kubeconfig):
    from kubeflow.trainer import KubernetesBackendConfig, TrainerClient

    return TrainerClient(KubernetesBackendConfig(config_file=kubeconfig))


@pytest.fixture
def client(kubeconfig):
    with kubernetes.config.new_client_from_config(kubeconfig) as made:
        yield made


@pytest.mark.slow
def test_training_client_runs_an_all_reduce(wherry, training):
    training.create_job(name="sum", train_func=all_reduce, num_workers=2, num_procs_per_worker=1)
    training.wait_for_job_conditions("sum", expected_conditions={"Running"}, polling_interval=1)
    followed, _ = training.get_job_logs("sum", follow=True)
    assert "rank 0 of 2 has 3" in followed["sum-master-0"]

    training.wait_for_job_conditions("sum", polling_interval=1)
    assert training.is_job_succeeded("sum")
    logs, events = training.get_job_logs("sum", is_master=False, verbose=True)
    assert "rank 1 of 2 has 3" in logs["sum-worker-0"]
    assert events["pytorchjob/sum"]

    training.delete_job("sum")
    assert training.list_jobs() == []
    until(lambda: not wherry.get("pods")["items"])


@pytest.mark.slow
def test_training_client_runs_a_tfjob(training):
    kind = {"job_kind": "TFJob"}
    training.create_job(name="a", train_func=greet, parameters={"name": "you"}, **kind)
    finished = training.wait_for_job_conditions("a", polling_interval=1, **kind)
    assert finished.status.replica_statuses["Worker"].succeeded == 1
    assert training.get_job_logs("a", **kind)[0] == {"a-worker-0": "hello, you\n"}
    assert training.get_job_logs("a", follow=True, **kind)[0] == {"a-worker-0": "hello, you"}
    training.delete_job("a", **kind)
    assert training.list_jobs(**kind) == []


@pytest.mark.slow
def test_training_client_reads_and_updates_a_job_from_a_manifest(wherry, training):
    wherry.apply(job("a", "PyTorchJob", Master=role("exec sleep 600")))
    wherry.until_state("a", "Running")
    found = training.get_job("a")
    found.spec.run_policy.suspend = True
    found.metadata.resource_version = None
    training.update_job(found, "a")
    wherry.until_state("a", "Suspended")


@pytest.mark.slow
def test_trainer_client_runs_an_all_reduce(wherry, trainer):
    name = trainer.train(trainer=custom_trainer(func=all_reduce, num_nodes=2))
    trainer.wait_for_job_status(name, {"Running"}, polling_interval=1)
    assert "rank 0 of 2 has 3" in list(trainer.get_job_logs(name, follow=True))

    finished = trainer.wait_for_job_status(name, polling_interval=1)
    assert sorted(step.name for step in finished.steps) == ["node-0", "node-1"]
    assert "rank 1 of 2 has 3" in list(trainer.get_job_logs(name, step="node-1"))
    assert trainer.get_job_events(name)

    trainer.delete_job(name)
    assert trainer.list_jobs() == []
    until(lambda: not wherry.get("pods")["items"])


@pytest.mark.slow
def test_trainer_client_reports_a_failure(trainer):
    assert "torch-distributed" in [runtime.name for runtime in trainer.list_runtimes()]
    name = trainer.train(runtime="jax-distributed", trainer=custom_trainer(func=fail))
    with pytest.raises(RuntimeError, match="Failed"):
        trainer.wait_for_job_status(name, polling_interval=1)
    assert "ValueError: no data" in list(trainer.get_job_logs(name))


def test_the_kubernetes_client_watches_a_pod_from_start_to_end(wherry, client):
    core = kubernetes.client.CoreV1Api(client)
    start = core.list_namespaced_pod("default").metadata.resource_version
    wherry.apply(job("a", policy={"cleanPodPolicy": "All"}, Worker=role("true")))
    seen = []
    for event in kubernetes.watch.Watch().stream(
        core.list_namespaced_pod, "default", resource_version=start, timeout_seconds=60
    ):
        seen.append((event["type"], event["object"].status.phase))
        if event["type"] == "DELETED":
            break
    assert (seen[0], seen[-1]) == (("ADDED", "Pending"), ("DELETED", "Succeeded"))


def test_the_kubernetes_client_is_told_of_an_expired_version(wherry, client):
    wherry("stop")
    wherry("get", "jobs")
    core = kubernetes.client.CoreV1Api(client)
    stream = kubernetes.watch.Watch().stream(
        core.list_namespaced_pod, "default", resource_version="1", timeout_seconds=60
    )
    with pytest.raises(kubernetes.client.ApiException) as raised:
        next(stream)
    assert raised.value.status == 410


def test_the_kubernetes_client_reads_what_the_server_makes(wherry, client):
    core, batch = kubernetes.client.CoreV1Api(client), kubernetes.client.BatchV1Api(client)
    container = {"name": "main", "image": "host", "command": ["true"]}
    template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    batch.create_namespaced_job(
        "default", {"metadata": {"name": "a"}, "spec": {"template": template}}
    )
    wherry.until_state("a", "Succeeded")
    assert batch.read_namespaced_job_status("a", "default").status.succeeded == 1
    assert core.list_node().items[0].status.allocatable["cpu"]
    assert core.list_namespaced_event("default").items
    assert kubernetes.client.VersionApi(client).get_code().major == "1"
    batch.delete_namespaced_job("a", "default")
    assert batch.list_namespaced_job("default").items == []
