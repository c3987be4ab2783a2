"""What the local back end does for an ElasticJob. Shell scripts stand in for the trainer."""

import json
import shutil

from harness import PROGRAM, elastic_job, gate, job, role, until

IDLE = "exec sleep 9999"
ONE_CPU = {"resources": {"requests": {"cpu": 1}}}


def workers_of(wherry, name):
    return wherry.get("jobs", name)["status"]["replicaStatuses"]["Worker"].get("active", 0)


def test_it_grows_as_room_appears_and_gives_way(make_wherry):
    wherry = make_wherry({"capacity": {"cpu": 3}})
    wherry.apply(job("first", Worker=role(gate("go"), **ONE_CPU)))
    wherry.until_state("first", "Running")
    roles = {"Master": role(IDLE), "PS": role(IDLE), "Worker": role(IDLE, 4, **ONE_CPU)}
    wherry.apply(elastic_job("a", wherry.folder, **roles))
    until(lambda: "2 of its 4 workers wait" in wherry("describe", "a").stdout)
    assert (wherry.state("a"), workers_of(wherry, "a")) == ("Running", 2)
    wherry.write("go", "")
    until(lambda: workers_of(wherry, "a") == 3)

    kept = wherry.pods("a")["elasticdl-a-worker-0"]["metadata"]["uid"]
    urgent = role(gate("end"), pod={"priorityClassName": "high-priority"}, **ONE_CPU)
    wherry.apply(job("urgent", Worker=urgent))
    wherry.until_state("urgent", "Running")
    until(lambda: workers_of(wherry, "a") == 2)
    wherry.write("end", "")
    until(lambda: workers_of(wherry, "a") == 3)
    assert wherry.pods("a")["elasticdl-a-worker-0"]["metadata"]["uid"] == kept
    assert wherry.get("jobs", "a")["status"]["progress"]["retries"] == 0

    wherry.kubectl("scale", "elasticjob", "a", "--replicas=0")
    until(lambda: len(wherry.pods("a")) == 2)
    assert "It is paused" in wherry("why", "a").stdout
    wherry.kubectl("scale", "elasticjob", "a", "--replicas=1")
    until(lambda: workers_of(wherry, "a") == 1)
    wherry("delete", "a")
    until(lambda: not wherry.processes("a") and not wherry.get("secrets")["items"])


def test_a_bare_manifest_gets_the_program_and_the_packages(make_wherry, tmp_path):
    """Even after an upgrade has removed the server's file, and where a volume hides the home."""
    program = shutil.copy(PROGRAM, tmp_path / "wherry")
    wherry = make_wherry(program=program)
    wherry.kubeconfig()
    (tmp_path / "wherry").unlink()
    wherry.program = PROGRAM
    params = {"modelParams": "a=$(WHERRY_MASTER); b=$$"}
    report = 'echo "threads=$OMP_NUM_THREADS"; echo "$WHERRY_SETTINGS"; ' + gate(tmp_path / "go")
    hidden = {"volumeMounts": [{"name": "v", "mountPath": str(wherry.home)}], "workingDir": "/"}
    volumes = {"volumes": [{"name": "v", "emptyDir": {}}]}
    worker = role(
        "python3 -c 'import wherry, os; print(wherry.__file__, os.environ[\"PYTHONPATH\"])'",
        pod=volumes,
        env=[{"name": "PYTHONPATH", "value": "/mine"}],
        **hidden,
    )
    server = role("", pod=volumes, **hidden)
    container = server["template"]["spec"]["containers"][0]
    del container["image"]
    container["command"] = ["wherry", "version"]
    manifest = elastic_job("a", tmp_path, params, Master=role(report), PS=server, Worker=worker)
    wherry.kubectl("apply", "-f", "-", stdin=json.dumps(manifest))
    until(lambda: len(wherry.get("jobs", "a")["status"]["progress"].get("completed", [])) == 2)
    (tmp_path / "go").touch()
    wherry.finish("a")

    def log(replica):
        return wherry.kubectl("logs", f"elasticdl-a-{replica}").stdout

    assert log("ps-0").splitlines()[0] == wherry("version").stdout.splitlines()[0]
    package, path = log("worker-0").split()
    ours, theirs = path.split(":")
    assert (package, theirs) == (f"{ours}/wherry/__init__.py", "/mine")
    threads, settings = log("master").splitlines()
    assert threads == f"threads={wherry.env.get('OMP_NUM_THREADS', '')}"
    assert json.loads(settings) == manifest["spec"]["settings"]
