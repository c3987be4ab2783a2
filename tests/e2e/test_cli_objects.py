"""`apply`, `get`, `describe`, `wait` and `delete`."""

import json
import re
from pathlib import Path

import yaml

from harness import job, role

FAULTY = """\
    apiVersion: kubeflow.org/v1
    kind: TFJob
    metadata:
      name: faulty
    spec:
      tfReplicaSpecs:
        Worker:
          replicas: -1
          template:
            spec:
              containers:
                - name: tensorflow
                  image: host
                  comand: ["true"]
                  resources: {limits: {memory: lots}}
"""


def settings(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def table(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_apply_reports_every_fault_with_its_line_and_stores_nothing(wherry):
    wherry.write("jobs/a.json", json.dumps(settings("good")))
    wherry.write("jobs/b.yaml", FAULTY)
    wherry.write("jobs/c.yml", "kind: [\n")
    wherry.write("jobs/d.yaml", yaml.safe_dump(settings("good")))
    wherry.write("jobs/notes.txt", "kind: [\n")
    message = wherry("apply", "-f", "jobs", status=1).stderr
    for pattern in [
        r"jobs/b.yaml:8: .*replicas",
        r"jobs/b.yaml:14: .*comand.*command",
        r"jobs/b.yaml:15: .*memory.*lots",
        r"jobs/c.yml:\d+: ",
        r"jobs/d.yaml:5: .*also names the ConfigMap at jobs/a.json:1",
    ]:
        assert re.search(pattern, message), message
    assert "notes.txt" not in message
    assert wherry.get("configmaps")["items"] == []
    assert "holds no objects" in wherry.apply(status=1).stderr


def test_apply_changes_only_what_it_wrote(wherry):
    assert wherry.apply(settings("s", a="1", b="2")).stdout == "configmap/s created\n"
    assert wherry.apply(settings("s", a="1", b="2")).stdout == "configmap/s unchanged\n"
    wherry.kubectl("label", "configmap", "s", "owner=someone")
    assert wherry.apply(settings("s", a="3")).stdout == "configmap/s configured\n"
    stored = wherry.get("configmap", "s")
    assert stored["data"] == {"a": "3"}
    assert stored["metadata"]["labels"] == {"owner": "someone"}


def test_a_finished_job_is_not_run_again(wherry):
    wherry.apply(job("a", Worker=role("pwd")))
    assert wherry("logs", "-f", "a").stdout == f"{wherry.folder}\n"
    again = wherry.apply(job("a", Worker=role("pwd")))
    assert again.stdout == "tfjob.kubeflow.org/a unchanged\n"
    assert "does not run again" in again.stderr


def test_apply_makes_namespaces_first_and_a_dry_run_makes_nothing(wherry):
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "lab"}}
    wherry.write("a.yaml", yaml.safe_dump_all([job("a", Worker=role("true")), namespace]))
    dry = wherry("apply", "-f", "a.yaml", "-n", "lab", "--dry-run")
    assert dry.stdout.count("created (dry run)") == 2
    wherry("get", "namespace", "lab", status=1)
    assert wherry("-n", "lab", "apply", "-f", "a.yaml").stdout.splitlines() == [
        "tfjob.kubeflow.org/a created",
        "namespace/lab created",
    ]
    assert "add -n lab" in wherry("logs", "a", status=1).stderr
    assert table(wherry("get", "jobs", "-A"))[1][:3] == ["lab", "a", "TFJob"]


def test_what_the_server_refuses_has_its_place_and_the_rest_still_goes(wherry):
    lost = settings("lost")
    lost["metadata"]["namespace"] = "nowhere"
    result = wherry.apply(lost, settings("kept"), status=1)
    assert result.stdout == "configmap/kept created\n"
    assert re.search(r"standard input:1: .*wherry create namespace nowhere", result.stderr)
    assert "refused 1 of 2" in result.stderr
    assert wherry("create", "namespace", "nowhere").stdout == "namespace/nowhere created\n"
    wherry.apply(lost)


def test_validate_decides_about_unknown_fields(wherry):
    wherry.write("a.yaml", yaml.safe_dump({**settings("s"), "colour": "red"}))
    assert "colour" in wherry("apply", "-f", "a.yaml", status=1).stderr
    assert wherry("apply", "-f", "a.yaml", "--validate=warn").stderr.count("warning:") == 1
    assert wherry("apply", "-f", "a.yaml", "--validate=ignore").stderr == ""


def test_many_jobs_are_applied_and_reported_in_order(wherry):
    names = [f"j{index}" for index in range(40)]
    result = wherry.apply(*(job(name, Worker=role("true")) for name in names))
    assert result.stdout.splitlines() == [f"tfjob.kubeflow.org/{name} created" for name in names]
    assert wherry("wait", "--all").stdout.count(" succeeded\n") == 40


