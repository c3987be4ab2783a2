"""What a job used, what ails one that runs, and the limits that keep one from harming the rest."""

import json
import re
import shlex
import signal
from pathlib import Path

import pytest

from harness import gate, job, role, until

MIB = 1 << 20
WAIT = gate("go")


def enforces(wherry, what):
    checks = json.loads(wherry("doctor", "-o", "json", status=None).stdout)["checks"]
    return next(check for check in checks if check["name"] == what)["state"] == "ok"


def attempts(wherry, name, plural="pytorchjobs"):
    route = f"/wherry/v1/namespaces/default/{plural}/{name}/attempts"
    return json.loads(wherry.kubectl("get", "--raw", route).stdout)


def until_cause(wherry, name, cause):
    return until(lambda: (why := wherry.why(name)).get("cause") == cause and why)


SPIKE = "held = b'x' * (150 << 20); del held"
HOG = "import time; held = b'x' * (150 << 20); time.sleep(600)"
# Four processes hold the same 100 MiB, and one has read a mapped file of that size.
SHARED = """
import mmap, os, time
with open("data", "wb") as file:
    file.truncate(100 << 20)
with open("data", "rb") as file:
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
mapped.find(b"x")
held = b"x" * (100 << 20)
for _ in range(3):
    if not os.fork():
        break
else:
    open("forked", "w").close()
while not os.path.exists("go"):
    time.sleep(0.02)
"""


@pytest.mark.parametrize("cgroups", [True, False])
def test_peaks_are_true_and_the_advice_can_be_pasted(make_wherry, cgroups):
    wherry = make_wherry({"cgroups": cgroups, "limits": {"sizingSeconds": 1}})
    run = ["run", "-d", "--memory", "1Gi", "--name"]
    wherry(*run, "spike", "--", "python", "-c", SPIKE)
    wherry(*run, "shared", "--", "python", "-c", SHARED)
    wherry(
        "run",
        "-d",
        "--memory",
        "64Mi",
        "--name",
        "oom",
        "--",
        "python",
        "-c",
        HOG,
    )
    until((wherry.folder / "forked").exists)

    def greatest_sum():
        curves = json.loads(wherry("metrics", "shared", "-o", "json").stdout)["items"][0]["curves"]
        return max((curve["max"] for curve in curves if curve["name"] == "memory"), default=0)

    until(lambda: greatest_sum() > 400 * MIB)
    wherry.finish("oom")
    wherry.write("go", "")
    wherry("wait", "spike", "shared")
    wherry("delete", "pods", "--all")
    wherry("stop")

    for name, least in (("spike", 140), ("shared", 100)):
        (used,) = attempts(wherry, name)["sizing"]["roles"]
        assert least * MIB < used["memory"]["peak"] < 190 * MIB, name
    assert "Next time: --memory " in wherry("describe", "oom").stdout
    assert attempts(wherry, "oom")["sizing"]["roles"][0]["memory"]["suggested"] >= 128 * MIB
    described = wherry("describe", "shared").stdout
    assert re.search(r"^  master +1\d\d MiB of 1 GiB ", described, re.M), described
    flags = re.search(r"Next time: (--cpu \S+ --memory \d+Mi)$", described, re.M)[1]
    wherry("run", "--dry-run", *shlex.split(flags), "--", "true")


