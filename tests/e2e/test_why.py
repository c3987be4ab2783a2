"""One test or more for each cause that `wherry why` names."""

import json
import os
import signal

import pytest

from harness import condition, gate, job, role, until

HOG = "x = bytearray(400 << 20)\nimport time\ntime.sleep(60)\n"


def fail(wherry, *args, status=1):
    """Runs a job that fails, and returns its diagnosis, which `run` must have printed too."""
    result = wherry("run", "--name", "a", *args, status=status)
    why = wherry.why("a")
    assert why["summary"] in result.stderr
    assert why["fix"] in result.stderr
    return why


@pytest.mark.parametrize("cgroups", [True, False])
def test_out_of_memory(make_wherry, cgroups):
    wherry = make_wherry({"cgroups": cgroups})
    why = fail(wherry, "--memory", "100Mi", "--", "python", "-c", HOG, status=137)
    assert why["cause"] == "OutOfMemory"
    assert "its limit is 100 MiB, and its peak was" in why["summary"]
    assert "--memory " in why["fix"]
    assert wherry.get("jobs", "a")["status"]["progress"]["retries"] == 0


def test_a_child_that_runs_out_of_memory(wherry):
    script = wherry.write("hog.py", HOG)
    why = fail(
        wherry, "--memory", "100Mi", "--", "sh", "-c", f"python {script}; exit 1", status=137
    )
    assert why["cause"] == "OutOfMemory"


def test_an_exception(wherry):
    wherry.write("train.py", "def step():\n    raise ValueError('bad shape')\nstep()\n")
    why = fail(wherry, "--", "python", "train.py")
    assert why["cause"] == "Exception"
    assert why["summary"].endswith("raised ValueError: bad shape")
    assert why["evidence"][-2:] == ["    raise ValueError('bad shape')", "ValueError: bad shape"]


def test_a_syntax_error(wherry):
    wherry.write("train.py", "def step(:\n")
    assert "SyntaxError" in fail(wherry, "--", "python", "train.py")["summary"]


def test_an_exception_that_was_handled_is_not_blamed(wherry):
    script = "import traceback\ntry: 1/0\nexcept Exception: traceback.print_exc()\nexit(3)"
    why = fail(wherry, "--", "python", "-c", script, status=3)
    assert (why["cause"], why["exitCode"]) == ("ExitCode", 3)


@pytest.mark.parametrize("args", [["-c", "import cv2.missing"], ["-m", "cv2"]])
def test_a_missing_module(wherry, args):
    why = fail(wherry, "--", "python", "-S", *args)
    assert why["cause"] == "MissingModule"
    assert "pip install opencv-python" in why["fix"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "import tensorflow as tf; tf.Session()",
        pytest.param("import tensorflow.contrib.slim", marks=pytest.mark.thorough),
    ],
)
def test_code_for_tensorflow_1(wherry, code):
    why = fail(wherry, "--", "python", "-c", code)
    assert why["cause"] == "TensorFlow1"
    assert "written for TensorFlow 1" in why["summary"]


@pytest.mark.parametrize("command", [["pyhton", "x.py"], ["sh", "-c", "pyhton x.py"]])
def test_a_missing_command(wherry, command):
    why = fail(wherry, "--", *command, status=127)
    assert why["cause"] == "MissingCommand"
    assert "the command pyhton" in why["summary"]


def test_a_missing_command_is_not_retried(wherry):
    manifest = job("a", Worker=role("", restart="OnFailure"))
    manifest["spec"]["tfReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0].update(
        image="example.com/trainer:1", command=["/opt/train"]
    )
    wherry.apply(manifest)
    wherry.finish("a")
    assert "`images`" in wherry.why("a")["fix"]


def test_a_missing_script(wherry):
    wherry.apply(job("a", Worker=role("python /no/such/train.py")))
    wherry.finish("a")
    assert wherry.why("a")["cause"] == "MissingFile"


def test_a_file_that_cannot_be_run(wherry):
    wherry.write("train.sh", "true")
    why = fail(wherry, "--", "./train.sh", status=126)
    assert why["cause"] == "CannotStart"
    assert "Permission denied" in why["summary"]
    assert "chmod +x" in why["fix"]


def test_a_crash_fails_at_once(wherry):
    why = fail(wherry, "--", "python", "-c", "import ctypes; ctypes.string_at(0)", status=139)
    assert why["cause"] == "Signal"
    assert "SIGSEGV" in why["summary"]
    assert wherry.get("jobs", "a")["status"]["progress"]["retries"] == 0


def test_a_kill_from_outside_is_named_when_retries_run_out(wherry):
    attached = wherry.start("run", "--name", "a", "--retries", "0", "--", "sleep", "9999")
    os.kill(until(lambda: wherry.processes("a"))[0].pid, signal.SIGKILL)
    assert attached.wait() == 137
    assert "killed by SIGKILL" in attached.stderr


@pytest.mark.parametrize(
    ("flags", "resources", "cause", "words"),
    [
        (["--cpu", "3"], {"cpu": 3}, "NeverFits", "asks for 6 CPUs, and this machine has 4 CPUs"),
        (["--memory", "3Gi"], {"memory": "3Gi"}, "NeverFits", "6 GiB of memory, and this"),
        (["--gpu", "1"], {"nvidia.com/gpu": 1}, "NoGPU", "2 GPUs, and this machine has no GPU"),
    ],
)
def test_a_request_that_can_never_fit(make_wherry, flags, resources, cause, words):
    wherry = make_wherry({"capacity": {"cpu": 4, "memory": "4Gi", "nvidia.com/gpu": 0}})
    assert words in wherry("run", "--workers", "2", *flags, "--", "true", status=1).stderr
    assert wherry.get("jobs")["items"] == []
    assert wherry.get("secrets")["items"] == []

    assert (
        words
        in wherry.apply(job("a", Worker=role("true", 2, resources={"limits": resources}))).stderr
    )
    wherry.until_state("a", "Unschedulable")
    assert words in condition(wherry.get("jobs", "a"), "Unschedulable")["message"]
    why = wherry.why("a")
    assert why["cause"] == cause
    assert words in why["summary"]


