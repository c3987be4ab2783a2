"""`wherry pipeline`, and runs in the commands that act on jobs."""

import contextlib
import json
import os
import re
import signal
import time
from typing import List  # noqa: UP035 (kfp reads these annotations)
from urllib.parse import urlencode

import pytest
import requests
import yaml
from kfp import dsl
from pipeline_harness import Run, compile_kfp2, finish_run, shell

from harness import gate
from pseudo_terminal import CONTROL_C, Terminal

make = shell(
    "make",
    """
    echo making; echo $((size * 2)) > "$double"; echo weights > "$model"
    mkdir -p "$data/deep"; echo rows > "$data/deep/part"; ln -s /etc/passwd "$data/link"
    """,
    size=int,
    double=dsl.OutputPath(int),
    model=dsl.Output[dsl.Model],
    data=dsl.Output[dsl.Dataset],
    metrics=dsl.Output[dsl.Metrics],
)
work = shell("work", 'echo "$script"; eval "$script"', script=str)


@dsl.pipeline
def making(size: int, outside: str = "/nowhere") -> int:
    dsl.importer(outside, dsl.Dataset, metadata={"rows": 12})
    made = make(size=size)
    work(script="true").after(made)
    return made.outputs["double"]


@dsl.pipeline
def stages(middle: str):
    first = work(script=": first")
    second = work(script=middle).after(first).set_display_name("\x1b]0;mid\x07dle")
    work(script=": last").after(second)


@dsl.pipeline
def looping(scripts: List[str]):  # noqa: UP006
    with dsl.ParallelFor(scripts) as script:
        work(script=script)


@pytest.fixture(scope="module", autouse=True)
def packages(server):
    for pipeline in (making, stages, looping):
        compile_kfp2(pipeline, server.folder / f"{pipeline.name}.yaml")


@pytest.fixture(scope="module")
def made(server):
    """The output of a run named `made`, which has succeeded."""
    outside = server.write("secret", "not an artifact")
    flags = ["--name=made", "-p", "size=21", "-p", f"outside={outside}"]
    return server("pipeline", "run", "making.yaml", *flags)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def labels_in(logs):
    return sorted(line.split()[0] for line in logs.splitlines())


REFUSALS = {
    "pipeline": (2, "needs a verb"),
    "pipeline rnu": (2, "did you mean run?"),
    "pipeline logs": (2, "write `wherry logs`"),
    "apply -f making.yaml": (1, "run it with `wherry pipeline run`"),
    "pipeline run making.yaml size=1": (2, "write -p before"),
    "pipeline run": (2, "takes one compiled file"),
    "pipeline run making.py": (1, "kfp dsl compile --py making.py"),
    "pipeline run absent.yaml": (1, "cannot read absent.yaml"),
    "pipeline run making.yaml": (1, "needs the parameter size"),
    "pipeline run making.yaml -p size": (2, "write -p NAME=VALUE"),
    "pipeline run making.yaml -p sise=1": (1, "did you mean size"),
    "pipeline run making.yaml -p size=@big": (1, "size"),
    "pipeline run making.yaml -p size=1 --name Bad_Name": (2, "--name:"),
    "pipeline schedule making.yaml -p size=1": (2, "one of --cron and --every"),
    "pipeline schedule making.yaml -p size=1 --every 10ms": (2, "whole seconds"),
    "pipeline schedule making.yaml -p size=1 --every 1h --end soon": (2, "--end:"),
}


def test_what_can_be_refused_or_shown_here_starts_no_server(wherry, server):
    for line, (status, message) in REFUSALS.items():
        assert message in wherry(*line.split(), status=status, cwd=server.folder).stderr, line
    text = (server.folder / "making.yaml").read_text()
    flags = ["-psize=3", "-poutside=@a=b", "--no-cache", "--dry-run"]
    run = yaml.safe_load(wherry("-n", "team", "pipeline", "run", "-", *flags, stdin=text).stdout)
    assert run["metadata"] == {"namespace": "team", "generateName": "making-"}
    assert run["spec"]["parameters"] == {"size": 3, "outside": "@a=b"}
    assert run["spec"]["cache"] is False
    assert "--parameter" in wherry("help", "pipeline", "run").stdout
    assert not (wherry.home / "server.log").exists()


def test_an_attached_run_ends_with_its_outputs(made):
    *logs, output = made.stdout.splitlines()
    assert (sorted(logs), output) == (["[make] making", "[work] true"], "Output: 42")
    assert re.search(r"wherry: make succeeded in \d", made.stderr)
    assert "wherry: made succeeded" in made.stderr


