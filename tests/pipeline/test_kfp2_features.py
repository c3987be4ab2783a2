"""What kfp 2's DSL can say, compiled by the SDK and run. Most tests read one shared run."""

import json
from datetime import datetime
from pathlib import Path
from typing import List  # noqa: UP035 - the SDK does not take list[Dataset]

import pytest
import yaml
from kfp import dsl, kubernetes
from kfp.dsl import Dataset, Input, Output, OutputPath
from pipeline_harness import compile_kfp2, finish_run, shell

AWKWARD = " two  words 'a' \"b\" $(HOME) $(KFP_POD_NAME) $$ $\n{{$}} {{$.pipeline_root}} \\ é\n"


def echo_of(kind, name="echo"):
    return shell(name, 'printf %s "$value" > "$out"', value=kind, out=OutputPath(str))


echo = echo_of(str)
double = shell("double", 'echo $((n * 2)) > "$out"', n=int, out=OutputPath(int))
write = shell("write", 'printf %s "$text" > "$data"', text=str, data=Output[Dataset])
read = shell("read", 'cat "$data" > "$out"', data=Input[Dataset], out=OutputPath(str))
fail = shell("fail", "echo broken; exit 1", out=OutputPath(str))


def show(task, label):
    return task.set_display_name(label)


def shown(run, label, name="out"):
    """The output of each step with this display name, in the order of their labels."""
    found = [task for _, task in sorted(run.tasks().items()) if task.get("displayName") == label]
    return [task["outputs"]["parameters"][name] for task in found if task["state"] == "Succeeded"]


def words(out, *args):
    """A container that writes its arguments, each ended by a bar."""
    script = 'for word; do printf "%s|" "$word"; done > "$0"'
    return dsl.ContainerSpec("host", ["sh", "-c", script, out], list(args))


@dsl.container_component
def optional(out: OutputPath(str), a: str = None, b: int = 3, data: Input[Dataset] = None):  # noqa: RUF013
    return words(
        out,
        dsl.IfPresentPlaceholder(input_name="a", then=["--a", a], else_=["no", "a"]),
        dsl.IfPresentPlaceholder(input_name="data", then="data"),
        dsl.ConcatPlaceholder(["b=", b, dsl.IfPresentPlaceholder(input_name="a", then=a)]),
    )


@dsl.container_component
def facts(out: OutputPath(str)):
    return words(
        out,
        dsl.PIPELINE_JOB_NAME_PLACEHOLDER,
        dsl.PIPELINE_JOB_RESOURCE_NAME_PLACEHOLDER,
        dsl.PIPELINE_JOB_ID_PLACEHOLDER,
        dsl.PIPELINE_TASK_NAME_PLACEHOLDER,
        dsl.PIPELINE_ROOT_PLACEHOLDER,
        dsl.PIPELINE_JOB_CREATE_TIME_UTC_PLACEHOLDER,
        dsl.PIPELINE_JOB_SCHEDULE_TIME_UTC_PLACEHOLDER,
    )


@dsl.container_component
def inspect(out: OutputPath(str), data: Input[Dataset], every: Input[List[Dataset]]):  # noqa: UP006
    return words(out, data.uri, data.metadata["origin"], data.metadata, every)


@dsl.container_component
def executor_input(out: OutputPath(str), n: int, mix: dict, data: Input[Dataset]):
    return words(out, dsl.PIPELINE_TASK_EXECUTOR_INPUT_PLACEHOLDER)


@dsl.pipeline
def quadruple(n: int = 1) -> int:
    return double(n=double(n=n).output).output


