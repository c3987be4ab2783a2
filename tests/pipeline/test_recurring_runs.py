"""Schedules. A start in the past makes runs due at once, so that few tests wait for the clock."""

import signal
from datetime import UTC, datetime

import pytest
from kfp import dsl
from pipeline_harness import compile_kfp2, shell

from harness import gate, until

THREE_DAYS = ["--cron=@daily", "--start=2020-01-01T00:00:00Z", "--end=2020-01-03T00:00:00Z"]

note = shell("note", f'echo "$text" >> "$file"; {gate("$flag")}', text=str, file=str, flag=str)


@dsl.pipeline
def noting(file: str, text: str = "[[Index]]", flag: str = "/"):
    note(text=text, file=file, flag=flag)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return compile_kfp2(noting, tmp_path_factory.mktemp("package") / "noting.yaml")


def schedule(wherry, package, name, *flags, status=0):
    """Its steps write to a file of that name, in the folder from which it was scheduled."""
    words = ["pipeline", "schedule", package, f"--name={name}", f"-pfile={name}", "--no-cache"]
    return wherry(*words, *flags, status=status)


def status_in(wherry, name, state):
    def reached():
        status = wherry.get("recurringruns", name).get("status", {})
        return status.get("state") == state and status

    return until(reached)


def runs_of(wherry, name):
    uid = wherry.get("recurringruns", name)["metadata"]["uid"]
    return wherry.get("runs", "-l", f"wherry.dev/recurring-run={uid}")["items"]


def test_missed_times_run_in_turn_and_outlast_their_schedule(server, package):
    flags = ["-ptext=[[Index]]:[[ScheduledTime.Jan-02]]", "-pflag=go", *THREE_DAYS]
    made = schedule(server, package, "daily", *flags)
    assert made.stdout == "daily\n"
    assert "2020-01-01T00:00:00Z, 2020-01-02T00:00:00Z, 2020-01-03T00:00:00Z\n" in made.stderr
    waiting = status_in(server, "daily", "Waiting")
    assert (waiting["runs"], waiting["nextTime"]) == (1, "2020-01-02T00:00:00Z")
    assert waiting["lastRun"] in server("get", "recurringruns", "-o", "wide").stdout

    (server.folder / "go").touch()
    server("wait", status_in(server, "daily", "Ended")["lastRun"])
    assert (server.folder / "daily").read_text().split() == ["1:Jan-01", "2:Jan-02", "3:Jan-03"]

    first, *others = [run["metadata"]["name"] for run in runs_of(server, "daily")]
    server("delete", first)
    server("delete", "daily")
    assert server("wait", *others).stdout.count("succeeded") == 2
    server("delete", *others)


def test_a_run_deleted_before_it_was_counted_is_not_made_again(server, package):
    schedule(server, package, "gap", "-ptext=[[Index]]", "-pflag=gap-go", *THREE_DAYS)
    first = server.get("runs", status_in(server, "gap", "Waiting")["lastRun"])
    # What a server leaves that dies between creating the second run and counting it.
    name = first["metadata"]["name"].replace("20200101", "20200102")
    kept = {key: first["metadata"][key] for key in ("labels", "finalizers")}
    spec = first["spec"] | {"scheduledAt": "2020-01-02T00:00:00Z", "suspend": True}
    server.apply(first | {"metadata": kept | {"name": name}, "spec": spec})
    deletion = server.start("delete", name)
    until(lambda: "deletionTimestamp" in server.get("runs", name)["metadata"])

    (server.folder / "gap-go").touch()
    assert deletion.wait() == 0
    server("wait", status_in(server, "gap", "Ended")["lastRun"])
    assert (server.folder / "gap").read_text().split() == ["1", "3"]


def test_no_runs_for_the_time_that_it_was_suspended(server, package):
    """pipelines#8344: enabling a schedule again ran every tick that it had been disabled for."""
    schedule(server, package, "ticking", "--every=1s", "--max-concurrency=10")
    server("suspend", "ticking")
    status_in(server, "ticking", "Suspended")
    suspended = datetime.now(UTC)
    until(lambda: (datetime.now(UTC) - suspended).total_seconds() > 1)
    resumed = datetime.now(UTC)
    server("resume", "ticking")

    def later_times():
        times = [
            datetime.fromisoformat(r["spec"]["scheduledAt"]) for r in runs_of(server, "ticking")
        ]
        return [time for time in times if time > suspended]

    assert min(until(later_times)) > resumed
    server("delete", "ticking")


def test_five_fields_are_refused(server, package):
    """kubeflow#5306, pipelines#5014: `10 10 * * *` was read from the seconds on, and ran hourly."""
    refusal = schedule(server, package, "five", "--cron=10 10 * * *", status=2)
    assert "--cron: has five fields" in refusal.stderr
    assert '"0 10 10 * * *"' in refusal.stderr
    shown = schedule(server, package, "five", "--cron=0 10 10 * * *", "--dry-run")
    assert shown.stderr.count("T10:10:00Z") == 3

    manifest = {"apiVersion": "wherry.dev/v1", "kind": "RecurringRun", "metadata": {"name": "five"}}
    for spec, fault in [
        ({"cron": "10 10 * * *"}, "0 10 10 * * *"),
        ({}, "neither cron nor intervalSeconds"),
        ({"cron": "@daily", "intervalSeconds": 5}, "both cron and intervalSeconds"),
    ]:
        assert fault in server.apply(manifest | {"spec": spec | {"package": "x"}}, status=1).stderr


def test_a_killed_server_starts_no_time_twice(wherry, package):
    def serve_until(point):
        return wherry.start("serve", env={"WHERRY_CRASH": f"{point}:1"})

    first = serve_until("recurring-created")
    first.expect("serving")
    # The reply may be lost with the server.
    schedule(wherry, package, "thrice", "-ptext=[[ScheduledTime.2]]", *THREE_DAYS, status=None)
    assert first.wait() == -signal.SIGKILL
    for point in ("recurring-counted", "recurring-created", "recurring-counted"):
        assert serve_until(point).wait() == -signal.SIGKILL

    status = status_in(wherry, "thrice", "Ended")
    wherry("wait", status["lastRun"])
    assert (wherry.folder / "thrice").read_text().split() == ["1", "2", "3"]
    assert status["runs"] == len(runs_of(wherry, "thrice")) == 3


def test_an_edit_that_its_runs_could_not_use_is_refused(server, package):
    schedule(server, package, "edited", "--cron=@daily", "--start=2999-01-01T00:00:00Z")
    edited = server.get("recurringruns", "edited")
    edited["metadata"] = {"name": "edited"}
    edited["spec"]["parameters"]["txet"] = "a"
    assert "did you mean text?" in server.apply(edited, status=1).stderr
