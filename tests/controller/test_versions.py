"""Each kind and version of job gives its replicas what its operator did."""

import json

import pytest

from harness import condition, job, role, until


def variables(pod):
    return {entry["name"]: entry["value"] for entry in pod["spec"]["containers"][0]["env"]}


def pods_of(wherry, manifest, count):
    wherry.apply(manifest)
    until(lambda: len(wherry.pods("a")) == count)
    return wherry.pods("a")


def idle(replicas=1):
    return role("exec sleep 9999", replicas)


def as_version(version, manifest):
    return {**manifest, "apiVersion": f"kubeflow.org/{version}"}


def listed(api_version, restart="OnFailure", **scripts):
    specs = []
    for name, script in scripts.items():
        template = role(script, name="tensorflow", pod={"restartPolicy": restart})["template"]
        specs.append({"tfReplicaType": name, "replicas": 1, "template": template})
    return {
        "apiVersion": api_version,
        "kind": "TfJob" if api_version.startswith("tensorflow") else "TFJob",
        "metadata": {"name": "a"},
        "spec": {"replicaSpecs": specs},
    }


def test_tf_config(wherry):
    pods = pods_of(wherry, job("a", Worker=idle(2), Chief=idle(), Ps=idle(), Evaluator=idle()), 5)
    text = variables(pods["a-worker-1"])["TF_CONFIG"]
    config = json.loads(text)
    assert text == json.dumps(config, separators=(",", ":"))
    assert list(config) == ["cluster", "task", "environment"]
    assert list(config["cluster"]) == ["chief", "evaluator", "ps", "worker"]
    assert config["task"] == {"type": "worker", "index": 1}
    assert len({address for each in config["cluster"].values() for address in each}) == 5
    assert json.loads(variables(pods["a-ps-0"])["TF_CONFIG"])["cluster"] == config["cluster"]
    leaders = [
        name
        for name, pod in pods.items()
        if pod["metadata"]["labels"].get("training.kubeflow.org/job-role") == "master"
    ]
    assert leaders == ["a-chief-0"]


@pytest.mark.parametrize(("version", "is_set"), [("v1", False), ("v1beta2", True)])
def test_a_lone_replica_had_tf_config_only_before_v1(wherry, version, is_set):
    pods = pods_of(wherry, as_version(version, job("a", Worker=idle())), 1)
    assert ("TF_CONFIG" in variables(pods["a-worker-0"])) == is_set


def test_dynamic_workers_know_only_themselves_and_the_servers(wherry):
    pods = pods_of(wherry, job("a", spec={"enableDynamicWorker": True}, Worker=idle(2)), 2)
    config = json.loads(variables(pods["a-worker-1"])["TF_CONFIG"])
    assert list(config["cluster"]["worker"]) == ["1"]
    assert config["cluster"]["ps"] is None
    assert "environment" not in config


@pytest.mark.parametrize(
    ("version", "label", "counts"),
    [
        ("v1alpha2", "tf_job_name", "tfReplicaStatuses"),
        ("v1beta1", "tf_job_name", "replicaStatuses"),
        ("v1beta2", "tf-job-name", "replicaStatuses"),
    ],
)
def test_versions_between(wherry, version, label, counts):
    pods = pods_of(wherry, as_version(version, job("a", Worker=idle(), Evaluator=idle())), 2)
    assert pods["a-worker-0"]["metadata"]["labels"][label] == "a"
    assert list(json.loads(variables(pods["a-evaluator-0"])["TF_CONFIG"])["cluster"]) == ["worker"]
    until(lambda: wherry.get("jobs", "a")["status"][counts]["Worker"] == {"active": 1})


@pytest.mark.parametrize(("version", "starts"), [("v1", 2), ("v1beta2", 1)])
def test_the_exit_codes_that_are_retried_depend_on_the_version(wherry, version, starts):
    limit = {"policy" if version == "v1" else "spec": {"backoffLimit": 1}}
    worker = role("echo started; exit 200", restart="ExitCode")
    wherry.apply(as_version(version, job("a", **limit, Worker=worker)))
    wherry.finish("a")
    assert wherry.logs("a").count("started") == starts