def test_get(wherry):
    assert "there are no jobs" in wherry("get", "jobs").stderr
    wherry.apply(
        labelled(job("alpha", Worker=role("true")), team="x"),
        job("beta", "PyTorchJob", Master=role("exit 1")),
    )
    wherry("wait", "--all", status=1)

    assert [row[:3] for row in table(wherry("get", "jobs"))] == [
        ["NAME", "KIND", "STATE"],
        ["alpha", "TFJob", "Succeeded"],
        ["beta", "PyTorchJob", "Failed"],
    ]
    assert table(wherry("get", "beta", "-owide"))[0][-1] == "MESSAGE"
    assert wherry("get", "jobs", "-l", "team=x", "-o=name").stdout == "tfjob.kubeflow.org/alpha\n"
    failed = wherry("get", "pods", "--field-selector", "status.phase=Failed", "--no-headers")
    assert [row[0] for row in table(failed)] == ["beta-master-0"]
    assert yaml.safe_load(wherry("get", "tfjob/alpha", "-o", "yaml").stdout)["kind"] == "TFJob"
    assert len(wherry.get("jobs", "alpha", "beta")["items"]) == 2
    assert "did you mean alpha?" in wherry("get", "jobs", "alpah", status=1).stderr
    assert "did you mean jobs?" in wherry("get", "all", status=2).stderr
    assert "did you mean tfjobs?" in wherry("get", "tfjbos", status=2).stderr


def test_a_name_that_two_kinds_share_needs_its_kind(wherry):
    wherry.apply(job("a", Worker=role("echo tf")), job("a", "JAXJob", Worker=role("echo jax")))
    assert "write tfjob/a or jaxjob/a" in wherry("logs", "a", status=1).stderr
    assert wherry("get", "jaxjob", "a", "-o", "name").stdout == "jaxjob.kubeflow.org/a\n"


def test_watching_goes_on_after_a_killed_server(wherry):
    wherry.apply(settings("first"))
    watch = wherry.start("get", "configmaps", "-w", "-o", "name")
    watch.expect("first")
    wherry.kill_server()
    wherry.apply(settings("second"))
    watch.expect("second")
    assert watch.stdout == "configmap/first\nconfigmap/second\n"


def test_watching_jobs_shows_their_states(wherry):
    wherry.apply(job("a", Worker=role("until test -e go; do sleep 0.02; done")))
    watch = wherry.start("get", "jobs", "-w")
    watch.expect("Running")
    wherry.write("go", "")
    watch.expect("Succeeded")
    assert watch.stdout.count("NAME") == 1


def test_describe(wherry):
    wherry("run", "--name", "a", "--memory", "64Mi", "sh", "-c", "exit 5", status=5)
    shown = wherry("describe", "a").stdout
    for pattern in [
        r"^State: +Failed$",
        r"^Retries: +0 of 3$",
        rf"^Output: +{wherry.home}/",
        r"^Why: master-0 ",
        r"^  Master +1 +- +64 MiB +0 +host +sh -c 'exit 5'$",
        r"^  master-0 +0 +Error +5 .* of 64 MiB",
        r"^Events:",
    ]:
        assert re.search(pattern, shown, re.MULTILINE), shown
    assert "Kind:          Pod (v1)" in wherry("describe", "pod", "a-master-0").stdout
    secret = wherry.get("secrets")["items"][0]["metadata"]["name"]
    assert re.search(r"environ: \d+ bytes", wherry("describe", "secret", secret).stdout)


def test_wait_succeeds_only_on_success(wherry):
    wherry.apply(
        labelled(job("good", Worker=role("true")), team="x"),
        job("bad", Worker=role("exit 9")),
        job("slow", Worker=role("exec sleep 600")),
        job("asleep", policy={"suspend": True}, Worker=role("true")),
    )
    assert wherry("wait", "-l", "team=x").stdout == "tfjob.kubeflow.org/good succeeded\n"
    assert "bad failed: worker-0" in wherry("wait", "good", "bad", status=1).stderr
    assert "timed out after 50ms" in wherry("wait", "slow", "--timeout=50ms", status=1).stderr
    waiting = wherry.start("wait", "asleep")
    waiting.expect("asleep has to wait")
    wherry("delete", "asleep")
    assert waiting.wait() == 1
    assert "deleted before it finished" in waiting.stdout


def test_delete_keeps_outputs_unless_told_otherwise(wherry):
    script = "touch $WHERRY_OUTPUT/model; echo $WHERRY_OUTPUT"
    kept, removed = (
        Path(wherry("run", "--name", name, "sh", "-c", script).stdout.strip()) for name in "ab"
    )
    result = wherry("delete", "a")
    assert result.stdout == "pytorchjob.kubeflow.org/a deleted\n"
    assert f"kept in {kept}" in result.stderr
    wherry("delete", "b", "--outputs")
    assert (kept / "model").exists()
    assert not (removed / "model").exists()
    assert wherry.get("pods")["items"] == []


def test_delete_by_label_file_and_all(wherry):
    sleeper = role("exec sleep 600")
    wherry.write("b.yaml", yaml.safe_dump_all([job("b", Worker=sleeper), settings("s")]))
    wherry("apply", "-f", "b.yaml")
    wherry.apply(labelled(job("a", Worker=sleeper), team="x"), job("c", Worker=sleeper))

    wherry("delete", "c", "missing", status=1)
    assert wherry("delete", "-l", "team=x").stdout == "tfjob.kubeflow.org/a deleted\n"
    assert wherry("delete", "-f", "b.yaml").stdout.splitlines() == [
        "tfjob.kubeflow.org/b deleted",
        "configmap/s deleted",
    ]
    assert "b.yaml:1: " in wherry("delete", "-f", "b.yaml", status=1).stderr
    assert "nothing to delete" in wherry("delete", "b", "--ignore-not-found").stderr
    assert wherry("delete", "--all").stdout == "tfjob.kubeflow.org/c deleted\n"
    assert not wherry.processes()
