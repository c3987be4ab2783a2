"""What a person at a terminal sees, and what their keys do."""

import json
import os
import re

import pytest

from harness import elastic_job, gate, role
from pseudo_terminal import CONTROL_C, Terminal


@pytest.fixture
def terminal(wherry):
    opened = []

    def run(*args, env=None):
        opened.append(Terminal(wherry, args, env or {}))
        return opened[-1]

    yield run
    for each in opened:
        each.close()
        each.process.kill()
        each.process.wait()


def test_each_replica_has_a_colour_unless_that_is_refused(terminal):
    coloured = terminal("run", "--name", "a", "--workers", "2", "echo", "hello")
    assert coloured.wait() == 0
    colours = re.findall(rb"\x1b\[(\d+)m\[(?:master|worker)-0\]", coloured.received)
    assert len(set(colours)) == 2

    plain = terminal("logs", "a", env={"NO_COLOR": "1"})
    assert plain.wait() == 0
    assert b"\x1b" not in plain.received
    assert sorted(plain.screen()) == ["[master-0] hello", "[worker-0] hello"]


def test_progress_bars_are_redrawn_in_place(wherry, terminal):
    script = r"""
        printf '\rloading 10%%'
        until test -e half; do sleep 0.02; done; printf '\rloading 50%%'
        until test -e all; do sleep 0.02; done; printf '\rdone\033[K\n'
    """
    shown = terminal("run", "--workers", "2", "sh", "-c", script)
    shown.expect("[master-0] loading 10%", "[worker-0] loading 10%")
    wherry.write("half", "")
    shown.expect("[master-0] loading 50%", "[worker-0] loading 50%")
    assert not any("10%" in line for line in shown.screen())
    wherry.write("all", "")
    assert shown.wait() == 0
    assert shown.screen()[0].startswith("wherry: job ")
    assert sorted(shown.screen()[1:]) == ["[master-0] done", "[worker-0] done"]


def test_control_c_suspends_after_a_checkpoint_and_resume_carries_on(wherry, terminal):
    script = """
        cat $WHERRY_OUTPUT/step 2>/dev/null && exit
        trap 'echo step 41 > $WHERRY_OUTPUT/step; echo; echo saved; exit 143' TERM
        echo training; sleep 600 & wait
    """
    first = terminal("run", "--name", "a", "sh", "-c", script)
    first.expect("training")
    os.write(first.keyboard, CONTROL_C)
    assert first.wait() == 130
    assert first.screen()[-2:] == ["saved", "wherry: a is suspended; `wherry resume a` carries on"]
    assert not wherry.processes("a")

    second = terminal("resume", "a")
    assert second.wait() == 0
    assert second.screen()[-1] == "step 41"


def test_closing_the_terminal_that_started_the_server_changes_nothing(wherry, terminal):
    script = "echo before; until test -e go; do sleep 0.02; done; echo after"
    closed = terminal("run", "--name", "a", "sh", "-c", script)
    closed.expect("before")
    server = wherry.status()["pid"]
    closed.close()
    closed.process.wait(60)
    wherry.write("go", "")
    assert wherry("logs", "-f", "a").stdout == "before\nafter\n"
    assert wherry.status()["pid"] == server


def test_elastic_progress_is_one_line_below_the_others(wherry, terminal):
    script = f"""
        echo progress: epoch=1/2 records=10/100 rate=50 workers=1 version=1 left=9s; echo hello
        {gate("end")}
        echo progress: epoch=2/2 records=100/100 rate=70 loss=0.5 workers=1 version=9
    """
    manifest = elastic_job(
        "a", wherry.folder, Master=role(script), PS=role("true"), Worker=role("true")
    )
    wherry.write("job.json", json.dumps(manifest))
    shown = terminal("run", "-f", "job.json")
    first = "epoch 1/2, 10%, 50 records/s, 1 worker, 9s left"
    shown.expect("[master-0] hello", first)
    assert shown.screen()[-1] == first
    wherry.write("end", "")
    assert shown.wait() == 0
    assert [line for line in shown.screen() if "epoch" in line] == [
        "epoch 2/2, 100%, 70 records/s, loss 0.5, 1 worker"
    ]