@pytest.mark.parametrize(
    ("api_version", "pods_left"), [("tensorflow.org/v1alpha1", 1), ("kubeflow.org/v1alpha1", 0)]
)
def test_the_first_versions(wherry, api_version, pods_left):
    wherry.apply(listed(api_version, MASTER='echo "$HOSTNAME $TF_CONFIG"'))
    finished = wherry.finish("a")
    status = finished["status"]
    assert (status["phase"], status["state"]) == ("Done", "Succeeded")
    assert status["replicaStatuses"] == [
        {"tf_replica_type": "MASTER", "state": "Succeeded", "ReplicasStates": {"Succeeded": 1}}
    ]
    name, config = wherry.logs("a").split()
    assert name == f"a-master-{finished['spec']['RuntimeId']}-0"
    assert json.loads(config)["task"] == {"type": "master", "index": 0}
    assert len(wherry.pods("a")) == pods_left


def test_in_2017_the_master_alone_decides(wherry):
    roles = {"MASTER": "exec sleep 9999", "WORKER": "exit 1"}
    wherry.apply(listed("tensorflow.org/v1alpha1", "Never", **roles))
    until(lambda: any("worker-0 failed" in note for note in wherry.why("a")["notes"]))
    until(lambda: wherry.get("jobs", "a")["status"]["state"] == "Running")


def test_in_2017_a_worker_restarts_as_its_template_says(wherry):
    roles = {"MASTER": "exec sleep 9999", "WORKER": "echo started; exit 1"}
    wherry.apply(listed("tensorflow.org/v1alpha1", "OnFailure", **roles))
    until(lambda: wherry.logs("a").count("started") >= 2)


def test_pytorch_variables(wherry):
    manifest = job("a", "PyTorchJob", spec={"nprocPerNode": "2"}, Worker=idle(2), Master=idle())
    pods = pods_of(wherry, manifest, 3)
    master, last = variables(pods["a-master-0"]), variables(pods["a-worker-1"])
    assert (master["RANK"], last["RANK"], last["PET_NODE_RANK"]) == ("0", "2", "2")
    assert (last["WORLD_SIZE"], last["PET_NNODES"], last["PET_NPROC_PER_NODE"]) == ("6", "3", "2")
    assert last["MASTER_PORT"] == last["PET_MASTER_PORT"] == master["MASTER_PORT"]


def test_elastic_pytorch_variables(wherry):
    policy = {"minReplicas": 1, "maxReplicas": 3, "maxRestarts": 9}
    policy["rdzvConf"] = [{"key": "timeout", "value": "5"}]
    pods = pods_of(wherry, job("a", "PyTorchJob", spec={"elasticPolicy": policy}, Worker=idle()), 1)
    found = variables(pods["a-worker-0"])
    assert "MASTER_ADDR" not in found
    assert (found["PET_NNODES"], found["PET_RDZV_BACKEND"]) == ("1:3", "c10d")
    assert (found["PET_MAX_RESTARTS"], found["PET_RDZV_CONF"]) == ("9", "timeout=5")
    assert found["PET_NPROC_PER_NODE"] == "auto"


def test_xgboost_variables(wherry):
    found = variables(
        pods_of(wherry, job("a", "XGBoostJob", Master=idle(), Worker=idle(2)), 3)["a-worker-1"]
    )
    assert (found["RANK"], found["WORLD_SIZE"]) == ("2", "3")
    assert len(found["WORKER_ADDRS"].split(",")) == 2


def test_jax_variables(wherry):
    found = variables(pods_of(wherry, job("a", "JAXJob", Worker=idle(2)), 2)["a-worker-1"])
    assert (found["PROCESS_ID"], found["NUM_PROCESSES"]) == ("1", "2")
    assert ":" not in found["COORDINATOR_ADDRESS"]


def train_job(script, **trainer):
    command = ["sh", "-c", script.replace("$", "$$")]
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": "a"},
        "spec": {
            "runtimeRef": {"name": "torch-distributed"},
            "trainer": {"image": "host", "command": command, **trainer},
        },
    }


def test_a_train_job_has_no_condition_while_it_runs(wherry):
    pods = pods_of(wherry, train_job("exec sleep 9999", numNodes=2), 2)
    found = variables(pods["a-node-0-1"])
    assert (found["PET_NNODES"], found["PET_NODE_RANK"], found["PET_NPROC_PER_NODE"]) == (
        "2",
        "1",
        "1",
    )
    wherry.until_state("a", "Running")
    assert "conditions" not in wherry.get("jobs", "a")["status"]


@pytest.mark.parametrize(("script", "kind"), [("true", "Complete"), ("false", "Failed")])
def test_a_train_job_ends(wherry, script, kind):
    wherry.apply(train_job(script, numNodes=2))
    assert condition(wherry.finish("a"), kind)["status"] == "True"
