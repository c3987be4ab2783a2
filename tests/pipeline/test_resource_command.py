"""`wherry resource` by itself. test_argo.py runs it as a step."""

import json

from workflow_harness import start_steps

from harness import gate, job, role, until


def resource(wherry, action, manifest, *flags, **options):
    return wherry("resource", action, "--manifest", json.dumps(manifest), *flags, **options)


def settings(**data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data}


def test_each_action(server):
    def data_after(action, **data):
        resource(server, action, settings(**data), "--output", "out/data={.data}")
        return json.loads((server.folder / "out/data").read_text() or "null")

    assert data_after("apply", a="1", b="2") == {"a": "1", "b": "2"}
    assert "is already there" in resource(server, "create", settings(), status=1).stderr
    assert data_after("apply", a="3") == {"a": "3"}
    assert data_after("patch", c="4") == data_after("get") == {"a": "3", "c": "4"}
    assert data_after("replace", d="5") == {"d": "5"}
    assert data_after("delete") is data_after("delete") is None
    assert "not found" in resource(server, "get", settings(), status=1).stderr


def test_it_ends_with_its_job_or_its_condition(server, tmp_path):
    done = resource(server, "create", job("good", Worker=role("pwd")), "--wait")
    assert done.stdout == f"{server.folder}\n"
    never = "--success", "status.replicaStatuses.Worker.succeeded > 1"
    assert "does not hold" in resource(server, "get", job("good"), *never, status=1).stderr
    failed = resource(server, "create", job("bad", Worker=role("exit 3")), *never, status=1)
    assert "bad failed: worker-0 exited with code 3" in failed.stderr

    held = job("held", Worker=role(gate(tmp_path / "go")))
    active = "status.replicaStatuses.Worker.active >= 1"
    resource(server, "create", held, "--success", active)
    met = resource(server, "get", held, "--failure", f"status.x, {active}", status=1)
    assert "met the failure condition" in met.stderr
    waiting = server.start("resource", "get", "--manifest", json.dumps(held), "--wait")
    server("delete", "tfjob", "held")
    assert waiting.wait() == 1


def test_faults_in_what_it_is_given(server):
    wrong = job("a", Worker={**role("true"), "replicas": "2"})
    assert (
        "spec.tfReplicaSpecs.Worker.replicas" in resource(server, "create", wrong, status=1).stderr
    )
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}
    assert "belongs to no namespace" in resource(server, "create", namespace, status=1).stderr
    assert "did you mean create?" in resource(server, "craete", settings(), status=2).stderr
    assert "--wait is for jobs" in resource(server, "get", settings(), "--wait", status=2).stderr


def test_a_resumed_step_takes_over_its_job_of_a_generated_name(server, tmp_path):
    manifest = job("", Worker=role(f"echo in >> {tmp_path}/notes; {gate(tmp_path / 'go')}"))
    manifest["metadata"] = {"generateName": "made-", "labels": {"generated": "yes"}}
    template = {"action": "create", "manifest": json.dumps(manifest)}
    template["successCondition"] = "status.replicaStatuses.Worker.succeeded > 0"
    run = start_steps(server, train=({"resource": template}, {}))
    until((tmp_path / "notes").exists)
    server("suspend", run.name)
    until(lambda: run.progress.get("stopped"))
    (tmp_path / "go").touch()
    server("resume", run.name, "-d")
    run.finish("Succeeded")
    assert len(server.get("tfjobs", "-l", "generated=yes")["items"]) == 1
