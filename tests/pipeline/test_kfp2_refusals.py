"""A kfp 2 pipeline that could not be run whole is refused, by its task's name."""

import copy
import json
import os
import random

import pytest
from kfp import dsl, kubernetes
from kfp.dsl import Dataset, Input, Output, OutputPath
from pipeline_harness import compile_kfp2, package_of, rehearse, shell, submit

make = shell("make", "true", rate=float, count=OutputPath(int), data=Output[Dataset])
use = shell("use", "true", count=int, data=Input[Dataset], label=(str, "none"))
note = shell("note", "true", text=str, how=dsl.PipelineTaskFinalStatus)
echo = shell("echo", "true", text=str, out=OutputPath(str))


@dsl.container_component
def choose(text: str = "a"):
    choice = dsl.IfPresentPlaceholder(input_name="text", then=dsl.ConcatPlaceholder(["-", text]))
    return dsl.ContainerSpec("host", ["echo"], [choice, "{{$}}"])


@dsl.pipeline(pipeline_config=dsl.PipelineConfig(workspace=dsl.WorkspaceConfig(size="1Gi")))
def sample(rate: float, word: str = "a", sizes: list = [1]) -> list:  # noqa: B006
    made = make(rate=rate).set_retry(1).set_cpu_limit("1").set_env_variable("A", "b")
    kubernetes.use_secret_as_env(made, word, {"key": "KEY"})
    kubernetes.add_toleration_json(made, {"key": "a"})
    claim = kubernetes.CreatePVC(access_modes=["ReadWriteOnce"], size="1Gi")
    used = use(count=made.outputs["count"], data=made.outputs["data"], label=f"{word}!")
    kubernetes.mount_pvc(used, claim.outputs["name"], "/data")
    with dsl.ExitHandler(note(text=word)):
        choose()
        dsl.importer(word, Dataset, metadata={"a": word})
    with dsl.If(word == "a"):
        first = echo(text="first")
    with dsl.Else():
        second = echo(text="second")
    either = dsl.OneOf(first.output, second.output)
    with dsl.ParallelFor([{"a": "x"}]) as item:
        echo(text=item.a)
        with dsl.ParallelFor(sizes) as size:
            echo(text=either)
            each = echo(text=size)
    return dsl.Collected(each.output)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return compile_kfp2(sample, tmp_path_factory.mktemp("sample") / "sample.yaml")


def changed(package, path, value):
    """A copy with `value` at a path of keys; None removes it."""
    package = holder = copy.deepcopy(package)
    *parents, last = path
    for key in parents:
        holder = holder[key] if isinstance(holder, list) else holder.setdefault(key, {})
    if value is None:
        del holder[last]
    else:
        holder[last] = value
    return package


SPEC = "pipeline_spec"
TASKS = f"{SPEC}/root/dag/tasks"
COUNT = f"{TASKS}/use/inputs/parameters/count"
EXECUTOR = f"{SPEC}/deploymentSpec/executors/exec-make"
PLATFORM = "platform_spec/platforms/kubernetes/deploymentSpec/executors/exec-make"
CONDITION = f"{TASKS}/make/triggerPolicy/condition"
RATE = "inputs.parameter_values['rate']"

