"""What ElasticDL's flags make of a job."""

import json
import re

import pytest
import yaml

from harness import job as other_job
from harness import role
from train_harness import (
    FLAGS,
    MODEL,
    claim,
    container,
    planned,
    pod,
    refusal,
    variables,
    write_project,
)

ROLES = ("Master", "PS", "Worker")
TWO_CORES = {"capacity": {"cpu": 2, "memory": "16Gi"}}
ROOMY = {"capacity": {"cpu": 4, "memory": "16Gi"}}


@pytest.fixture
def wherry(make_wherry):
    made = make_wherry(TWO_CORES)
    write_project(made)
    # Checking the data would import numpy in every command.
    made.write("zoo/nets/small.py", MODEL + "    custom_data_reader = ...")
    return made


def requests(job):
    return [container(job, name).get("resources", {}).get("requests") for name in ROLES]


def test_settings_in_every_spelling(wherry):
    numbers = {
        "minibatch_size": "minibatchSize",
        "num_minibatches_per_task": "minibatchesPerTask",
        "num_epochs": "epochs",
        "max_step": "maxSteps",
        "seed": "seed",
        "grads_to_wait": "gradsToWait",
        "sync_version_tolerance": "versionTolerance",
        "evaluation_steps": "evaluationSteps",
        "evaluation_throttle_secs": "evaluationThrottleSeconds",
        "evaluation_start_delay_secs": "evaluationStartDelaySeconds",
        "checkpoint_steps": "checkpointSteps",
        "checkpoint_secs": "checkpointSeconds",
        "keep_checkpoint_max": "keepCheckpoints",
        "lease_secs": "leaseSeconds",
        "stall_secs": "stallSeconds",
        "log_loss_steps": "logLossSteps",
    }
    given = [(flag, key, value) for value, (flag, key) in enumerate(numbers.items(), 11)]
    given += [
        ("model_params", "modelParams", "a=1; b='$(HOME)'"),
        ("feed", "feed", "loss"),
        ("validation_data", "validationData", "data/*.csv"),
        ("checkpoint_dir", "checkpointDir", "kept"),
        ("checkpoint_dir_for_init", "initialCheckpoint", "saved/version-3"),
        ("output", "output", "007"),
    ]
    joined = planned(wherry, *(f"--{flag}={value}" for flag, _, value in given))
    apart = [word for flag, _, value in given for word in ("--" + flag.replace("_", "-"), value)]
    assert planned(wherry, *apart)["spec"] == joined["spec"]
    assert joined["spec"]["settings"].items() >= {key: value for _, key, value in given}.items()
    assert re.fullmatch(r"small-\w{5}", joined["metadata"]["name"])


def test_no_flag_of_the_contract_is_unknown(wherry, shared):
    section = (shared / "contracts/elastic-training.md").read_text().split("\n## ")[1]
    cells = " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE))
    names = set(re.findall(r"--(\w+)`", cells))
    for roles, ending in re.findall(r"--\{(.*?)\}(\w+)", cells):
        names |= {each + ending for each in roles.split(",")}
    assert len(names) > 70
    flags = [f"--{name}=" for name in names - {"namespace"}]
    assert "Examples:" in wherry("train", *flags, "--help").stdout


def test_booleans_follow_elasticdl(wherry):
    for words, expected in [
        (["--use_async"], True),
        (["--use_async", "YES"], True),
        (["--use-async=t"], True),
        (["--use_async=False"], False),
    ]:
        assert planned(wherry, *words)["spec"]["settings"]["async"] is expected
    one = wherry("train", *FLAGS, "--use_async=1", "--dry-run")
    assert "async: false" in one.stdout and "--use_async=1 means false" in one.stderr


def test_a_flag_without_effect_gets_one_line(wherry):
    idle = ["--docker_tlskey=k", "--get_model_steps=4", "--use_go_ps", "--prediction_data=data"]
    idle += ["--extra_pypi_index=x", "--lr_staleness_modulation", "--need_task_manager=false"]
    quiet = ["--job_command=", "--custom_training_loop=false", "--volume=", "--output="]
    result = wherry("train", *FLAGS, *idle, *quiet, "--dry-run")
    named = re.findall(r"^wherry: (--\w+) has no effect: \S", result.stderr, re.MULTILINE)
    assert sorted(named) == sorted(word.split("=")[0] for word in idle)
    assert len(result.stderr.splitlines()) == len(idle)
    assert yaml.safe_load(result.stdout)["spec"] == planned(wherry)["spec"]


