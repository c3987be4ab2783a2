"""Workflows written by hand: what is refused, and what kfp's own functions rarely reach."""

import json

import pytest
from pipeline_harness import finish_run, submit

from harness import job

SAY = {
    "name": "say",
    "inputs": {"parameters": [{"name": "text", "value": "hi"}]},
    "outputs": {"parameters": [{"name": "out", "valueFrom": {"path": "/tmp/out"}}]},
    "container": {
        "image": "host",
        "command": ["sh", "-c", 'echo "$0" > /tmp/out', "{{inputs.parameters.text}}"],
    },
}
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def task(name="a", text=None, **fields):
    arguments = {"arguments": {"parameters": [{"name": "text", "value": text}]}} if text else {}
    return {"name": name, "template": "say", **arguments, **fields}


def workflow(*tasks, say=None, annotations=None, **spec):
    templates = [{"name": "all", "dag": {"tasks": tasks or [task()]}}, {**SAY, **(say or {})}]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"annotations": annotations or {}},
        "spec": {"entrypoint": "all", "templates": templates, **spec},
    }


def resource(**fields):
    made = {"action": "create", "manifest": MAP, **fields}
    return workflow(say={"container": None, "outputs": None, "resource": made})


def container(**fields):
    return workflow(say={"container": {**SAY["container"], **fields}})


def write(server, value):
    return server.write("workflow.json", json.dumps(value))


REFUSED = {
    "template say has `steps`, which is not": workflow(say={"container": None, "steps": [[]]}),
    "template say has `script`, which is not": workflow(say={"container": None, "script": {}}),
    "task a has `depends`, which is not": workflow(task(depends="b || c")),
    "has `spec.volumeClaimTemplates`": workflow(volumeClaimTemplates=[]),
    "task a has a wrong `dependencies`; give a list": workflow(task(dependencies="b")),
    "V2_COMPATIBLE": workflow(annotations={"pipelines.kubeflow.org/v2_pipeline": "true"}),
    "task a uses the template sya, which is not in the workflow; did you mean say?": workflow(
        task(template="sya")
    ),
    "by the cycle": workflow(task(dependencies=["b"]), task("b", "{{tasks.a.status}}")),
    "task a is not given its input text": workflow(
        say={"inputs": {"parameters": [{"name": "text"}]}}
    ),
    "task b needs the output oot of a": workflow(
        task(), task("b", "{{tasks.a.outputs.parameters.oot}}")
    ),
    "task a refers to {{item}}": workflow(task(text="{{item}}")),
    "task a needs the key b of its item": workflow(task(text="{{item.b}}", withItems=[{"a": 1}])),
    "task say refers to {{workflow.parameters.x}}": container(args=["{{workflow.parameters.x}}"]),
    "task say has the expression {{=1+1}}": container(args=["{{=1+1}}"]),
    "task say would make a faulty Pod": container(resources={"limits": {"memory": "lots"}}),
    "task a has the condition": workflow(task(when='"a" == "a" && "b" == "b"')),
    "task a loops over `a, b`": workflow(task(withParam="a, b")),
    "task a has the retryPolicy": workflow(say={"retryStrategy": {"retryPolicy": "Often"}}),
    "task say cannot read its podSpecPatch": workflow(say={"podSpecPatch": "{"}),
    "task say has the action": resource(action="make"),
    "cannot read the condition `status.a ~ 1`": resource(successCondition="status.a ~ 1"),
    "task say would make a faulty TFJob: spec.tfReplicaSpec": resource(
        manifest=json.dumps(job("a", spec={"tfReplicaSpec": {}}))
    ),
    "task say acts on a Namespace": resource(manifest=MAP.replace("ConfigMap", "Namespace")),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_fault_is_refused_at_submission(server, words):
    assert words in submit(server, write(server, REFUSED[words]), status=1).stderr


def test_a_parameter_must_suit_the_type_that_kfp_noted(server):
    noted = json.dumps({"inputs": [{"name": "n", "type": "Integer"}]})
    typed = workflow(
        annotations={"pipelines.kubeflow.org/pipeline_spec": noted},
        arguments={"parameters": [{"name": "n"}]},
    )
    refusal = submit(server, write(server, typed), parameters={"n": "two"}, status=1).stderr
    assert 'the parameter n of the pipeline all is "two"; give a whole number' in refusal


def test_a_loops_outputs_are_gathered_in_order(server):
    tasks = [
        task("count", "{{item}}", withSequence={"start": "3", "end": "1"}, when="{{item}} != 2.0"),
        task("maps", "{{item}}", withItems=[{"a": 1}, {"a": 2}]),
        task(
            "both", "{{tasks.count.outputs.parameters.out}} {{tasks.maps.outputs.parameters.out}}"
        ),
    ]
    run = finish_run(server, write(server, workflow(*tasks)))
    assert run.output("both", "out") == '["3","1"] [{"a":1},{"a":2}]'


def test_a_skipped_tasks_output_is_empty_and_meets_no_condition(server):
    out = "{{tasks.a.outputs.parameters.out}}"
    tasks = task(when="1 > 2"), task("b", f"<{out}>"), task("c", when=f"{out} < 1")
    run = finish_run(server, write(server, workflow(*tasks)))
    assert run.output("b", "out") == "<>"
    assert run.tasks()["c"]["state"] == "Skipped"


def test_the_entrypoint_may_be_a_step(server):
    lone = workflow(entrypoint="say", arguments={"parameters": [{"name": "text"}]})
    run = finish_run(server, write(server, lone), parameters={"text": "alone"})
    assert run.output("say", "out") == "alone"


def test_a_step_keeps_to_its_runs_namespace(server):
    server("create", "namespace", "other")
    elsewhere = resource(manifest=MAP.replace("{name: a}", "{name: a, namespace: other}"))
    run = finish_run(server, write(server, elsewhere), state="Failed")
    assert "the namespace other is not this step's" in server.logs(run.name)
    command = ["wherry", "resource", "create", "--manifest", MAP, "-n", "other"]
    run = finish_run(
        server, write(server, container(image="wherry", command=command)), state="Failed"
    )
    assert "the namespace other is not this step's" in server.logs(run.name)
    assert server.get("configmaps", "-n", "other")["items"] == []