@pytest.fixture(scope="module")
def values(server):
    give = shell(
        "give",
        """printf ' a\\n' > $text; echo ' 7 ' > $n; echo 0.30000000000000004 > $x
        echo True > $yes; echo '[1.0, {"a": 2.0}]' > $items""",
        text=OutputPath(str),
        n=OutputPath(int),
        x=OutputPath(float),
        yes=OutputPath(bool),
        items=OutputPath(list),
    )
    nothing = shell("nothing", "true", data=Output[Dataset])
    variable = shell("variable", 'printf %s "$VALUE" > "$out"', value=str, out=OutputPath(str))

    @dsl.pipeline
    def values(text: str, file: str, rate: float, n: int = 2, unset: str = None) -> int:  # noqa: RUF013
        show(echo(value=text), "awkward")
        show(echo(value=f"<{text}> {n}"), "formatted")
        show(variable(value=text), "variable").set_env_variable(
            "VALUE", "{{$.inputs.parameters['value']}}"
        )
        show(echo_of(int)(value=n), "int")
        show(echo_of(float)(value=rate), "float")
        show(echo_of(bool)(value=True), "bool")
        show(echo_of(list)(value=[1, 0.1, "a", {"n": n, "text": f"n={n}"}]), "list")
        show(echo_of(float)(value=give().outputs["x"]), "passed float")
        show(optional(a=unset), "absent")
        data = write(text="stored").outputs["data"]
        show(optional(a="x", b=4, data=data), "present")
        show(read(data=data), "stored")
        facts()
        with dsl.ParallelFor([1, 2]):
            show(echo(value=dsl.PIPELINE_TASK_ID_PLACEHOLDER), "task id")
            each = write(text="each")
        imported = dsl.importer(file, Dataset, metadata={"origin": f"run {n}"}).output
        show(read(data=imported), "imported")
        inspect(data=imported, every=dsl.Collected(each.outputs["data"]))
        executor_input(n=n, mix={"a": [1, 2.5]}, data=nothing().outputs["data"])
        return quadruple(n=n).output

    given = {"text": AWKWARD, "file": str(server.write("old.txt", "old")), "rate": 0.1 + 0.7}
    return finish_run(server, values, name="first", parameters=given)


def test_a_parameter_stays_one_unchanged_argument(values):
    assert shown(values, "awkward") == shown(values, "variable") == [AWKWARD]
    assert shown(values, "formatted") == [f"<{AWKWARD}> 2"]


def test_each_type_is_written_as_python_would_read_it(values):
    assert shown(values, "int") == ["2"]
    assert shown(values, "float") == ["0.7999999999999999"]
    assert shown(values, "passed float") == ["0.30000000000000004"]
    assert shown(values, "bool") == ["true"]
    (items,) = shown(values, "list")
    assert items.startswith('[1,0.1,"a",{')
    assert json.loads(items)[3] == {"n": 2, "text": "n=2"}


def test_output_files_are_read_by_their_type(values):
    given = values.tasks()["give"]["outputs"]["parameters"]
    assert json.dumps(given, sort_keys=True) == (
        '{"items": [1, {"a": 2}], "n": 7, "text": " a\\n", "x": 0.30000000000000004, "yes": true}'
    )


def test_optional_inputs_choose_and_join_arguments(values):
    assert shown(values, "absent") == ["no|a|b=3|"]
    assert shown(values, "present") == ["--a|x|data|b=4x|"]


def test_placeholders_tell_of_the_run_and_the_task(values):
    run = values.get()
    *named, created, scheduled, _ = values.output("facts", "out").split("|")
    uid, root = run["metadata"]["uid"], run["status"]["artifactRoot"]
    assert named == ["first", "values-first", uid, "facts", root]
    assert created == scheduled
    assert datetime.strptime(created, "%Y-%m-%dT%H:%M:%SZ")
    assert len(set(shown(values, "task id"))) == 2


def test_artifacts_carry_their_files_and_metadata(values):
    assert shown(values, "stored") == ["stored"]
    assert shown(values, "imported") == ["old"]
    uri, origin, metadata, every, _ = values.output("inspect", "out").split("|")
    assert (uri, origin) == (str(values.wherry.folder / "old.txt"), "run 2")
    assert json.loads(metadata) == {"origin": "run 2"}
    assert [Path(each["uri"]).read_text() for each in json.loads(every)] == ["each", "each"]