def test_a_run_answers_to_its_name_and_its_id(server, made):
    uid = server.get("made")["metadata"]["uid"]
    assert re.search(r"made +Succeeded", server("get", "runs").stdout)
    assert server("wait", uid).stdout == "run.wherry.dev/made succeeded\n"
    assert server.why("run/made")["summary"] == "made succeeded."
    assert server.logs("made", "--step", "make") == "making\n"
    assert "did you mean make?" in server("logs", "made", "--step", "mak", status=1).stderr
    assert "did you mean made?" in server("why", "mad", status=1).stderr
    taken = server("pipeline", "run", "making.yaml", "-psize=1", "--name=made", status=1)
    assert "`wherry delete run/made`" in taken.stderr


def test_a_job_keeps_a_name_that_a_run_has_too(server):
    finish_run(server, "looping.yaml", name="twin", parameters={"scripts": []})
    server("run", "--name=twin", "--", "echo", "the job")
    shown = server("logs", "twin")
    assert shown.stdout == "the job\n"
    assert "write run/twin" in shown.stderr
    assert server("delete", "run/twin").stdout == "run.wherry.dev/twin deleted\n"
    assert server("logs", "twin").stderr == ""


def test_describe_says_where_each_artifact_is_and_who_made_it(server, made):
    again = finish_run(server, "making.yaml", parameters={"size": 21})
    text = server("describe", again.name).stdout
    uri = Run(server, "made").artifact("make", "model")["uri"]
    assert "Parameters:\n  size: 21\n" in text
    assert re.search(r"\n  make +Succeeded +cached\n", text)
    assert f"  make/model: {uri}\n    Type: system.Model\n    Made by run: made (cached)\n" in text
    assert '    Metadata: {"rows":12}\n' in text
    assert server("cp", f"{again.name}:make/model", "-").stdout == "weights\n"


def test_cp_takes_a_run_a_step_or_an_artifact(server, made, tmp_path):
    whole = server("cp", "made:", tmp_path / "all")
    assert "left out importer/artifact" in whole.stderr
    step = ["make/data/deep/part", "make/data/link", "make/model"]
    assert files_in(tmp_path / "all") == step
    assert (tmp_path / "all/make/data/link").is_symlink()
    server("cp", "made:make", f"{tmp_path}/step/")
    assert files_in(tmp_path / "step") == step
    server("cp", "made:make/model", tmp_path)
    assert (tmp_path / "model").read_text() == "weights\n"
    assert server("cp", "made:make/data/deep/part", "-").stdout == "rows\n"

    for path, message in {
        "maker": "it has importer, make",
        "make/modle": "model",
        "make/metrics": "wrote no file",
        "make/data/link": "a link",
        "importer/artifact": "not among the files that Wherry keeps",
    }.items():
        assert message in server("cp", f"made:{path}", "-", status=1).stderr, path
    assert "only its steps write" in server("cp", "secret", "made:", status=2).stderr


def test_the_files_route_serves_only_a_runs_own_artifacts(server, made):
    run = Run(server, "made")
    task, uri = run.tasks()["make"]["id"], run.artifact("make", "data")["uri"]
    with requests.Session() as http:
        http.trust_env = False
        http.headers["Authorization"] = f"Bearer {run.server['token']}"
        for method, query, status in [
            ("GET", {"task": task, "uri": uri}, 200),
            ("GET", {"task": task, "uri": uri, "path": "../.."}, 400),
            ("GET", {"task": task, "uri": str(server.folder / "secret")}, 404),
            ("GET", {"uri": uri}, 404),
            ("DELETE", {"task": task, "uri": uri}, 405),
        ]:
            url = f"{run.server['url']}/wherry/v1/{run.path}/files?{urlencode(query)}"
            assert http.request(method, url, timeout=30).status_code == status, query


def test_a_failed_run_says_why_and_is_retried_from_there(server):
    flags = ["--name=frail", "--no-cache", "-pmiddle=[ -e mended ] || exit 7"]
    failed = server("pipeline", "run", "stages.yaml", *flags, status=1)
    assert re.search(r"frail failed: .*work-2", failed.stderr)
    assert "pipeline retry" in server("resume", "frail", status=1).stderr
    server.write("mended", "")
    retried = server("pipeline", "retry", "frail")
    assert labels_in(retried.stdout) == ["[work-2]", "[work-3]"]
    assert "only a failed" in server("pipeline", "retry", "frail", status=1).stderr