def test_wrong_usage_names_the_flag_and_the_fix(wherry):
    for flags, said in [
        ("--distribution_strategy=AllreduceStrategy", "AllreduceStrategy is not .* `wherry run"),
        ("--distribution_strategy=local", "did you mean Local"),
        ("--job_command=ls", "--job_command is not supported; .* `wherry run"),
        ("--custom_training_loop", "--custom_training_loop is not supported"),
        ("--num-wrokers=2", "did you mean --num_workers"),
        ("--num_epochs=two", '--num_epochs is "two"; use a whole number'),
        ("--num_epochs --seed=1", "--num_epochs needs a value"),
        ("--minibatch_size=0", "--minibatch_size: "),
        ("--log_level=loud", "--log_level: "),
        ("--job_name=My_Job", "--job_name: "),
        ("--training_data=", "train needs --training_data"),
        ("--output=gs://bucket/model", "--output is a URL"),
        ("--worker_resource_request=cpu=lots", "--worker_resource_request has cpu=lots; use"),
        ("--ps_resource_limit=memory=1024", "--ps_resource_limit has memory=1024; use a size"),
        ("--master_resource_request=cpu=1,cpu=2", "has cpu twice"),
        ("--worker_resource_request=memroy=1Gi", "did you mean memory"),
        ("--worker_resource_request=gpu", "not NAME=VALUE"),
        ("--ps_resource_request=cpu=2 --ps_resource_limit=cpu=1", "its request is 2"),
        ("--volume=claim=a,mount_path=/a", 'unknown key "claim"'),
        ("--volume=claim_name=a", "no absolute mount_path"),
        ("--envs==1", "--envs cannot set"),
        ("--ps_pod_priority=hihg-priority", "did you mean high-priority"),
        ("--worker_pod_priority=high=2", "a fraction such as"),
        ("--cluster_spec_json={", "--cluster_spec_json: "),
        ('--cluster_spec_json={"pod_spec":{"label":{}}}', "did you mean labels"),
        ("--populate_env_names=(", "use a regular expression"),
    ]:
        assert re.search(said, refusal(wherry, *flags.split(), status=2)), flags


def test_counts(wherry):
    def counts(*flags):
        roles = planned(wherry, *flags)["spec"]["replicaSpecs"]
        return roles["Worker"]["replicas"], roles["PS"]["replicas"]

    assert counts() == (2, 1)
    assert counts("--num_workers=0", "--num_ps_pods=0") == (1, 1)
    assert counts("--num_workers=5", "--num_ps_pods=3") == (5, 3)
    assert counts("--num_workers=5", "--distribution_strategy=Local") == (1, 1)


def test_resources(wherry):
    job = planned(
        wherry,
        "--worker_resource_request= cpu = 250m , memory=1.5Gi,disk=500K,gpu=2",
        "--worker_resource_limit=cpu=1",
        "--ps_resource_request=cpu=0.5,amd.com/gpu=1",
        "--master_resource_limit=memory=512Mi",
    )
    asked = {"cpu": "250m", "memory": "1.5Gi", "ephemeral-storage": "500k", "nvidia.com/gpu": "2"}
    most = {"cpu": "1", "nvidia.com/gpu": "2"}
    assert container(job, "Worker")["resources"] == {"requests": asked, "limits": most}
    assert container(job, "PS")["resources"]["limits"] == {"cpu": "0.5", "amd.com/gpu": "1"}
    assert container(job, "Master")["resources"]["requests"] == {"memory": "0"}


def test_default_requests_apply_only_where_they_fit(wherry, make_wherry):
    assert requests(planned(wherry)) == [None, None, None]
    given = ["--master_resource_request=cpu=1", "--worker_resource_request=cpu=1"]
    assert requests(planned(wherry, *given, "--num_workers=1")) == [
        {"cpu": "1"},
        None,
        {"cpu": "1"},
    ]

    roomy = make_wherry(ROOMY)
    write_project(roomy)
    usual = {"cpu": "1", "memory": "4Gi"}
    assert requests(planned(roomy)) == [{"cpu": "100m", "memory": "1Gi"}, usual, usual]
    assert requests(planned(roomy, "--ps_resource_limit=cpu=500m"))[1] == usual | {"cpu": "500m"}
    assert requests(planned(roomy, "--num_workers=3")) == [None, None, None]
    roomy.apply(other_job("busy", Worker=role("sleep 600", resources={"requests": {"cpu": 2}})))
    roomy.until_state("busy", "Running")
    assert requests(planned(roomy)) == [None, None, None]


