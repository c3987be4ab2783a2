"""What holds for a run whatever its format: failure, stopping, the cache and deletion."""

import json
from pathlib import Path

import pytest
from kfp import dsl
from pipeline_harness import finish_run, shell, start_run

from harness import PROGRAM, gate, until

note = shell("note", 'echo "$word" >> "$file"', word=str, file=str)
make = shell("make", 'echo "$word" > "$data"', word=str, data=dsl.Output[dsl.Dataset])
read = shell("read", 'cat "$data" > "$out"', data=dsl.Input[dsl.Dataset], out=dsl.OutputPath(str))
need = shell("need", 'test -e "$flag" || { echo no flag; exit 3; }', flag=str)
hold = shell("hold", f'echo in >> "$file"; echo holding; {gate("$flag")}', file=str, flag=str)


@dsl.pipeline
def relay(word: str) -> str:
    return read(data=make(word=word).outputs["data"]).output


@dsl.pipeline
def held(folder: str):
    file, flag = f"{folder}/notes", f"{folder}/flag"
    with dsl.ExitHandler(note(word="exit", file=file)):
        first = note(word="first", file=file)
        note(word="last", file=file).after(hold(file=file, flag=flag).set_retry(10).after(first))


def notes(folder):
    return (folder / "notes").read_text().split() if (folder / "notes").exists() else []


def start_held(wherry, folder):
    run = start_run(wherry, held, parameters={"folder": str(folder)})
    until(lambda: notes(folder) == ["first", "in"])
    return run


def test_a_failure_is_told_at_once_and_a_retry_repeats_only_that(server, tmp_path):
    @dsl.pipeline
    def mixed(folder: str):
        file = f"{folder}/notes"
        with dsl.ExitHandler(note(word="exit", file=file)):
            note(word="after", file=file).after(need(flag=f"{folder}/mended"))
            hold(file=file, flag=f"{folder}/flag")

    run = start_run(server, mixed, "--no-cache", parameters={"folder": str(tmp_path)})
    until(lambda: run.progress.get("failedTask"))
    why = server.why(run.name)
    assert (why["state"], why["summary"]) == ("Running", "need exited with code 3.")
    assert why["evidence"] == ["no flag"]

    (tmp_path / "flag").touch()
    run.finish("Failed")
    assert notes(tmp_path) == ["in", "exit"]
    assert [task["state"] for task in run.records()].count("Omitted") == 1

    (tmp_path / "mended").touch()
    server("pipeline", "retry", run.name, "-d")
    run.finish("Succeeded")
    assert notes(tmp_path) == ["in", "exit", "after", "exit"]
    assert server.pods(run.name) == {}


def test_suspending_stops_a_step_and_spends_no_retry(server, tmp_path):
    run = start_held(server, tmp_path)
    server("suspend", run.name)
    until(lambda: run.progress.get("stopped"))
    assert (run.state, server.processes(run.name)) == ("Suspended", [])

    (tmp_path / "flag").touch()
    server("resume", run.name, "-d")
    run.finish("Succeeded")
    assert notes(tmp_path) == ["first", "in", "in", "last", "exit"]
    assert "retries" not in run.tasks()["hold"]


def test_a_step_whose_pod_is_deleted_spends_a_retry(server, tmp_path):
    run = start_held(server, tmp_path)
    server("delete", "pod", run.tasks()["hold"]["pod"])
    until(lambda: notes(tmp_path).count("in") == 2)
    (tmp_path / "flag").touch()
    assert run.finish("Succeeded").tasks()["hold"]["retries"] == 1


def test_deleting_a_run_ends_its_steps(server, tmp_path):
    run = start_held(server, tmp_path)
    server("delete", run.name)
    assert server.processes(run.name) == []
    assert notes(tmp_path) == ["first", "in"]


def test_artifacts_last_as_long_as_a_run_uses_them(server):
    first, second = (finish_run(server, relay, parameters={"word": "kept"}) for _ in range(2))
    file = Path(first.artifact("make", "data")["uri"])
    assert second.progress["steps"]["cached"] == 2
    assert second.artifact("make", "data")["uri"] == str(file)

    server("delete", first.name)
    third = finish_run(server, relay, parameters={"word": "kept"})
    assert third.tasks()["make"]["madeBy"] == first.name
    assert (file.read_text(), third.outputs) == ("kept\n", {"Output": "kept\n"})

    server("delete", second.name, third.name)
    assert not file.parent.exists()
    assert finish_run(server, relay, parameters={"word": "kept"}).progress["steps"]["cached"] == 0


def test_neither_a_failure_nor_lost_outputs_are_cached(server, tmp_path):
    first = finish_run(server, relay, parameters={"word": "lost"})
    Path(first.artifact("make", "data")["uri"]).unlink()
    second = finish_run(server, relay, parameters={"word": "lost"})
    assert (second.progress["steps"]["cached"], second.outputs) == (0, {"Output": "lost\n"})

    @dsl.pipeline
    def needy():
        need(flag=str(tmp_path / "flag"))

    finish_run(server, needy, state="Failed")
    (tmp_path / "flag").touch()
    assert finish_run(server, needy).progress["steps"]["cached"] == 0


