"""A real elastic job on a full machine, under the real scheduler."""

import numpy as np
import pytest
from counted import counting, counts_in
from crew import ZOO, version_of

from harness import elastic_job, gate, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

# A worker says that it trains, and holds a minibatch whenever it has done three, until the test
# lets go. So the one that is preempted has part of a task done, and part in hand.
HOOK = """
steps = here / f"training-{os.getpid()}"
with steps.open("a") as file:
    file.write(".")
while steps.stat().st_size == 3 and not (here / "go").exists():
    time.sleep(0.01)
"""


@pytest.mark.thorough
def test_it_shrinks_for_an_urgent_job_and_grows_back_with_every_record_counted(make_wherry):
    wherry = make_wherry({"gpus": ["GPU-a", "GPU-b"]})
    folder = wherry.folder
    hook = wherry.write("hook.py", HOOK)
    settings = counting(folder, params=f"hook='{hook}'", modelZoo=str(ZOO))
    del settings["folder"]
    settings["modelDef"] = settings.pop("model")
    settings["trainingData"] = str(folder / "ids.csv")
    container = {"image": "host", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    pod = {"containers": [container], "terminationGracePeriodSeconds": 1}
    workers = {"replicas": 2, "restartPolicy": "Never", "template": {"spec": pod}}
    wherry.apply(elastic_job("wide", folder, settings, Worker=workers))

    def have_trained():
        return [steps.stat().st_size for steps in folder.glob("training-*")].count(3)

    def holders():
        """{device: pod} of those that run."""
        return {
            each["metadata"]["annotations"]["wherry.dev/gpus"]: each["metadata"]["name"]
            for each in wherry.get("pods")["items"]
            if each["status"]["phase"] == "Running"
            and "wherry.dev/gpus" in each["metadata"]["annotations"]
        }

    until(lambda: have_trained() == 2, 100)
    filled = holders()
    assert sorted(filled.values()) == ["elasticdl-wide-worker-0", "elasticdl-wide-worker-1"]

    flags = ["--name=urgent", "--priority=high-priority", "--gpu=1"]
    wherry("run", "-d", *flags, "sh", "-c", gate("end"))
    wherry.until_state("urgent", "Running")
    assert [name for name in holders().values() if "wide" in name] == ["elasticdl-wide-worker-0"]
    assert wherry.state("wide") == "Running"

    wherry.write("end", "")
    until(lambda: have_trained() == 3, 100)
    assert holders() == filled
    wherry.write("go", "")
    status = wherry.finish("wide")["status"]
    assert (status["progress"]["state"], status["progress"]["retries"]) == ("Succeeded", 0)
    assert status["training"]["records"] == 2 * 240
    _, counts = counts_in(max((folder / "checkpoints").glob("version-*"), key=version_of))
    np.testing.assert_array_equal(counts, np.full(240, 2))
