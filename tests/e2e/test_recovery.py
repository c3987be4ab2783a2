"""What survives the loss of the server, a worker or a shim, and that no process is left behind."""

import contextlib
import json
import os
import signal
import sqlite3

import pytest

from harness import gate, is_alive, job, role, until

ESCAPERS = """
    setsid sh -c 'sleep 9999 & exit' ; (trap '' TERM; exec sleep 9999) &
    echo ready"""


def test_killing_the_server_costs_no_line(wherry):
    count = f"""
        i=0; while [ ! -e enough ]; do echo $i; i=$((i+1)); sleep 0.005; done
        echo "end $i"; {gate("exit")}; exit 9"""
    attached = wherry.start("run", "--name", "a", "--", "sh", "-c", count)
    for _ in range(3):
        shown = len(attached.stdout)
        until(lambda shown=shown: len(attached.stdout) > shown)
        wherry.kill_server()
    (wherry.folder / "enough").touch()
    (wherry.folder / "exit").touch()
    assert attached.wait() == 9
    *numbers, end = attached.stdout.splitlines()
    assert numbers == [str(number) for number in range(int(end.split()[1]))]
    assert wherry.logs("a") == attached.stdout


@pytest.mark.parametrize(("code", "state"), [(0, "Succeeded"), (4, "Failed")])
def test_a_job_that_ends_without_a_server_has_its_true_result(wherry, code, state):
    wherry("run", "-d", "--name", "a", "--", "sh", "-c", f"{gate('go')}; echo last; exit {code}")
    until(lambda: wherry.processes("a"))
    wherry.kill_server()
    (wherry.folder / "go").touch()
    until(lambda: not wherry.processes("a"))
    assert wherry.finish("a")["status"]["progress"]["state"] == state
    assert wherry.logs("a") == "last\n"
    assert wherry.why("a").get("exitCode", 0) == code


def test_a_job_whose_acknowledgement_is_lost_keeps_its_variables(wherry):
    # The first thing that it creates is the Secret.
    variables = {"WHERRY_CRASH": "create-committed:2", "WORD": "kept"}
    result = wherry("run", "--", "sh", "-c", "echo $WORD", env=variables)
    assert "crash point create-committed" in (wherry.home / "server.log").read_text()
    assert result.stdout == "kept\n"
    (stored,) = wherry.get("jobs")["items"]
    (secret,) = wherry.get("secrets")["items"]
    assert secret["metadata"]["ownerReferences"][0]["uid"] == stored["metadata"]["uid"]


def test_an_attempt_is_recorded_though_the_store_refused_until_its_pod_forgot_it(wherry):
    wherry.status()
    wherry("stop")
    with contextlib.closing(sqlite3.connect(wherry.home / "wherry.db")) as store:
        store.execute("""
            CREATE TRIGGER refuse BEFORE INSERT ON attempts
            WHEN NEW.id LIKE '%.0' AND NOT EXISTS (SELECT 1 FROM attempts WHERE id LIKE '%.2')
            BEGIN SELECT RAISE(FAIL, 'not yet'); END""")
    script = "echo >> starts; [ $(wc -l < starts) = 3 ]"
    worker = role(script, restart="OnFailure", workingDir=str(wherry.folder))
    wherry.kubeconfig()
    wherry.apply(job("a", Worker=worker))
    route = "/wherry/v1/namespaces/default/tfjobs/a/attempts"

    def exit_codes():
        # A request that shares a commit with the refused write is refused too.
        answer = wherry.kubectl("get", "--raw", route, status=None).stdout
        records = json.loads(answer)["items"] if answer else []
        return {each["number"]: each.get("exitCode") for each in records}

    until(lambda: exit_codes() == {0: 1, 1: 1, 2: 0})
    assert wherry.finish("a")["status"]["progress"]["state"] == "Succeeded"
    assert "not yet" in (wherry.home / "server.log").read_text()


