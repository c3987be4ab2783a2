"""Starting, finding and stopping the server."""

import json
import re
import signal

import yaml

from harness import is_alive, job, role, until


def test_twenty_commands_at_once_share_one_server(wherry):
    commands = [wherry.start("status", "-o", "json") for _ in range(20)]
    assert [(each.wait(), each.stderr) for each in commands] == [(0, "")] * 20
    assert {json.loads(each.stdout)["pid"] for each in commands} == {wherry.status()["pid"]}


def test_status_shows_no_token_unless_asked_for_data(make_wherry):
    wherry = make_wherry({"capacity": {"cpu": 3, "memory": "2Gi"}})
    wherry.apply(job("a", policy={"suspend": True}, Worker=role("true")))
    wherry.until_state("a", "Suspended")
    shown = wherry("status").stdout
    status = wherry.status()
    assert f"pid {status['pid']}" in shown
    assert "3 CPUs, 2 GiB of memory" in shown
    assert re.search(r"Unfinished jobs: +1 Suspended", shown)
    assert status["token"] not in shown

    config = yaml.safe_load(wherry("kubeconfig", "-n", "lab").stdout)
    assert config["clusters"][0]["cluster"]["server"] == status["tlsUrl"]
    assert config["users"][0]["user"]["token"] == status["token"]
    assert config["contexts"][0]["context"]["namespace"] == "lab"


def test_stop_leaves_jobs_running_and_stop_all_suspends_them(wherry):
    assert "not running" in wherry("stop").stderr
    wherry.apply(job("a", Worker=role("exec sleep 600")))
    until(lambda: wherry.processes("a"))
    server = wherry.status()["pid"]
    wherry("stop")
    assert not is_alive(server)
    assert wherry.processes("a")

    assert "suspending 1 job" in wherry("stop", "--all").stderr
    assert not wherry.processes("a")
    assert wherry.state("a") == "Suspended"


def test_serve_runs_in_the_foreground_and_only_once(wherry):
    server = wherry.start("serve")
    until((wherry.home / "wherry.sock").exists)
    assert wherry.status()["pid"] == server.process.pid
    assert "already" in wherry("serve", status=1).stderr
    server.signal(signal.SIGTERM)
    assert server.wait() == 0


def test_a_server_that_cannot_start_says_why(wherry):
    (wherry.home / "config.yaml").write_text("cgroups: true\ncapacty: {}\n")
    message = wherry("get", "jobs", status=1).stderr
    assert "the server cannot start" in message
    assert "config.yaml:2" in message

    below_a_file = wherry.home / "config.yaml" / "home"
    message = wherry("status", env={"WHERRY_HOME": str(below_a_file)}, status=1).stderr
    assert "set WHERRY_HOME" in message


def test_a_home_may_be_longer_than_a_socket_address(wherry):
    env = {"WHERRY_HOME": str(wherry.root / ("long " * 30))}
    try:
        assert wherry("run", "echo", "far", env=env).stdout == "far\n"
    finally:
        wherry("stop", env=env)