def test_a_result_is_not_reused_as_another_type_or_under_another_root(server, tmp_path):
    def outcome(kind, root=None):
        give = shell("give", 'printf 1 > "$out"', out=dsl.OutputPath(kind))

        @dsl.pipeline(pipeline_root=root)
        def giving():
            give()

        run = finish_run(server, giving)
        return run.output("give", "out"), run.progress["steps"]["cached"]

    assert [outcome(int), outcome(int), outcome(str)] == [(1, 0), (1, 1), ("1", 0)]
    assert outcome(int, str(tmp_path)) == (1, 0)


def test_a_deep_output_leaves_the_run_readable(server):
    give = shell("give", 'echo "$text" > "$out"', text=str, out=dsl.OutputPath(list))

    @dsl.pipeline
    def nest(text: str) -> list:
        return give(text=text).output

    run = finish_run(server, nest, parameters={"text": "[" * 100 + "]" * 100})
    assert run.output("give", "out") and run.outputs == {}
    run = finish_run(server, nest, parameters={"text": "[" * 2046 + "]" * 2046}, state="Failed")
    assert "output out that nests more than 100 levels" in run.progress["message"]


def test_a_pod_that_the_run_only_owns_is_no_step(server, tmp_path):
    run = start_held(server, tmp_path)
    owner = {"apiVersion": "wherry.dev/v1", "kind": "Run", "name": run.name}
    owner["uid"] = run.get()["metadata"]["uid"]
    spec = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "host"}]}
    spec["containers"][0]["command"] = ["true"]
    metadata = {"name": "owned", "ownerReferences": [owner]}
    server.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    (tmp_path / "flag").touch()
    run.finish("Succeeded")
    assert "deletionTimestamp" not in server.get("pod", "owned")["metadata"]
    server("delete", run.name)
    until(lambda: server("get", "pod", "owned", status=None).returncode)


def test_a_step_that_can_never_fit_fails_at_once(server):
    @dsl.pipeline
    def greedy():
        need(flag="/").set_cpu_request("9999")

    run = finish_run(server, greedy, state="Failed")
    assert "need can never start here" in server.why(run.name)["summary"]
    assert "9999 CPUs" in server.why(run.name)["summary"]


def test_a_loop_past_the_limit_of_tasks_fails_before_it_starts(make_wherry):
    @dsl.pipeline
    def long():
        with dsl.ParallelFor([str(i) for i in range(30)]) as item:
            need(flag=item)

    wherry = make_wherry({"limits": {"tasks": 20}})
    run = finish_run(wherry, long, state="Failed")
    assert "limits.tasks" in wherry.why(run.name)["fix"]
    assert run.progress["steps"]["known"] == 0


def test_a_run_written_by_hand_is_checked(server):
    spec = finish_run(server, relay, parameters={"word": "a"}).get()["spec"]
    run = {"apiVersion": "wherry.dev/v1", "kind": "Run", "metadata": {"name": "by-hand"}}
    for change, complaint in [
        ({"parameters": {"wrod": "a"}}, "did you mean word?"),
        ({"package": "0" * 64}, "holds no pipeline"),
    ]:
        assert complaint in server.apply(run | {"spec": spec | change}, status=1).stderr
    server.apply(run | {"spec": spec})
    server("wait", "by-hand")


@pytest.mark.slow
def test_late_and_failed_watches_and_conflicts_change_nothing(make_wherry, tmp_path):
    @dsl.pipeline
    def wide(file: str):
        with dsl.ParallelFor([str(i) for i in range(20)], parallelism=6) as item:
            note(word=f"b{item}", file=file).after(note(word=f"a{item}", file=file))

    wherry = make_wherry(program=PROGRAM.parent / "tests" / "controller" / "wherry-unsteady")
    finish_run(wherry, wide, parameters={"file": str(tmp_path / "notes")})
    assert sorted(notes(tmp_path)) == sorted(f"{step}{i}" for step in "ab" for i in range(20))

    (tmp_path / "notes").unlink()
    run = start_held(wherry, tmp_path)
    wherry("pipeline", "terminate", run.name)
    assert run.finish("Failed").progress["reason"] == "Terminated"
    assert notes(tmp_path) == ["first", "in", "exit"]
    keeper = finish_run(wherry, relay, parameters={"word": "a"})
    wherry("delete", run.name, keeper.name, timeout=60)
    assert wherry.get("runs", "--field-selector", f"metadata.name={keeper.name}")["items"] == []
    assert json.loads(wherry("get", "pods", "-o", "json").stdout)["items"] == []