def test_kills_at_any_moment_start_every_job_exactly_once(wherry):
    ledger = wherry.folder / "ledger"
    names = []
    for wave in range(8):
        batch = [f"j{wave}-{number}" for number in range(5)]
        pid = wherry.status()["pid"]
        everyone = {"successPolicy": "AllWorkers"}
        worker = f"echo $HOSTNAME >>{ledger}"
        wherry.apply(*(job(name, spec=everyone, Worker=role(worker, 2)) for name in batch))
        os.kill(pid, signal.SIGKILL)
        until(lambda pid=pid: not is_alive(pid))
        names += batch
    assert {wherry.finish(name)["status"]["progress"]["state"] for name in names} == {"Succeeded"}
    expected = [f"{name}-worker-{index}" for name in names for index in (0, 1)]
    assert sorted(ledger.read_text().split()) == sorted(expected)


@pytest.mark.parametrize("victim", ["worker", "shim"])
def test_a_lost_replica_restarts_its_group(wherry, victim):
    script = 'echo "attempt $WHERRY_ATTEMPT"; [ $WHERRY_ATTEMPT = 1 ] || exec sleep 9999'
    attached = wherry.start("run", "--name", "a", "--workers", "2", "--", "sh", "-c", script)
    until(lambda: attached.stdout.count("attempt 0") == 2)
    worker = wherry.processes("a-worker-0")[0]
    (worker if victim == "worker" else worker.parent()).kill()
    assert attached.wait() == 0
    assert attached.stdout.count("attempt 1") == 2
    assert "Restarting: worker-0 was" in attached.stderr
    assert wherry.processes("a") == []


def test_a_shim_that_is_lost_without_a_server_leaves_no_process(wherry):
    wherry.apply(job("a", Worker=role(f"{ESCAPERS}; exec sleep 9999")))
    until(lambda: "ready" in wherry.logs("a"))
    shim = min(wherry.processes("a"), key=lambda process: len(process.parents())).parent()
    wherry.kill_server()
    shim.kill()
    wherry.finish("a")
    assert wherry.why("a")["cause"] == "Lost"
    assert wherry.processes("a") == []


@pytest.mark.parametrize("cgroups", [True, False])
@pytest.mark.parametrize("ending", ["exit", "delete", "suspend"])
def test_daemonised_grandchildren_end_with_their_job(make_wherry, cgroups, ending):
    wherry = make_wherry({"cgroups": cgroups})
    go = wherry.folder / "go"
    pod = {"terminationGracePeriodSeconds": 1}
    wherry.apply(job("a", Worker=role(f"{ESCAPERS}; {gate(go)}", pod=pod)))
    until(lambda: "ready" in wherry.logs("a"))
    assert len(wherry.processes("a")) >= 3
    if ending == "exit":
        go.touch()
        wherry("wait", "a")
    else:
        wherry(ending, "a")
    assert wherry.processes("a") == []


def test_a_long_log_keeps_its_start_and_its_end(make_wherry):
    wherry = make_wherry({"limits": {"logBytes": "1Mi"}})
    wherry("run", "-d", "--name", "a", "--", "seq", "1000000")
    wherry("wait", "a")
    lines = wherry.logs("a").splitlines()
    assert (lines[0], lines[-1]) == ("1", "1000000")
    assert sum("its middle was dropped" in line for line in lines) == 1
    (log,) = (wherry.home / "logs").iterdir()
    assert log.stat().st_blocks * 512 < 2 << 20


def test_a_store_from_a_newer_release_is_refused_and_untouched(wherry):
    wherry.status()
    wherry("stop")
    store = wherry.home / "wherry.db"
    connection = sqlite3.connect(store)
    connection.execute("PRAGMA user_version = 999")
    connection.close()
    before = store.read_bytes()
    assert "has format 999" in wherry("get", "jobs", status=1).stderr
    assert store.read_bytes() == before