def test_an_artifact_without_a_file_is_marked_only_in_the_record(values):
    artifact = values.artifact("nothing", "data")
    assert artifact.pop("empty") is True
    text = values.output("executor-input", "out").rstrip("|")
    assert '"n":2' in text and "[1,2.5]" in text
    assert json.loads(text)["inputs"]["artifacts"] == {"data": {"artifacts": [artifact]}}
    assert "empty" not in values.artifact("write", "data")


def test_a_nested_pipeline_takes_and_gives_values(values):
    assert values.outputs == {"Output": 8}


@pytest.fixture(scope="module")
def control(server):
    # Two of these at once would meet at the lock.
    alone = shell("alone", 'mkdir "$lock"; sleep 0.02; rmdir "$lock"', lock=str)
    # The first item ends last.
    in_turn = shell(
        "in_turn",
        'until [ $n = 2 ] || [ -e "$folder/2" ]; do sleep 0.02; done; touch "$folder/$n"\n'
        'echo $n > "$out"',
        n=int,
        folder=str,
        out=OutputPath(int),
    )
    listing = shell("listing", 'cd "$folder"; echo * > "$out"', folder=str, out=OutputPath(str))
    third_time = shell("third_time", 'echo >> "$file"; [ $(wc -l < "$file") = 3 ]', file=str)
    pair = shell("pair", """echo '[3, 4]' > "$out" """, out=OutputPath(list))

    @dsl.pipeline
    def flaky(file: str):
        third_time(file=file)

    @dsl.pipeline
    def control(folder: str, word: str = 'it\'s "so" && \\', n: int = 5, none: list = []):  # noqa: B006
        with dsl.If(word == 'it\'s "so" && \\'):
            show(echo(value="quoted"), "quoted")
        with dsl.If(n < 5):
            small, small_data = echo(value="small"), write(text="small")
        with dsl.Elif(n >= 4.5):
            large, large_data = echo(value="large"), write(text="large")
        with dsl.Else():
            other, other_data = echo(value="other"), write(text="other")
        show(echo(value=dsl.OneOf(small.output, large.output, other.output)), "one of")
        show(read(data=dsl.OneOf(small_data.output, large_data.output, other_data.output)), "file")

        with dsl.ParallelFor([1, 2]) as item:
            turn = in_turn(n=item, folder=f"{folder}/turns")
        show(echo_of(list)(value=dsl.Collected(turn.output)), "in order")
        listing(folder=f"{folder}/turns").after(turn)

        with dsl.ParallelFor([1, 2]), dsl.ParallelFor(pair().output) as inner:
            twice = double(n=inner)
        show(echo_of(list)(value=dsl.Collected(twice.output)), "nested")
        items = [{"word": "a", "size": 10}, {"word": "b", "size": 2}]
        with dsl.ParallelFor(items) as item:
            word = echo(value=item.word).output
            with dsl.If(item.size > 5):
                picked = echo(value=word)
        show(echo_of(list)(value=dsl.Collected(picked.output)), "picked")
        with dsl.ParallelFor(none) as item:
            never = echo(value=item)
        show(echo_of(list)(value=dsl.Collected(never.output)), "no items")
        with dsl.ParallelFor([1, 2, 3], parallelism=1):
            alone(lock=f"{folder}/lock")

        with dsl.ParallelFor(["x", "y"]) as item:
            made = write(text=item)
        read_each(every=dsl.Collected(made.output))
        third_time(file=f"{folder}/tries").set_retry(2)
        flaky(file=f"{folder}/inner-tries").set_retry(2, backoff_duration="0s")

    (server.folder / "turns").mkdir()
    return finish_run(server, control, "--no-cache", parameters={"folder": str(server.folder)})


@dsl.pipeline
def read_each(every: Input[List[Dataset]]):  # noqa: UP006
    with dsl.ParallelFor(every) as data:
        show(read(data=data), "each artifact")


def test_a_false_condition_skips_its_branch(control):
    assert shown(control, "quoted") == ["quoted"]
    assert shown(control, "one of") == shown(control, "file") == ["large"]
    tasks = control.tasks().values()
    assert [task["state"] for task in tasks].count("Skipped") == 3


