import re
import signal

import pytest

from example_output import EXAMPLES, MINUTES, agreed_weights, numbers, resumed_steps, values
from harness import Wherry, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(10 * MINUTES)]

FOLDER = EXAMPLES / "shakespeare"
TRAIN = ["python", FOLDER / "train.py"]
TWO_WORKERS = ["run", "--name", "text", "--workers", "2", "--", *TRAIN]
SHORT = ["--steps", "400", "--checkpoint-every", "30"]


@pytest.fixture(scope="module")
def undisturbed_weights(tmp_path_factory):
    """What a short run on the default text ends with when nothing interrupts it."""
    wherry = Wherry(tmp_path_factory.mktemp("undisturbed"))
    try:
        output = wherry(*TWO_WORKERS, *SHORT, timeout=4 * MINUTES).stdout
    finally:
        faults = wherry.close()
    assert not faults
    return agreed_weights(output, replicas=2)


def test_two_workers_learn_from_different_parts(wherry, shared):
    text = shared / "data" / "shakespeare.txt"
    output = wherry(*TWO_WORKERS, "--text", text, timeout=5 * MINUTES).stdout

    parts = re.findall(r"characters (\d+) to (\d+)", output)
    first, second = sorted((int(start), int(stop)) for start, stop in parts)
    assert first[0] < first[1] <= second[0] < second[1] <= 0.9 * len(text.read_text())
    agreed_weights(output, replicas=2)
    losses = numbers("held_out_loss", output)
    assert len(losses) == 2
    assert max(losses) < 2.0
    assert output.count("sample:") == 1


@pytest.mark.thorough
def test_chief_with_workers_and_a_parameter_server(wherry, shared):
    text = shared / "data" / "shakespeare.txt"
    command = f"{FOLDER / 'train.py'}, --text, {text}]"
    manifest = (FOLDER / "job.yaml").read_text().replace("train.py]", command)
    output = wherry("run", "-f", wherry.write("job.yaml", manifest), timeout=6 * MINUTES).stdout

    servers = sorted(re.findall(r"serving as (\w+ \d)", output))
    assert servers == ["ps 0", "worker 0", "worker 1"]
    [loss] = numbers("held_out_loss", output)
    assert loss < 2.0
    until(lambda: not wherry.processes())


@pytest.mark.thorough
def test_a_killed_worker_changes_nothing(wherry, undisturbed_weights):
    run = wherry.start(*TWO_WORKERS, *SHORT)
    run.expect("saved step 30", timeout=3 * MINUTES)
    [worker] = [each for each in wherry.processes("text-worker-1") if "python" in each.name()]
    worker.kill()

    assert run.wait(5 * MINUTES) == 0, run.stdout + run.stderr
    first, second = resumed_steps(run.stdout)
    assert 30 <= first == second < 400
    assert agreed_weights(run.stdout, replicas=2) == undisturbed_weights


@pytest.mark.thorough
def test_a_killed_server_costs_no_step_and_no_line(wherry, undisturbed_weights):
    run = wherry.start(*TWO_WORKERS, *SHORT, "--log-every", "1")
    run.expect("step=10 ", timeout=3 * MINUTES)
    wherry.kill_server()

    assert run.wait(5 * MINUTES) == 0, run.stdout + run.stderr
    assert sorted(numbers("step", run.stdout)) == sorted([*range(1, 401)] * 2)
    assert agreed_weights(run.stdout, replicas=2) == undisturbed_weights
    assert wherry.get("jobs", "text")["status"]["progress"]["attempt"] == 0


@pytest.mark.thorough
def test_ctrl_c_and_resume_lose_no_step(wherry, undisturbed_weights):
    # With no periodic checkpoint, only the one taken on SIGTERM can be resumed from.
    run = wherry.start(*TWO_WORKERS, *SHORT, "--checkpoint-every", "1000", "--log-every", "1")
    run.expect("step=10 ", timeout=3 * MINUTES)
    run.signal(signal.SIGINT)
    run.wait()
    wherry.until_state("text", "Suspended")
    until(lambda: not wherry.processes())
    last_step = int(max(numbers("step", wherry("logs", "text").stdout)))
    assert last_step < 400

    wherry("resume", "text", timeout=4 * MINUTES)
    wherry("wait", "text", timeout=4 * MINUTES)
    output = wherry("logs", "text").stdout
    assert resumed_steps(output) == [last_step, last_step]
    assert agreed_weights(output, replicas=2) == undisturbed_weights


@pytest.mark.thorough
def test_alone_it_stops_at_the_target_loss(wherry):
    url = wherry.write("text.txt", "to be, or not to be; " * 100).as_uri()
    output = wherry("run", "--", *TRAIN, "--text", url, "--target-loss", "0.5").stdout

    assert len(values("seconds", output)) == 1
    assert max(numbers("step", output)) < 800
    assert numbers("held_out_loss", output)[0] < 0.5
    assert output.partition("sample:")[2].count("to be, or not to be;") > 5


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "No such file"),
        (b"brief", "only 5 characters"),
        (b"\x1f\x8b" * 900, "not UTF-8"),
    ],
    ids=["missing", "short", "binary"],
)
def test_bad_text_gets_one_line(wherry, content, complaint):
    if content is not None:
        (wherry.folder / "text").write_bytes(content)
    errors = wherry.execute([*TRAIN, "--text", "text"], status=1).stderr

    assert "Traceback" not in errors
    assert complaint in errors.splitlines()[-1]