def test_a_run_outlasts_its_server_and_ctrl_c(wherry, server):
    middle = f"-pmiddle={gate('go')}"
    following = wherry.start("pipeline", "run", server.folder / "stages.yaml", "--name=a", middle)
    following.expect("[work-2]")
    wherry.kill_server()
    following.expect("work-2 started")
    following.signal(signal.SIGINT)
    assert following.wait() == 130
    assert "`wherry resume run/a` carries on" in following.stderr
    assert following.stdout.count("[work] : first") == following.stderr.count("work succeeded") == 1

    resumed = wherry.start("resume", "a")
    resumed.expect("work-2 started")
    wherry.kill_server()
    wherry.write("go", "")
    assert resumed.wait() == 0
    assert labels_in(resumed.stdout) == ["[work-2]", "[work-3]"]
    assert "work-3 succeeded" in resumed.stderr


def test_stop_leaves_a_run_going_and_stop_all_suspends_it(wherry, server):
    middle = f"-pmiddle={gate('never')}"
    following = wherry.start("pipeline", "run", server.folder / "stages.yaml", "--name=a", middle)
    following.expect("[work-2]")
    following.expect("work-2 started")
    assert "Unfinished runs:  1 Running" in wherry("status").stdout
    wherry("stop")
    assert following.wait() == 1
    assert wherry.processes("a")
    wherry("stop", "--all")
    assert not wherry.processes("a")


def test_terminate_returns_once_the_run_has_ended(server):
    server("pipeline", "run", "stages.yaml", "--name=endless", "-d", f"-pmiddle={gate('never')}")
    assert server("suspend", "endless").stdout == "run.wherry.dev/endless suspended\n"
    assert server("pipeline", "terminate", "endless").stdout.endswith(" terminated\n")
    assert "terminated" in server("wait", "endless", status=1).stderr


def test_an_uploaded_pipeline_runs_in_its_latest_version(server):
    upload = ["pipeline", "upload", "--name", "My pipeline"]
    assert server(*upload, "stages.yaml").stdout == "My pipeline uploaded\n"
    assert server(*upload, "looping.yaml").stdout == "My pipeline has a new version\n"
    assert re.search(r"\nMy pipeline +2 ", server("pipeline", "list").stdout)
    assert "did you mean My pipeline?" in server("pipeline", "run", "My pipelin", status=1).stderr

    for _ in range(2):
        finish_run(server, "My pipeline", "--experiment=First try", parameters={"scripts": []})
    (experiment,) = server.get("experiments")["items"]
    runs = server.get("runs", "-l", f"wherry.dev/experiment={experiment['metadata']['uid']}")
    assert [run["status"]["pipelineName"] for run in runs["items"]] == ["looping"] * 2
    assert "First try" in server("get", "experiments").stdout


def test_a_long_loop_is_told_in_tenths(server):
    scripts = f"-pscripts={json.dumps(['true'] * 110)}"
    told = server("pipeline", "run", "looping.yaml", scripts).stderr
    assert told.count("wherry: work[") == 100
    assert "has 110 of 110 done" in told


def test_a_terminal_shows_the_tree_in_place(server):
    def show(*args):
        return contextlib.closing(Terminal(server, ["pipeline", "run", *args], {}))

    def until_shown(terminal, pattern):
        deadline = time.monotonic() + 60
        while not re.search(pattern, "\n".join(terminal.screen())):
            assert terminal.read() and time.monotonic() < deadline, terminal.screen()

    with show("stages.yaml", "--name=live", f"-pmiddle={gate('never')}") as terminal:
        until_shown(
            terminal,
            r"live: Running, 1 of 3 steps.*\n  work +Succeeded.*\n"
            r"  work-2 \( \]0;mid dle\) +Running.*\n  work-3 +Pending$",
        )
        os.write(terminal.keyboard, CONTROL_C)
        assert terminal.wait() == 130
        assert sum("work-3" in line for line in terminal.screen()) == 1
        assert b"\x07" not in terminal.received

    scripts = f"-pscripts={json.dumps(['false'] + ['true'] * 7)}"
    with show("looping.yaml", scripts) as terminal:
        assert terminal.wait() == 1
        until_shown(terminal, r"Failed .* 7 of 8 done, 1 failed\n    work\[0\] +Failed")


def test_a_job_keeps_a_name_that_later_became_a_kind(wherry):
    for name in ("run", "other"):
        wherry("run", "--name", name, "--", "true")
    assert wherry.get("run")["metadata"]["name"] == "run"
    assert wherry.get("runs.wherry.dev")["items"] == []
    wherry("delete", "run", "other")
    assert wherry.get("jobs")["items"] == []