@pytest.mark.thorough
def test_why_names_what_ails_a_running_job(make_wherry):
    config = {"limits": {"quietSeconds": 1, "sizingSeconds": 1}, "capacity": {"nvidia.com/gpu": 1}}
    wherry = make_wherry(config)
    chatty = role("until [ -e go ]; do echo working; sleep 0.2; done")
    slow = role("until [ -e go ]; do :; done", resources={"limits": {"cpu": "50m"}})
    with_gpu = json.loads(json.dumps(chatty))
    with_gpu["template"]["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    wherry.apply(
        job("hung", Chief=chatty, Worker=role("exec sleep 600"), PS=role("exec sleep 600")),
        job("slow", Worker=slow),
        job("idle", Worker=with_gpu),
    )
    why = until(lambda: (why := wherry.why("hung"))["summary"] == "worker-0 is stalled." and why)
    assert (why["state"], why["cause"], why["replica"]) == ("Running", "Stalled", "worker-0")
    assert "no CPU, no file I/O and no output" in why["evidence"][0]

    (server,) = wherry.processes("hung-ps-0")
    server.send_signal(signal.SIGSTOP)
    assert f"kill -CONT {server.pid}`" in until_cause(wherry, "hung", "Stopped")["fix"]
    server.send_signal(signal.SIGCONT)
    until_cause(wherry, "hung", "Stalled")

    # No driver samples this GPU, so the test writes what one would.
    (pod,) = wherry.pods("idle").values()
    (usage,) = (wherry.home / "pods" / pod["metadata"]["uid"]).glob("*.usage")
    lines = [f"{second}000000 0 {300 * MIB} {1024 * MIB}\n" for second in (1, 2, 3)]
    usage.with_suffix(".gpu").write_text("wherry-gpu 1\n" + "".join(lines) + "4000000 10")
    assert "300 MiB" in until_cause(wherry, "idle", "IdleGPU")["evidence"][0]

    throttles = enforces(wherry, "CPU limits")
    if throttles:
        assert "0.05 CPU" in until_cause(wherry, "slow", "Throttled")["evidence"][0]
    wherry.write("go", "")
    wherry("wait", "slow", "idle")
    assert ("held back by its CPU limit" in wherry("describe", "slow").stdout) == throttles
    assert "0% of 1, peak 300 MiB of 1 GiB" in wherry("describe", "idle").stdout
    assert re.search(r"^gpu_memory +worker-0 +300 MiB", wherry("metrics", "idle").stdout, re.M)
    wherry("delete", "idle")
    until(lambda: not list(wherry.home.glob("usage/*.gpu")))


def test_samples_of_the_last_release_are_still_read(wherry):
    wherry("run", "-d", "--name", "a", "--", "sh", "-c", WAIT)
    until(lambda: "memory" in wherry("metrics", "a").stdout)
    (samples,) = wherry.home.glob("usage/*")
    samples.unlink()
    samples.write_text("wherry-usage 1\n1000000 1500 2097152\nnonsense\n2000000 500 1048576\n")
    wherry("stop")
    assert re.search(r"^cpu +master-0 +0.5 +0.5 +1.5 +2 ", wherry("metrics", "a").stdout, re.M)
    assert "cause" not in wherry.why("a")


# At most 127 shells, each deaf to SIGTERM and in a session of its own.
TREE = """
trap '' TERM
if [ "$1" -gt 0 ]; then
    setsid sh tree.sh $(($1 - 1)) &
    setsid sh tree.sh $(($1 - 1)) &
fi
exec sleep 600
"""
THREADS = """
import threading, time
for _ in range(60):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
time.sleep(600)
"""


@pytest.mark.parametrize("cgroups", [True, False])
def test_a_job_that_forks_too_much_ends_alone(make_wherry, cgroups):
    wherry = make_wherry({"cgroups": cgroups, "limits": {"processes": 20}})
    wherry.write("tree.sh", TREE)
    wherry("run", "-d", "--name", "bystander", "--", "sh", "-c", WAIT)
    wherry("run", "-d", "--name", "tree", "--", "sh", "tree.sh", "6")
    wherry("run", "-d", "--name", "threads", "--", "python", "-c", THREADS)
    for name in ("tree", "threads"):
        assert not wherry.finish(name)["status"]["progress"].get("retries")
        why = wherry.why(name)
        assert why["cause"] == "TooManyProcesses"
        assert "limit of 20 processes" in why["summary"]
        assert "limits.processes" in why["fix"]
        assert not wherry.processes(name)
        (record,) = attempts(wherry, name)["items"]
        assert not list(Path("/sys/fs/cgroup").glob(f"pids/wherry-{record['id']}"))
    wherry.write("go", "")
    wherry("wait", "bystander")


def test_a_flood_of_output_holds_nobody_up(make_wherry):
    wherry = make_wherry({"limits": {"logBytes": "1Mi"}})
    wherry("run", "-d", "--name", "flood", "--", "yes", "more " * 20)
    log = until(lambda: next((wherry.home / "logs").iterdir(), None))
    until(lambda: log.stat().st_size > 20 * MIB)
    score = wherry("run", "--", "cat", "/proc/self/oom_score_adj").stdout
    assert int(score) >= 500
    assert wherry.why("flood")["state"] == "Running"
    wherry.logs("flood")
    wherry("suspend", "flood")
    until(lambda: not wherry.processes("flood"))
    assert "more more" in wherry.logs("flood", "--tail", "5")
    assert log.stat().st_blocks * 512 < 2 * MIB