def test_a_missing_secret_is_named_and_then_awaited(wherry):
    source = {"secretKeyRef": {"name": "keys", "key": "k"}}
    wherry.apply(job("a", Worker=role("echo $K", env=[{"name": "K", "valueFrom": source}])))
    until(lambda: wherry.why("a").get("cause") == "Blocked")
    assert "keys" in wherry.why("a")["summary"]
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    wherry.apply({**secret, "stringData": {"k": "v"}})
    wherry("wait", "a")
    assert wherry.logs("a") == "v\n"


def test_the_culprit_can_be_the_last_to_exit(wherry):
    wherry.write(
        "train.py",
        """
        import atexit, os, socket, struct, time
        address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
        if os.environ["RANK"] == "0":
            socket.create_server(address).accept()[0].recv(1)
        while (peer := socket.socket()).connect_ex(address):
            time.sleep(0.02)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
        while not os.path.exists("master-has-failed"):
            time.sleep(0.02)
        print("no data")
        exit(5)
        """,
    )
    attached = wherry.start("run", "--name", "a", "--workers", "2", "--", "python", "train.py")
    until(lambda: wherry.pods("a").get("a-master-0", {}).get("status", {}).get("phase") == "Failed")
    (wherry.folder / "master-has-failed").touch()
    assert attached.wait() == 5
    why = wherry.why("a")
    assert why["replica"] == "worker-0"
    assert why["notes"] == ["master-0 failed only on losing worker-0."]


@pytest.mark.thorough
def test_a_culprit_that_hangs_after_its_exception(wherry):
    raised = wherry.folder / "raised"
    culprit = f"python -c 'raise KeyError(1)'; :>{raised}; exec sleep 9999"
    victim = f"{gate(raised)}; python -c 'raise ConnectionResetError(104)'"
    wherry.apply(job("a", "PyTorchJob", Master=role(victim), Worker=role(culprit)))
    wherry.finish("a")
    assert wherry.why("a")["summary"] == "worker-0 raised KeyError: 1"


TORCH = """
    import os, torch, torch.distributed as dist
    dist.init_process_group("gloo")
    dist.all_reduce(torch.ones(1))
    if dist.get_rank() == 1:
        raise ValueError("bad batch")
    while True:
        dist.all_reduce(torch.ones(1))
    """
TENSORFLOW = """
    import json, os, tensorflow as tf
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    for step in range(10**6):
        strategy.reduce("SUM", strategy.run(lambda: tf.constant(1.0)), axis=None)
        if json.loads(os.environ["TF_CONFIG"])["task"]["index"] == 1:
            raise ValueError("bad batch")
    """


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "launcher", "culprit"),
    [
        (TORCH, "python", "worker-0"),
        pytest.param(TORCH, "torchrun", "worker-0", marks=pytest.mark.thorough),
        pytest.param(TENSORFLOW, "python", "worker-1", marks=pytest.mark.thorough),
    ],
    ids=["torch", "torchrun", "tensorflow"],
)
def test_real_frameworks_blame_the_replica_that_raised(wherry, script, launcher, culprit):
    wherry.write("train.py", script)
    why = fail(wherry, "--workers", "2", "--", launcher, "train.py")
    assert why["summary"] == f"{culprit} raised ValueError: bad batch"


@pytest.mark.parametrize(("word", "advice"), [("A=1", "`-e A=1`"), ("/tmp", "is a folder")])
def test_what_is_no_program_is_refused_with_advice(wherry, word, advice):
    assert advice in wherry("run", "--", word, "true", status=2).stderr


def test_run_refuses_a_job_that_would_never_end(wherry):
    path = wherry.write("job.json", json.dumps(job("a", Worker=role("true", replicas=0))))
    assert "would never end" in wherry("run", "-f", path, status=1).stderr


def test_success_under_always_is_explained(wherry):
    wherry.apply(job("a", policy={"backoffLimit": 1}, Worker=role("true", restart="Always")))
    wherry.finish("a")
    assert "restartPolicy: OnFailure" in wherry.why("a")["fix"]


def test_pod_names_that_another_kind_has_are_explained(wherry):
    wherry.apply(job("a", Worker=role("true")))
    wherry("wait", "a")
    wherry.apply(job("a", "JAXJob", Worker=role("true")))
    until(lambda: "one of another kind" in wherry.why("jaxjob/a").get("fix", ""))
    wherry("delete", "tfjob/a")
    wherry("wait", "jaxjob/a")


@pytest.mark.parametrize(
    ("lines_between", "summary"),
    [(0, "raised ValueError: bad batch"), (9, "crashed with SIGABRT")],
)
def test_an_abort_on_the_way_out_does_not_hide_the_exception(wherry, lines_between, summary):
    script = f"""
        import atexit, os
        last_words = b"step\\n" * {lines_between}
        last_words += b"terminate called without an active exception\\n"
        atexit.register(os.abort)
        atexit.register(os.write, 2, last_words)
        raise ValueError("bad batch")
        """
    wherry.write("train.py", script)
    assert summary in fail(wherry, "--", "python", "train.py", status=134)["summary"]