def test_a_loop_is_waited_for_and_collected_in_item_order(control):
    """pipelines#10050"""
    assert shown(control, "in order") == ["[1,2]"]
    assert control.output("listing", "out") == "1 2\n"


def test_loops_nest_select_keys_and_may_be_empty(control):
    assert shown(control, "nested") == ["[[6,8],[6,8]]"]
    assert shown(control, "picked") == ['["a"]']
    assert shown(control, "no items") == ["[]"]
    assert shown(control, "each artifact") == ["x", "y"]


def test_a_step_is_retried_by_its_own_policy_or_its_pipelines(control):
    tries = [task["attempt"] for task in control.records() if task["name"] == "third-time"]
    assert tries == [2, 2]


def test_an_older_compilers_unescaped_quotes_are_read(server):
    @dsl.pipeline
    def older(word: str):
        with dsl.If(word == "WORD"):
            echo(value="first")
        with dsl.Elif(word != "other"):
            echo(value="second")

    file = compile_kfp2(older, server.folder / "older.yaml")
    text = json.dumps(yaml.safe_load(file.read_text())).replace("WORD", "it's ('so') && 'so'")
    file.write_text(text)
    tasks = finish_run(server, file, parameters={"word": "it's ('so') && 'so'"}).tasks()
    assert "echo" in tasks and "echo-2" not in tasks


@pytest.fixture(scope="module")
def failures(server):
    status = shell(
        "status",
        'echo ran >> "$file"; printf %s "$how" > "$out"',
        how=dsl.PipelineTaskFinalStatus,
        file=str,
        out=OutputPath(dict),
    )
    forgiving = shell("forgiving", 'echo "$v" > "$out"', v=(str, "default"), out=OutputPath(str))
    forgetful = shell("forgetful", "true", score=OutputPath(float))
    mistyped = shell("mistyped", 'echo many > "$count"', count=OutputPath(int))
    first = shell("first", """echo '[{"b": 1}]' > "$out" """, out=OutputPath(list))

    @dsl.container_component
    def elsewhere(model: Output[dsl.Model]):
        said = {"artifacts": {"model": {"artifacts": [{"custom_path": "/tmp/model"}]}}}
        path = dsl.PIPELINE_TASK_EXECUTOR_OUTPUT_PATH_PLACEHOLDER
        return dsl.ContainerSpec("host", ["sh", "-c", 'echo "$1" > "$0"', path, json.dumps(said)])

    @dsl.pipeline
    def failures(folder: str, cpus: str = "plenty", number: int = 3):
        with dsl.ExitHandler(status(file=f"{folder}/after-failure")):
            echo(value=fail().output)
        with dsl.ExitHandler(status(file=f"{folder}/after-success")):
            double(n=1)
        forgiving(v=fail().output).ignore_upstream_failure()
        forgetful()
        mistyped()
        elsewhere()
        kubernetes.use_secret_as_env(show(echo(value="x"), "nameless"), number, {"key": "KEY"})
        show(echo(value="greedy").set_cpu_limit(cpus), "greedy")
        with dsl.ParallelFor(first().output) as item:
            show(echo(value=item.a), "keyless")

    given = {"folder": str(server.folder)}
    return finish_run(server, failures, name="failures-1", parameters=given, state="Failed")


def test_an_exit_handler_runs_once_and_does_not_hide_a_failure(failures):
    """pipelines#11405"""
    assert (failures.wherry.folder / "after-failure").read_text() == "ran\n"
    assert failures.tasks()["echo"]["state"] == "Omitted"
    status = failures.output("status", "out")
    assert status.pop("error")["message"].startswith("fail: ")
    assert status == {
        "state": "FAILED",
        "pipelineJobResourceName": "failures-1",
        "pipelineTaskName": "exit-handler-1",
    }
    other = failures.output("status-2", "out")
    assert (other["state"], other["error"]) == ("COMPLETE", {})