def test_volumes_variables_and_images(wherry):
    wherry.apply(claim("files"))
    job = planned(
        wherry,
        "--volume=claim_name=files,mount_path=/a; claim_name=files,host_path=/x,mount_path=/b,"
        "sub_path=part;host_path=/srv,type=Directory,mount_path=/c;mount_path=/skipped",
        "--envs=a=1,2,b=,c=x=$(y)",
        "--image_base=base:1",
        "--worker_image=own:2",
        "--image_pull_policy=Never",
    )
    for name in ROLES:
        assert pod(job, name)["volumes"] == [
            {"name": "volume-0", "persistentVolumeClaim": {"claimName": "files"}},
            {"name": "volume-1", "hostPath": {"path": "/srv", "type": "Directory"}},
        ]
        assert container(job, name)["volumeMounts"] == [
            {"name": "volume-0", "mountPath": "/a"},
            {"name": "volume-0", "mountPath": "/b", "subPath": "part"},
            {"name": "volume-1", "mountPath": "/c"},
        ]
        assert variables(job, name) == {"a": "1,2", "b": "", "c": "x=$$(y)"}
    assert [container(job, name).get("image") for name in ROLES] == [None, None, "own:2"]
    assert container(job, "Worker")["imagePullPolicy"] == "Never"


def test_priorities_and_relaunches(wherry):
    classes = {"high": "high-priority", "low": "low-priority"}
    flags = ["--master_pod_priority=high-priority", "--worker_pod_priority=high=0.5"]
    job = planned(wherry, *flags, "--num_workers=3", "--relaunch_on_worker_failure=2")
    assert pod(job, "Master")["priorityClassName"] == "high-priority"
    assert job["spec"]["workerPriorities"] == {"highFraction": "0.5", "roundUp": False, **classes}
    assert job["spec"]["runPolicy"]["backoffLimit"] == 6
    job = planned(wherry, "--worker_pod_priority=0.3", "--aux_params=disable_relaunch=True")
    assert job["spec"]["workerPriorities"] == {"highFraction": "0.3", "roundUp": True, **classes}
    assert job["spec"]["runPolicy"]["backoffLimit"] == 0


def test_cluster_spec_json(wherry):
    toleration = {"key": "spot", "operator": "Exists"}
    own = [{"name": "SITE_A", "value": "1"}, {"name": "MY_SITE_B", "value": "2"}]
    specs = {
        "pod_spec": {"labels": {"team": "a"}, "tolerations": [toleration]},
        "worker_pod_spec": {"labels": {"team": "b"}},
        "master_pod_spec": {"env": own},
        "service_spec": {"clusterIP": "None"},
    }
    job = planned(wherry, "--cluster_spec_json", json.dumps(specs), "--populate_env_names=SITE_.*")
    roles = job["spec"]["replicaSpecs"]
    teams = [roles[name]["template"]["metadata"]["labels"]["team"] for name in ROLES]
    assert teams == ["a", "a", "b"]
    assert pod(job, "PS")["tolerations"] == [toleration]
    assert variables(job, "Worker") == variables(job, "PS") == {"SITE_A": "1"}
    assert job["spec"]["service"] == {"spec": {"clusterIP": "None"}}


HOOKS = """\
    from kubernetes import client

    class Site:
        def HOOK(self, pod):
            print("editing", pod.metadata.name)
            assert isinstance(pod, client.V1Pod)
            pod.metadata.labels["was"] = pod.metadata.labels["elasticdl-replica-type"]
            pod.spec.tolerations = [client.V1Toleration(key="spot", toleration_seconds=5,
                                                        effect="NoExecute")]
            pod.spec.containers[0].env.append(client.V1EnvVar("SITE", "north"))
            return pod

        def with_service(self, service):
            service.metadata.labels["team"] = "a"
            service.spec.cluster_ip = "None"
            return service

    cluster = Site()
"""


@pytest.mark.parametrize("hook", ["with_pod", "with_cluster"])
def test_cluster_spec(wherry, hook):
    wherry.write("site.py", HOOKS.replace("HOOK", hook))
    job = planned(wherry, "--cluster_spec=site.py", "--envs=a=1")
    for name in ROLES:
        template = job["spec"]["replicaSpecs"][name]["template"]
        assert template["metadata"] == {"labels": {"was": name.lower()}}
        assert pod(job, name)["tolerations"][0]["tolerationSeconds"] == 5
        assert variables(job, name) == {"a": "1", "SITE": "north"}
    assert "image" not in container(job, "Master")
    service = {"metadata": {"labels": {"team": "a"}}, "spec": {"clusterIP": "None"}}
    assert job["spec"]["service"] == service


def test_a_broken_cluster_spec_is_placed(wherry):
    wherry.write("site.py", HOOKS.replace("HOOK", "with_pod").replace('["was"]', '["a"]["b"]'))
    assert "--cluster_spec: site.py:7: KeyError: 'a'" in refusal(wherry, "--cluster_spec=site.py")


def test_yaml_writes_the_job_and_submits_nothing(wherry):
    wherry("train", *FLAGS, "--job_name=a", "--yaml=job.yaml")
    written = yaml.safe_load((wherry.folder / "job.yaml").read_text())
    assert written == planned(wherry, "--job_name=a")
    assert wherry.get("jobs")["items"] == []
    wherry("apply", "-f", "job.yaml", "--dry-run")
