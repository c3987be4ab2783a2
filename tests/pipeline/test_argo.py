"""Pipelines that kfp 1.8 compiles. They are in kfp1_pipelines.py."""

import json
from pathlib import Path

import pytest
from pipeline_harness import compile_kfp1, finish_run, start_run

from harness import gate, until

pytestmark = pytest.mark.slow

AWKWARD = """a "b" == "c' $(HOME) $$ {{workflow.name}} \\n: #\n ${x}"""


@pytest.fixture(scope="module")
def files(server, kfp1):
    source = Path(__file__).with_name("kfp1_pipelines.py").read_text()
    names = "values", "loops", "pods", "faults", "caching", "training"
    return compile_kfp1(server, source, *names)


def said(run, name):
    """What each task of that name wrote to /tmp/said, in the order of their labels."""
    records = sorted(run.records(), key=lambda record: record["label"])
    steps = [each for each in records if each["name"] == name and each["kind"] == "step"]
    return [
        Path(each["outputs"]["artifacts"][f"{name}-said"][0]["uri"]).read_text() for each in steps
    ]


def test_values_and_files_reach_their_steps_unchanged(server, files, tmp_path):
    run = finish_run(server, files["values"], parameters={"text": AWKWARD, "folder": str(tmp_path)})
    tasks = run.tasks()
    assert run.output("first", "first-said") == AWKWARD
    assert said(run, "variable") == [f"<{AWKWARD}>"]
    assert said(run, "nested") == ["$ $$(HOME)\n"]
    uid = run.get()["metadata"]["uid"]
    assert said(run, "names") == [f"{run.name} {tasks['names']['pod']} {{{{plain}}}} at/{uid}\n"]
    assert tasks["names"]["displayName"] == "Hi"
    assert "wrong" not in tasks
    assert tasks["right"]["state"] == tasks["later"]["state"] == "Succeeded"
    # The twins wrote the same two paths at the same time.
    assert said(run, "joined") == ["a\na\nb\nb\nraw {{x}}\n"]
    assert not tasks["quiet"].get("outputs", {}).get("artifacts")
    metrics = run.artifact("measure", "mlpipeline-metrics")["metadata"]
    assert metrics == {"metrics": [{"name": "loss", "numberValue": 2}]}
    (curve,) = run.read(f"/wherry/v1/{run.path}/metrics?name=loss")["curves"]
    assert (curve["replica"], curve["source"], curve["last"]) == ("measure", "artifact", 2)


def test_loops_and_recursion(server, files, tmp_path):
    run = finish_run(
        server, files["loops"], parameters={"folder": str(tmp_path), "word": "{{item}}"}
    )
    assert said(run, "pair") == ["1{{item}}\n", "2x\n"]
    assert said(run, "each") == ["p\n", "3\n", '{"k":"{{x}}"}\n']
    assert said(run, "never") == []
    names = [record["name"] for record in run.records()]
    assert names.count("alone") == names.count("less") == 3


def test_a_pod_has_its_volumes_helpers_and_patch(server, files, tmp_path):
    run = start_run(server, files["pods"], parameters={"folder": str(tmp_path), "memory": "70Mi"})
    until(lambda: len(list(tmp_path.iterdir())) == 2 or run.state == "Failed")
    pod = server.get("pods", run.tasks()["read"]["pod"])
    (tmp_path / "test").touch()
    assert pod["metadata"]["labels"]["team"] == "a"
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"memory": "70Mi"}
    assert pod["spec"]["tolerations"] == [{"key": "k", "operator": "Exists"}]
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}
    run.finish("Succeeded")
    assert said(run, "read") == ["kept\ninit\n"]
    assert run.output("claim", "claim-size") == "1Gi"
    assert server.get("pvc")["items"] == []
    assert not server.processes(run.name)


def test_failures_are_named_and_the_exit_handler_hears_of_them(server, files, tmp_path):
    run = finish_run(server, files["faults"], parameters={"folder": str(tmp_path)}, state="Failed")
    tasks = run.tasks()
    assert (tasks["flaky"]["state"], tasks["flaky"]["attempt"]) == ("Succeeded", 2)
    assert "its output forgetful-model at /tmp/model" in tasks["forgetful"]["message"]
    assert tasks["slow"]["reason"] == "DeadlineExceeded"
    assert "parameter big-text" in tasks["large"]["message"]
    assert "128 KiB" in tasks["large"]["message"]
    (condition,) = [task for name, task in tasks.items() if name.startswith("condition")]
    assert '"many" is not a number' in condition["message"]
    status, failures = (tmp_path / "report").read_text().split("\n")
    assert status == "Failed"
    assert "forgetful" in [failure["displayName"] for failure in json.loads(failures)]


def test_the_cache_heeds_the_label_and_the_staleness(server, files):
    finish_run(server, files["caching"])
    tasks = finish_run(server, files["caching"]).tasks()
    assert {name for name, task in tasks.items() if task.get("cached")} == {"reused", "fresh"}


def test_a_step_runs_a_tfjob_and_a_retry_makes_it_anew(server, files, tmp_path):
    flag = server.folder / "mended"
    script = "test -e mended || { echo 'it: is # not \"mended\"'; exit 3; }"
    script += f"; echo $$ >> {tmp_path}/pid"
    run = finish_run(server, files["training"], parameters={"script": script}, state="Failed")
    log = server.logs(run.name)
    assert 'it: is # not "mended"' in log
    assert f"{run.name}-job failed: worker-" in log
    why = server.why(run.name)
    assert why["summary"].startswith(f"train ran the job {run.name}-job, which failed: worker-")
    assert why["evidence"] == ['it: is # not "mended"']
    flag.touch()
    server("pipeline", "retry", run.name, "-d")
    run.finish("Succeeded")
    assert json.loads(said(run, "after")[0]) == [f"{run.name}-job", "Succeeded"]
    assert (tmp_path / "pid").read_text().split()[0].isdigit()
    server("delete", "run", run.name)
    until(lambda: f"{run.name}-job" not in server("get", "tfjobs", "-o", "name").stdout)


def test_a_tfjob_outlasts_the_server_stops_with_its_run_and_resumes(server, files, tmp_path):
    script = f"mktemp -p {tmp_path}; {gate(tmp_path / 'go')}"
    run = start_run(server, files["training"], parameters={"script": script})
    job = f"{run.name}-job"
    until(lambda: len(list(tmp_path.iterdir())) == 2)
    uid = server.get("tfjobs", job)["metadata"]["uid"]
    server.kill_server()
    run.reconnect()
    server("pipeline", "terminate", run.name)
    run.finish("Failed")
    assert server.state(job) == "Suspended"
    assert not server.processes(job)
    (tmp_path / "go").touch()
    server("pipeline", "retry", run.name, "-d")
    run.finish("Succeeded")
    assert server.get("tfjobs", job)["metadata"]["uid"] == uid
