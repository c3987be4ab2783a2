"""Who decides that a job has succeeded, and what becomes of the others."""

import pytest

from harness import condition, gate, job, role, until


def test_a_parameter_server_does_not_outlive_the_master(wherry):
    """kubeflow/kubeflow#1334"""
    done = wherry.folder / "done"
    wherry.apply(job("a", Master=role(gate(done)), PS=role("echo serving; exec sleep 9999")))
    until(lambda: "serving" in wherry.logs("a"))
    done.touch()
    finished = wherry.finish("a")
    assert condition(finished, "Succeeded")["reason"] == "TFJobSucceeded"
    assert condition(finished, "Running")["status"] == "False"
    assert finished["status"]["replicaStatuses"] == {
        "Master": {"succeeded": 1},
        "PS": {"succeeded": 1},
    }
    assert wherry.processes("a") == []
    assert wherry.get("podgroups")["items"] == []
    assert "serving" in wherry.logs("a")
    assert set(wherry.pods("a")) == {"a-master-0", "a-ps-0"}


def test_worker_zero_decides_and_the_others_may_finish(wherry):
    last = wherry.folder / "last"
    script = f'case "$TF_CONFIG" in *index\\":1*) {gate(last)}; echo saved;; esac'
    wherry.apply(job("a", Worker=role(script, replicas=2)))
    wherry.until_state("a", "Succeeded")
    last.touch()
    wherry.finish("a")
    assert "saved" in wherry.logs("a")


def test_all_workers_policy_waits_for_the_last(wherry):
    last = wherry.folder / "last"
    script = f'case "$TF_CONFIG" in *index\\":1*) {gate(last)};; esac'
    wherry.apply(job("a", spec={"successPolicy": "AllWorkers"}, Worker=role(script, replicas=2)))

    def counts():
        return wherry.get("jobs", "a").get("status", {}).get("replicaStatuses")

    until(lambda: counts() == {"Worker": {"active": 1, "succeeded": 1}})
    assert wherry.state("a") == "Running"
    last.touch()
    assert wherry.finish("a")["status"]["progress"]["state"] == "Succeeded"


def test_a_sidecar_never_blocks_success(wherry):
    """trainer#1183"""
    manifest = job("a", Worker=role("true"))
    pod = manifest["spec"]["tfReplicaSpecs"]["Worker"]["template"]["spec"]
    pod["containers"].append({"name": "proxy", "image": "host", "command": ["sleep", "9999"]})
    pod["terminationGracePeriodSeconds"] = 1
    wherry.apply(manifest)
    assert wherry.finish("a")["status"]["progress"]["state"] == "Succeeded"
    assert wherry.processes("a") == []


def test_a_replica_that_succeeded_does_not_run_again_when_its_pod_goes(wherry):
    done = wherry.folder / "done"
    wherry.apply(job("a", Chief=role(gate(done)), Worker=role("echo worked")))
    until(lambda: "completed" in wherry.get("jobs", "a").get("status", {}).get("progress", {}))
    wherry("delete", "pod/a-worker-0")
    done.touch()
    wherry.finish("a")
    assert wherry.logs("a").count("worked") == 1


@pytest.mark.parametrize(
    ("policy", "left"),
    [("None", {"a-chief-0", "a-ps-0"}), ("Running", {"a-chief-0"}), ("All", set())],
)
@pytest.mark.parametrize("flat", [False, True])
def test_clean_pod_policy(wherry, policy, left, flat):
    """trainer#1241: the flat field is honoured too."""
    done = wherry.folder / "done"
    where = {"spec" if flat else "policy": {"cleanPodPolicy": policy}}
    wherry.apply(job("a", **where, Chief=role(gate(done)), PS=role("echo up; exec sleep 9999")))
    until(lambda: "up" in wherry.logs("a"))
    done.touch()
    wherry.finish("a")
    assert set(wherry.pods("a")) == left
    assert wherry.processes("a") == []


def test_flat_and_nested_policies_may_not_disagree(wherry):
    """trainer#1241"""
    manifest = job(
        "a", spec={"cleanPodPolicy": "All"}, policy={"cleanPodPolicy": "None"}, Worker=role("true")
    )
    assert "disagrees with spec.runPolicy" in wherry.apply(manifest, status=1).stderr
    assert wherry.get("jobs")["items"] == []


def test_lowering_replicas_deletes_the_highest(wherry):
    def manifest(count):
        return job("a", Worker=role("exec sleep 9999", replicas=count, restart="OnFailure"))

    wherry.apply(manifest(3))
    until(lambda: len(wherry.pods("a")) == 3)
    kept = wherry.pods("a")["a-worker-0"]["metadata"]["uid"]
    wherry.apply(manifest(1))
    until(lambda: set(wherry.pods("a")) == {"a-worker-0"})
    assert wherry.pods("a")["a-worker-0"]["metadata"]["uid"] == kept
    assert wherry.state("a") != "Failed"
