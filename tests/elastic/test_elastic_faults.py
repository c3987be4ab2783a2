"""The faults that users of other elastic trainers reported. Each test names its report."""

import json
import os
import re
import signal
import socket
import struct
import textwrap

import numpy as np
import psutil
import pytest
from counted import assert_counted_once, counting, counts_in
from crew import version_of

pytestmark = pytest.mark.slow

# Hooks, which the model runs in each step.
ONCE = """
try:
    (here / "once").touch(exist_ok=False)
except FileExistsError:
    pass
else:
    {}
"""
STOP = "os.kill(os.getpid(), 19)"
GATE = """
(here / f"{os.getpid()}.ready").touch()
while (here / "steps").stat().st_size >= (here / "limit").stat().st_size:
    time.sleep(0.005)
with (here / "steps").open("a") as steps:
    steps.write(os.environ["WHERRY_INDEX"])
"""


@pytest.fixture
def hooked(make_crew, tmp_path):
    def make(hook, workers=2, shards=1, **settings):
        (tmp_path / "hook.py").write_text(textwrap.dedent(hook))
        (tmp_path / "steps").touch()
        (tmp_path / "limit").touch()
        arguments = counting(tmp_path, params=f"hook='{tmp_path}/hook.py'", **settings)
        return make_crew(**arguments, workers=workers, shards=shards)

    return make


def let_through(crew, count):
    """With GATE: lets that many more steps begin, and returns whose they were."""
    steps = crew.folder / "steps"
    before = steps.stat().st_size
    os.truncate(crew.folder / "limit", before + count)
    crew.until(lambda: steps.stat().st_size >= before + count)
    return set(steps.read_text()[before:])


def open_gate(crew):
    os.truncate(crew.folder / "limit", 10**6)


def until_all_step(crew):
    """With GATE: waits until just the crew's present workers take steps."""
    workers = {name[-1]: each.pid for name, each in crew.processes.items() if "worker" in name}
    crew.until(lambda: all((crew.folder / f"{pid}.ready").exists() for pid in workers.values()))
    crew.until(lambda: let_through(crew, 10) == set(workers))


def stopped_worker(crew):
    for name, process in crew.processes.items():
        if process.poll() is None and psutil.Process(process.pid).status() == "stopped":
            return name


@pytest.mark.thorough
def test_a_worker_that_exits_in_its_first_task(hooked):
    """ElasticDL 897. The lease is long, so only the exit can have freed the task."""
    crew = hooked(ONCE.format("os._exit(1)"), leaseSeconds=1000)
    assert "the rest of its task goes to another worker" in crew.run()
    assert [status for _, status in crew.exits] == [1]
    assert_counted_once(crew)


def test_a_worker_that_is_stopped_for_good(hooked):
    """ElasticDL 897."""
    crew = hooked(ONCE.format(STOP), leaseSeconds=1)
    assert f"{crew.run() and stopped_worker(crew)} has stalled" in crew.log()
    assert_counted_once(crew)


@pytest.mark.thorough
def test_a_late_report_of_the_last_task(hooked):
    """ElasticDL 2262. The stopped worker wakes when its task has gone on without it."""
    hook = f"""
    if not (here / "once").exists():
        (here / "once").write_text(os.environ["WHERRY_INDEX"])
        {STOP}
    elif (here / "once").read_text() != os.environ["WHERRY_INDEX"]:
    """ + textwrap.indent(GATE, " " * 8)
    crew = hooked(hook, records=20, epochs=1, leaseSeconds=1).start()
    late = crew.until(lambda: stopped_worker(crew))
    let_through(crew, 3)
    switches = psutil.Process(crew.processes["master"].pid).io_counters().read_count
    crew.signal(late, signal.SIGCONT)
    crew.until(
        lambda: psutil.Process(crew.processes["master"].pid).io_counters().read_count > switches
    )
    open_gate(crew)
    crew.finish()
    assert crew.processes[late].wait() == 0
    assert_counted_once(crew)


