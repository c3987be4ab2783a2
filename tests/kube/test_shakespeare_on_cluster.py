"""The example, from its own folder, with the server's rights of deploy/ and an editor's."""

import re
import sysconfig

import pytest

from harness import ROOT

MINUTES = 60
FOLDER = ROOT / "examples/shakespeare"

pytestmark = [pytest.mark.slow, pytest.mark.timeout(15 * MINUTES)]


def image_with_tensorflow(cluster):
    """The stand-in node's images have all of .venv. For a kubelet it is copied in."""
    options = ["--copy", f"{sysconfig.get_path('purelib')}:/opt/site-packages"]
    options += ["--env", "PYTHONPATH=/opt/site-packages"]
    cluster.script("image", "tensorflow:test", *(options if cluster.node == "kubelet" else []))
    return "tensorflow:test"


def test_it_trains_and_its_checkpoint_comes_back(wherry, cluster):
    before = {path: path.read_bytes() for path in FOLDER.iterdir() if path.is_file()}
    flags = ["--name", "text", "--workers", "2", "--image", image_with_tensorflow(cluster)]
    train = ["python", "train.py", "--steps", "200"]
    output = wherry("run", *flags, "--", *train, cwd=FOLDER, timeout=10 * MINUTES).stdout

    losses = [float(loss) for loss in re.findall(r"held_out_loss=([\d.]+)", output)]
    assert len(losses) == 2 and max(losses) < 2.5
    [weights] = set(re.findall(r"weights_sha256=(\w+)", output))
    assert before == {path: path.read_bytes() for path in FOLDER.iterdir() if path.is_file()}

    wherry("cp", "text:", "results")
    resumed = wherry.execute(
        ["python", FOLDER / "train.py", *train[2:]],
        env={"WHERRY_OUTPUT": str(wherry.folder / "results")},
        timeout=4 * MINUTES,
    ).stdout
    assert "resumed from step 200" in resumed and f"weights_sha256={weights}" in resumed