# Each is a place, what is put there, and the words of the refusal.
FAULTS = [
    (f"{TASKS}/make/dependentTasks", ["use"], "waits for itself, by the cycle"),
    (f"{TASKS}/make/dependentTasks", ["usee"], "task make waits for usee"),
    (f"{TASKS}/make/componentRef/name", "comp-gone", "task make uses the component comp-gone"),
    (
        f"{SPEC}/components/comp-exit-handler-1/dag/tasks/choose/componentRef/name",
        "comp-exit-handler-1",
        "task choose uses the component comp-exit-handler-1, which it is inside of",
    ),
    (COUNT, None, "task use is not given its input count"),
    (f"{TASKS}/use/inputs/artifacts", None, "task use is not given its input data"),
    (COUNT, {}, "task use needs exactly one source for its input count"),
    (COUNT, {"componentInputParameter": "rat"}, "no input of sample; did you mean rate?"),
    (f"{COUNT}/taskOutputParameter/outputParameterKey", "cuont", "did you mean count?"),
    (f"{COUNT}/taskOutputParameter/producerTask", "mak", "task use needs the task mak"),
    (COUNT, {"runtimeValue": {"constant": 1.5}}, "count that takes a whole number, not 1.5"),
    (
        COUNT,
        {"componentInputParameter": "sizes"},
        "task use has an input count that takes a whole number, but is given a list",
    ),
    (
        f"{SPEC}/components/comp-echo/inputDefinitions/parameters/text/literals",
        ["one"],
        'task echo has an input text that does not take "first"; give one of ["one"]',
    ),
    (
        f"{TASKS}/use/inputs/parameters",
        {"cuont": {"runtimeValue": {"constant": 1}}},
        "task use has no input cuont; did you mean count?",
    ),
    (
        f"{TASKS}/make/inputs/parameters/epochs",
        {"runtimeValue": {"constant": 1}},
        "task make has no input epochs; its inputs are rate",
    ),
    (SPEC, {"implementation": {}}, "this is a component, not a pipeline"),
    (SPEC, {"cells": []}, "this is not a pipeline"),
    (f"{COUNT}/parameterExpressionSelector", "size(string_value)", "task use picks its input"),
    (CONDITION, f"{RATE} == 'a' || {RATE} == 'b'", "task make has the condition"),
    (CONDITION, f"{RATE} + 1 > 2", "task make has the condition"),
    (CONDITION, "inputs.parameter_values['gone'] > 2", "task make has a condition on gone"),
    (
        f"{TASKS}/make/parameterIterator",
        {"itemInput": "x", "items": {"raw": "3"}},
        "task make loops over 3, which is not a list",
    ),
    (f"{TASKS}/make/retryPolicy/backoffDuration", "soon", 'task make has "soon" as its backoff'),
    (f"{TASKS}/make/retryPolcy", {}, "tasks.make.retryPolcy: unknown field; did you mean"),
    (EXECUTOR, {"resolver": {}}, "task make is a resolver, which is not supported"),
    (EXECUTOR, {"customJob": {}}, "task make is a customJob, which is not supported"),
    (f"{EXECUTOR}/container/args", ["{{$.project}}"], "task make uses {{$.project}}"),
    (
        f"{EXECUTOR}/container/args",
        [json.dumps({"IfPresent": {"InputName": "rate", "Then": "{{$.inputs.parameters['x']}}"}})],
        "task make uses {{$.inputs.parameters['x']}}",
    ),
    (f"{EXECUTOR}/container/resources/resourceCpuLimit", "all", 'task make asks for "all" of cpu'),
    (
        f"{EXECUTOR}/container/env",
        [{"name": "A", "value": "{{channel:task=;name=word;type=String;}}"}],
        "task make sets the variable A from a parameter",
    ),
    (
        f"{SPEC}/components/comp-make/outputDefinitions/artifacts",
        {"../data": {}},
        'task make has an output called "../data"',
    ),
    (f"{PLATFORM}/hostNetwork", True, "exec-make.hostNetwork: unknown field"),
    (f"{PLATFORM}/imagePullPolicy", "Sometimes", "task make would have a faulty pod"),
    (f"{SPEC}/root/dag/outputs", None, "sample has an output Output that no task gives"),
    (f"{SPEC}/root/inputDefinitions/artifacts", {"data": {}}, "takes the artifact data"),
    (f"{SPEC}/schemaVersion", "2.0.0", "schemaVersion is 2.0.0"),
]


def test_each_fault_of_a_spec_is_named(file):
    package = package_of(file)
    faulty = [changed(package, place.split("/"), value) for place, value, _ in FAULTS]
    sound, *answers = rehearse([package, *faulty])
    assert sound["state"] == "Succeeded"
    told = [answer.get("refusal", "accepted") for answer in answers]
    assert [(row, text) for row, text in zip(FAULTS, told, strict=True) if row[2] not in text] == []


def test_a_value_that_the_compiler_drops_is_explained(tmp_path):
    @dsl.pipeline
    def formatted():
        with dsl.ParallelFor([{"a": "x"}]) as item:
            echo(text=f"{item.a}!")

    (answer,) = rehearse([package_of(compile_kfp2(formatted, tmp_path / "formatted.yaml"))])
    assert "a loop's item is unused or is in an f-string" in answer["refusal"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, "needs the parameter rate (float)"),
        ({"rate": "fast"}, 'the parameter rate of the pipeline sample takes a number, not "fast"'),
        ({"rate": 1, "sizes": "1,2"}, "the parameter sizes of the pipeline sample takes a list"),
        ({"rate": 1, "wrod": "b"}, "has no parameter wrod; did you mean word?"),
    ],
)
def test_wrong_parameters_start_no_run(server, file, parameters, message):
    result = submit(server, file, parameters=parameters, status=None)
    assert result.returncode != 0
    assert message in result.stderr
    assert server.get("runs")["items"] == []


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield (*path, key), child
        if isinstance(child, (dict, list)):
            yield from paths_in(child, (*path, key))


def mutations(package, count, seed):
    """Copies with a field removed, retyped, cut short, or given another's value."""
    chance = random.Random(seed)
    places = list(paths_in(package))
    odd = [None, None, None, 0, -1, 1.5, 1e300, True, "", "{{$", [], [[]], [None], {}, {"a": None}]
    for _ in range(count):
        path, old = chance.choice(places)
        choices = [chance.choice(odd), chance.choice(places)[1]]
        if isinstance(old, str):
            choices.append(old[: chance.randrange(len(old) + 1)])
        yield changed(package, path, chance.choice(choices))


def test_no_damage_to_a_spec_crashes_its_reader(file):
    count = int(os.environ.get("KFP_MUTATIONS", "200"))
    answers = rehearse(list(mutations(package_of(file), count, seed=1)))
    assert {answer.get("state") for answer in answers} >= {None, "Succeeded"}