def test_a_task_that_fails_on_three_workers(hooked):
    """ElasticDL 726."""
    crew = hooked(
        """
        import threading
        threading.Thread(target=time.sleep, args=(1000,), daemon=False).start()
        if 7 in ids:
            raise ValueError("seven is unlucky")
        """
    )
    log = crew.run(status=1)
    assert re.search(r"error: the task of records 0 to 19 of .*ids.csv failed on 3 workers", log)
    assert "Traceback" in log and "seven is unlucky" in log
    assert len(crew.exits) >= 2 and {status for _, status in crew.exits} == {1}


@pytest.mark.thorough
def test_workers_killed_in_the_last_task_and_in_the_export(make_crew, tmp_path):
    """ElasticDL 1612."""
    crew = make_crew(**counting(tmp_path, 40, epochs=1), workers=1)
    crew.crashes["worker-0"] = "worker-before-commit:8"
    crew.start()
    crew.crashes["worker-0"] = "worker-mid-export:1"
    crew.finish()
    assert crew.exits == [("worker-0", -9)] * 2
    assert crew.processes["worker-0"].wait() == 0
    assert [path.name for path in tmp_path.glob("*model*")] == ["model"]
    assert json.loads((tmp_path / "model/wherry-export.json").read_text())["version"] == 8
    assert (tmp_path / "model/saved_model.pb").exists()
    assert_counted_once(crew)


@pytest.mark.thorough
def test_one_of_two_shards_is_paused(hooked):
    """ElasticDL 1500. No worker gets a second minibatch past the paused shard."""
    crew = hooked(GATE, shards=2, leaseSeconds=1).start()
    let_through(crew, 10)
    crew.signal("ps-1", signal.SIGSTOP)
    before = (crew.folder / "steps").stat().st_size
    open_gate(crew)
    crew.expect("ps-1 has not answered")
    assert (crew.folder / "steps").stat().st_size <= before + 2
    crew.signal("ps-1", signal.SIGCONT)
    crew.finish()
    assert crew.exits == []
    assert_counted_once(crew)


@pytest.mark.thorough
def test_a_shard_that_dies_while_saving_costs_one_recovery(make_crew, tmp_path):
    """DLRover 1749 and 1466."""
    crew = make_crew(**counting(tmp_path), shards=2)
    crew.crashes["ps-0"] = "ps-mid-checkpoint:2"
    log = crew.run()
    assert re.findall(r"generation (\d+) starts from (.*)", log) == [
        ("2", str(crew.checkpoints()[0]))
    ]
    assert_counted_once(crew)


@pytest.mark.thorough
def test_survivors_of_each_other_member(hooked):
    """PyTorch 67742 and 147064."""
    crew = hooked(GATE, epochs=6).start()
    for name, number in ("worker-0", 2), ("worker-1", 2), ("master", 9):
        until_all_step(crew)
        others = {each: p.pid for each, p in crew.processes.items() if each != name}
        crew.signal(name, number)
        crew.until(lambda name=name, number=number: (name, -number) in crew.exits)
        let_through(crew, 6)
        assert others.items() <= {each: p.pid for each, p in crew.processes.items()}.items()
    open_gate(crew)
    assert "generation 2 starts from" in crew.finish()
    assert_counted_once(crew)


@pytest.mark.thorough
def test_scaling_down_and_up_while_synchronous(hooked):
    """torchelastic 25."""
    crew = hooked(GATE, group=2, records=400, epochs=4).start()
    until_all_step(crew)
    crew.remove("worker-1")
    until_all_step(crew)
    crew.launch("worker-1")
    crew.launch("worker-2")
    until_all_step(crew)
    open_gate(crew)
    crew.finish()
    assert_counted_once(crew)


def test_nothing_is_left_at_the_end(make_crew, tmp_path):
    """TensorFlow 4713. Shared memory has no name, so it goes with the last process."""
    crew = make_crew(**counting(tmp_path), shards=2).start()
    crew.expect("over shared memory", "worker-0")
    shared = [m.path for m in psutil.Process(crew.processes["ps-0"].pid).memory_maps()]
    assert any("memfd:wherry" in path for path in shared)
    assert not any(path.startswith(("/dev/shm", "/SYSV")) for path in shared)
    crew.finish()
    assert [process.wait() for process in crew.processes.values()] == [0] * 5


