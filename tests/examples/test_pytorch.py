import pytest

from example_output import EXAMPLES, MINUTES, agreed_weights, numbers, resumed_steps

pytestmark = [pytest.mark.slow, pytest.mark.timeout(6 * MINUTES)]

FOLDER = EXAMPLES / "pytorch"
SCRIPT = FOLDER / "train.py"
TWO_WORKERS = ["run", "--name", "spirals", "--workers", "2", "--"]


def check_two_ranks_learned(output):
    assert "rank 0 of 2" in output
    assert "rank 1 of 2" in output
    assert numbers("loss", output)[-1] < 0.3  # guessing scores 1.1
    return agreed_weights(output, replicas=2)


def test_the_manifest(wherry):
    check_two_ranks_learned(wherry("run", "-f", "job.yaml", cwd=FOLDER).stdout)


@pytest.mark.thorough
def test_plain_python_resumes_after_a_kill(wherry):
    run = wherry.start(*TWO_WORKERS, "python", SCRIPT, "--steps", "1500")
    run.expect("saved step 100", timeout=2 * MINUTES)
    next(each for each in wherry.processes("spirals") if "python" in each.name()).kill()

    assert run.wait(3 * MINUTES) == 0, run.stdout + run.stderr
    first, second = resumed_steps(run.stdout)
    assert 100 <= first == second < 1500
    check_two_ranks_learned(run.stdout)


@pytest.mark.thorough
def test_torchrun_jobs_of_two_homes_run_side_by_side(make_wherry):
    # The first job has no end, so it holds its ports for as long as the second runs.
    endless, finite = make_wherry(), make_wherry()
    first = endless.start(*TWO_WORKERS, "torchrun", SCRIPT, "--steps", "1000000000")
    first.expect("step=100 ", timeout=2 * MINUTES)

    second = finite(*TWO_WORKERS, "torchrun", SCRIPT, "--steps", "200", timeout=3 * MINUTES)

    check_two_ranks_learned(second.stdout)
    assert "rank 1 of 2" in first.stdout
    assert endless.state("spirals") == "Running"
    assert not resumed_steps(first.stdout)
