"""`wherry train` with the real controller, on all of Fashion-MNIST."""

import gzip
import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from crew import RUNS, with_frameworks

from harness import ROOT

pytestmark = pytest.mark.slow

FASHION = Path("/usr/share/datasets/fashion-mnist")
ZOO = ROOT / "examples/model_zoo"

# As ElasticDL's own manual has it.
FLAGS = """--model_def=mnist_subclass.mnist_subclass.CustomModel --image_base=elasticdl:ci
    --training_data=train --validation_data=t10k --num_epochs=1
    --master_resource_request=cpu=1,memory=512Mi --master_resource_limit=cpu=1,memory=512Mi
    --worker_resource_request=cpu=1,memory=1024Mi --worker_resource_limit=cpu=1,memory=1024Mi
    --minibatch_size=10 --num_minibatches_per_task=10 --num_workers=1 --checkpoint_steps=2
    --grads_to_wait=2 --job_name=test --image_pull_policy=Never --log_level=INFO
    --envs=e1=v1,e2=v2"""


def files(part):
    return FASHION / f"{part}-images-idx3-ubyte.gz", FASHION / f"{part}-labels-idx1-ubyte.gz"


def arrays(part):
    images, labels = (
        np.frombuffer(gzip.decompress(each.read_bytes()), np.uint8) for each in files(part)
    )
    return {"image": images[16:].reshape(-1, 28, 28) / np.float32(255)}, labels[8:].astype(int)


def fit_plainly():
    import tensorflow as tf

    sys.path.append(str(ZOO))
    zoo = importlib.import_module("mnist_subclass.mnist_subclass")
    model = zoo.CustomModel()
    loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(zoo.optimizer(), loss, metrics=["accuracy"], steps_per_execution=100)
    model.fit(*arrays("train"), batch_size=20, verbose=0)
    Path("accuracy").write_text(str(model.evaluate(*arrays("t10k"), 500, verbose=0)[1]))


@pytest.mark.timeout(600)
@pytest.mark.skipif(not RUNS, reason="takes a minute; set ELASTIC_RUNS")
@pytest.mark.skipif(not FASHION.is_dir(), reason="needs the package dataset-fashion-mnist")
def test_elasticdls_command_is_as_accurate_as_one_process(make_wherry, tmp_path):
    wherry = make_wherry({"capacity": {"cpu": 2}})
    for part in "train", "t10k":
        images, labels = files(part)
        wherry("convert", f"image={images}", f"label={labels}", "-o", part)
    result = wherry("train", f"--model_zoo={ZOO}", *FLAGS.split(), timeout=500)
    status = wherry.get("jobs", "test")["status"]["training"]
    assert (status["records"], status["version"]) == (60_000, 3000)
    accuracy = float(re.search(r"evaluation: version=3000 accuracy=(\S+)", result.stdout)[1])
    with_frameworks(tmp_path, fit_plainly)
    plain = float((tmp_path / "accuracy").read_text())
    print(f"accuracy {accuracy} against {plain}")
    assert plain > 0.8 and abs(accuracy - plain) < 0.01