def test_a_default_stands_in_for_an_ignored_failure(failures):
    assert failures.output("forgiving", "out") == "default\n"


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("forgetful", "did not give its output score"),
        ("mistyped", 'has an output count that takes a whole number, not "many\\n"'),
        ("elsewhere", "put its output model at the custom_path /tmp/model"),
        ("greedy", 'asks for "plenty" of cpu'),
        ("nameless", "is given 3 for its secretNameParameter"),
        ("keyless", 'needs the key a of {"b":1}'),
    ],
)
def test_a_step_fails_with_its_fault_by_name(failures, task, message):
    (record,) = [
        each for each in failures.records() if task == each.get("displayName", each["name"])
    ]
    assert record["state"] == "Failed"
    assert message in record["message"]


def test_only_the_same_work_is_cached(server):
    """pipelines#14339: a task's environment is part of its key."""
    mode = shell("mode", 'printf %s "$MODE" > "$out"', out=OutputPath(str))
    file = str(server.write("imported.txt", "text"))

    def run(value):
        @dsl.pipeline
        def modes():
            mode().set_env_variable("MODE", value)
            double(n=21)
            double(n=22).set_caching_options(False)
            quadruple(n=23).set_caching_options(False)
            echo(value=value).set_caching_options(True, cache_key="fixed")
            show(read(data=dsl.importer(file, Dataset).output), "kept")
            read(data=dsl.importer(file, Dataset, reimport=True).output)

        return finish_run(server, modes)

    assert run("train").output("mode", "out") == "train"
    second = run("eval")
    assert second.output("mode", "out") == "eval"
    assert second.output("echo", "out") == "train"
    cached = [task for task in second.records() if task.get("cached")]
    assert sorted(task.get("displayName", task["name"]) for task in cached) == [
        "double",
        "echo",
        "kept",
    ]


def test_long_chains_and_large_parameters(server):
    """pipelines#12453"""
    add = shell("add", 'echo $((n + 1)) > "$out"', n=int, out=OutputPath(int))
    fill = shell("fill", 'yes | head -c $size | tr -c y n > "$out"', size=int, out=OutputPath(str))
    size = shell("size", 'echo ${#text} > "$out"', text=str, out=OutputPath(int))

    @dsl.pipeline
    def large(text: str):
        n = 0
        for _ in range(100):
            n = add(n=n).output
        size(text=text)
        size(text=fill(size=1_000_000).output)

    run = finish_run(server, large, parameters={"text": "x" * 100_000}, state="Failed")
    assert run.output("add-100", "out") == 100
    assert run.output("size", "out") == 100_000
    assert run.progress["steps"]["failed"] == 1
    assert "its parameter text" in run.progress["message"]
    assert "128 KiB" in run.progress["message"]


@pytest.mark.slow
def test_python_components_give_values_artifacts_and_metrics(python_server):
    @dsl.component(base_image="python:3.11")
    def train(steps: int, sizes: list, metrics: Output[dsl.Metrics], note: str = "none") -> Dataset:
        """{{$.no_such_placeholder}} is only text here."""
        metrics.log_metric("loss", 0.25)
        data = Dataset(uri=dsl.get_uri(), metadata={"kinds": repr([steps, *sizes, note])})
        with open(data.path, "w") as file:
            file.write("weights")
        return data

    @dsl.component(base_image="python:3.11")
    def judge(data: Dataset, copy: Output[Dataset]) -> str:
        copy.custom_path = copy.path + ".txt"
        with open(data.path) as file, open(copy.path, "w") as kept:
            kept.write(file.read())
        return data.metadata["kinds"]

    @dsl.pipeline
    def pythonic(steps: int = 2) -> str:
        return judge(data=train(steps=steps, sizes=[1, 0.5]).outputs["Output"]).outputs["Output"]

    run = finish_run(python_server, pythonic)
    assert run.outputs == {"Output": "[2, 1, 0.5, 'none']"}
    assert run.artifact("train", "metrics")["metadata"]["loss"] == 0.25
    (curve,) = run.read(f"/wherry/v1/{run.path}/metrics?name=loss")["curves"]
    assert (curve["replica"], curve["artifact"], curve["values"]) == ("train", "metrics", [0.25])
    copy = Path(run.artifact("judge", "copy")["uri"])
    assert (copy.name, copy.read_text()) == ("copy.txt", "weights")