@pytest.mark.parametrize("victims", [["ps-1"], ["master", "ps-0", "ps-1"]])
def test_sigterm_loses_nothing(hooked, victims):
    crew = hooked(GATE, workers=1, shards=2, checkpointSteps=0).start()
    let_through(crew, 10)
    crew.expect("records=50/")
    for name in victims:
        crew.signal(name, signal.SIGTERM)
    crew.until(lambda: len(crew.exits) == len(victims))
    assert sorted(crew.exits) == [(name, 143) for name in victims]
    assert counts_in(crew.checkpoints()[-1])[1].sum() == 50
    open_gate(crew)
    crew.finish()
    assert_counted_once(crew)


def test_a_loss_of_nan_keeps_the_last_good_checkpoint(hooked):
    crew = hooked('extra = "nan" if any(here.glob("checkpoints/version-*")) else 0', epochs=100)
    log = crew.run(status=1)
    good = re.search(r"the loss became NaN .* checkpoint is (\S+);", log)
    assert good is None or good[1] in map(str, crew.checkpoints())
    assert "the loss became NaN" in log
    assert np.isfinite(counts_in(crew.checkpoints()[-1])[1]).all()
    assert not (crew.folder / "model").exists()


@pytest.mark.thorough
def test_a_stuck_worker_shows_where_and_is_replaced(hooked):
    crew = hooked(ONCE.format("time.sleep(1000)"), workers=1, stallSeconds=10)
    crew.run()
    assert "in run_hook" in crew.log("worker-0")
    assert_counted_once(crew)


def call(address, message):
    """What the other end says before it hangs up."""
    text = json.dumps(message).encode()
    with socket.create_connection(address, 30) as connection:
        connection.sendall(struct.pack("<IQ", len(text), 0) + text)
        return connection.makefile("rb").read()


def test_a_connection_needs_the_jobs_token(hooked):
    crew = hooked(GATE, workers=1).start()
    let_through(crew, 1)
    sockets = psutil.Process(crew.processes["ps-0"].pid).net_connections()
    shard = next(each.laddr for each in sockets if each.status == "LISTEN")
    assert shard.ip == "127.0.0.1"
    greeting = {"protocol": 1, "role": "worker", "session": 5, "generation": 1}
    for address in crew.address, shard:
        assert b"not this job's token" in call(address, {**greeting, "token": "guess"})
    older = {**greeting, "token": crew.variables["WHERRY_TOKEN"], "generation": 0}
    assert call(shard, older) == b""
    open_gate(crew)
    assert crew.variables["WHERRY_TOKEN"] not in crew.finish() + crew.logs()
    assert_counted_once(crew)


@pytest.mark.thorough
def test_checkpoints_are_pruned_and_never_replaced(make_crew, tmp_path):
    settings = counting(tmp_path, keepCheckpoints=2)
    first = make_crew(**settings)
    first.run()
    kept = first.checkpoints()
    assert len(kept) == 2 and version_of(kept[-1]) == 96
    assert "has another job's checkpoints" in make_crew(**settings, workers=0).run(status=1)
    more = make_crew(**settings, shards=3, initialCheckpoint=settings["checkpointDir"])
    more.run()
    assert more.checkpoints()[:2] == kept and more.version() == 192
    assert set(counts_in(more.checkpoints()[-1])[1]) == {4}

    file = kept[0] / "shard-0.safetensors"
    file.write_bytes(file.read_bytes()[:-1] + b"!")
    elsewhere = counting(tmp_path / "other", initialCheckpoint=str(kept[0]))
    assert f"{file} is damaged" in make_crew(**elsewhere, workers=1).run(status=1)
    unlike = counting(tmp_path / "unlike", 100, initialCheckpoint=str(kept[1]))
    assert "has the shape [240], and the model's has [100]" in make_crew(**unlike).run(status=1)
