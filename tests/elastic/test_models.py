"""What comes of a model: its weights, metrics, predictions and exports."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from counted import assert_counted_once, counting, counts_in
from crew import read_checkpoint, with_frameworks, write_ids

pytestmark = pytest.mark.slow

RECORDS = 12


def regression(folder, **settings):
    """Each minibatch is all of the data, so their order cannot matter."""
    folder.mkdir(exist_ok=True)
    data = write_ids(folder / "ids.csv", RECORDS)
    usual = {"trainingData": data, "minibatchSize": RECORDS, "workers": 1}
    return {"folder": folder, "model": "regression.model", **usual, **settings}


def predictions_in(folder):
    parts = sorted(folder.glob("predictions/*.npz"))
    return np.concatenate([np.load(part)["predictions"] for part in parts])


def train_plainly(steps):
    importlib.import_module("regression").train_plainly(steps, "plain.npz")


def load_plainly(folder):
    import keras
    import tensorflow as tf

    plain = np.load("plain.npz")
    loaded = keras.saving.load_model(folder / "model.keras")(plain["points"])
    saved = tf.saved_model.load(str(folder))
    served = saved.serve({"point": plain["points"]})
    for outputs in loaded, served:
        np.testing.assert_allclose(outputs, plain["outputs"], atol=1e-4)
    assert "wherry" not in sys.modules


def test_keras_with_adam_is_plain_keras(make_crew, tmp_path):
    """Keras 18624: alone, and with two workers whose gradients are averaged."""
    alone = regression(tmp_path / "alone", epochs=20, tensorboardLogDir="board", evaluationSteps=8)
    alone["validationData"] = alone["trainingData"]
    pair = regression(tmp_path / "pair", epochs=40, gradsToWait=2, workers=2, shards=2)
    crews = [
        make_crew(**alone).start(),
        make_crew(**pair, variables={"WHERRY_VECTOR": "portable"}).start(),
    ]
    with_frameworks(tmp_path, train_plainly, 20)
    plain = dict(np.load(tmp_path / "plain.npz"))
    for crew in crews:
        crew.finish()
        ours = crew.weights()
        assert "normal/moving_variance" in ours
        for name in filter(lambda name: "/" in name, plain):
            np.testing.assert_allclose(ours[name], plain[name], rtol=0, atol=1e-5, err_msg=name)
    with_frameworks(tmp_path, load_plainly, tmp_path / "alone/model")

    errors = plain["outputs"] - plain["labels"]
    expected = {"version": 20, "rmse": np.sqrt((errors**2).mean()), "error": abs(errors).mean()}
    assert [each["version"] for each in crews[0].evaluations()] == [8, 16, 20]
    assert crews[0].evaluations()[-1] == pytest.approx(expected, abs=1e-4)
    assert any(b"rmse" in path.read_bytes() for path in (tmp_path / "alone/board").iterdir())

    # In tasks of unequal size, which two workers share.
    trained = {"initialCheckpoint": str(tmp_path / "pair/checkpoints"), "minibatchesPerTask": 1}
    later = regression(tmp_path / "later", minibatchSize=5, workers=2, **trained)
    evaluation = make_crew(**later, mode="evaluate", validationData=later["trainingData"])
    evaluation.run()
    assert evaluation.evaluations() == [pytest.approx(expected, abs=1e-4)]
    make_crew(**later, mode="predict", predictionData=later["trainingData"]).run()
    np.testing.assert_allclose(predictions_in(tmp_path / "later"), plain["outputs"], atol=1e-4)


def serve_keras(ids):
    import tensorflow as tf

    saved = tf.saved_model.load("model")
    np.save("served.npy", saved.serve(ids))
    assert "wherry" not in sys.modules


def serve_torch(ids):
    import torch

    state = torch.load("model/model.pt", weights_only=True)
    assert state["normal.num_batches_tracked"] == 120
    model = importlib.import_module("tables_torch").Model()
    model.load_state_dict(state)
    np.save("served.npy", model.eval()(torch.from_numpy(ids)).detach())


@pytest.mark.parametrize(("zoo", "serve"), [("tables", serve_keras), ("tables_torch", serve_torch)])
def test_tables_learn_and_are_exported(make_crew, tmp_path, zoo, serve):
    settings = {"folder": tmp_path, "model": f"{zoo}.Model", "minibatchSize": 16, "workers": 1}
    training = make_crew(
        **settings, shards=3, epochs=40, trainingData=write_ids(tmp_path / "ids.csv", 48)
    )
    training.settings["validationData"] = "ids.csv"
    training.run()
    table = next(each for each in training.weights().values() if isinstance(each, dict))
    assert table.keys() >= {-number * 10**12 for number in range(48)}

    more = write_ids(tmp_path / "more.csv", 50)
    make_crew(
        **settings, shards=2, mode="predict", predictionData=more, initialCheckpoint="checkpoints"
    ).run()
    predicted = predictions_in(tmp_path)
    error = abs(predicted[:48] - np.arange(48) % 3).mean()
    assert error < 0.25 and training.evaluations()[0]["error"] == pytest.approx(error, abs=1e-5)
    with_frameworks(tmp_path, serve, np.arange(50))
    np.testing.assert_allclose(np.load(tmp_path / "served.npy"), predicted, atol=1e-5)


def test_a_prediction_goes_on_where_it_was_when_a_shard_is_lost(make_crew, tmp_path):
    make_crew(**counting(tmp_path, 20, epochs=1), workers=1).run()
    settings = counting(tmp_path, 20, minibatchSize=1, minibatchesPerTask=1)
    names = {"predictionOutputsProcessor": "Recorder", "initialCheckpoint": "checkpoints"}
    crew = make_crew(**settings, workers=1, mode="predict", predictionData="ids.csv", **names)
    crew.start().until((tmp_path / "halfway").exists)
    crew.signal("ps-0")
    crew.expect("generation 3")
    (tmp_path / "halfway").unlink()
    crew.finish()
    # Only the task under way is done again.
    assert crew.log("worker-0").count("processed") == 21


@pytest.mark.thorough
def test_masks_adapted_layers_and_random_input(make_crew, tmp_path):
    settings = regression(tmp_path, model="padded.model", minibatchSize=2, validationData="ids.csv")
    training = make_crew(**settings)
    assert " loss=1 " in training.run()
    draws = re.findall(r"drew (\S+)", training.log("worker-0"))
    assert len(set(draws)) == len(draws) >= 2 * RECORDS
    later = {"mode": "evaluate", "initialCheckpoint": "checkpoints", "modelParams": "centre=9"}
    evaluation = make_crew(**settings, **later)
    evaluation.run()
    assert evaluation.evaluations() == [{"version": 6, "own": 1, "plain": 1}] * 2


@pytest.mark.thorough
def test_callbacks(make_crew, tmp_path):
    settings = regression(tmp_path, epochs=100, callbacks="scheduled", checkpointSteps=1)
    crew = make_crew(**settings, checkpointDir=str(tmp_path / "kept"))
    crew.run()
    assert re.findall(r"begins (\d+)", crew.log("worker-0")) == list("012345")
    assert "ends with 609017 numbers" in crew.log("worker-0")
    first, last = (read_checkpoint(crew.checkpoints()[at])[1] for at in (0, -1))
    # Three of Adam's steps at a rate of 0.1, and then none.
    assert 0.1 < abs(last["last/bias"]).max() + abs(last["middle/bias"]).max() < 0.61
    assert (first["last/bias"] != last["last/bias"]).all() and crew.version() == 6


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"datasetFn": "endless"}, "if it repeats without end"),
        ({"datasetFn": "skipping"}, "uses skip or take"),
        ({"datasetFn": "adapting"}, "as a new layer or adapt does"),
        ({"model": "regression.with_own_step"}, "Stepper has its own train_step"),
        ({"callbacks": "by_epoch"}, "EarlyStopping needs on_epoch_end"),
        ({"evalMetricsFn": "broken_metrics", "validationData": "ids.csv"}, 'labels["missing"]'),
        ({"trainingData": "bad.csv"}, "bad.csv: line 3"),
        ({"output": "."}, "holds bad.csv; name a new or empty folder"),
        ({"output": "out", "checkpointDir": "out/saved"}, "out/saved is inside --output"),
        ({"loss": "lost"}, "has no lost; it defines model, loss"),
    ],
)
def test_mistakes_are_found_before_training(make_crew, tmp_path, settings, words):
    (tmp_path / "bad.csv").write_text("id\n1\n2,3\n")
    crew = make_crew(**regression(tmp_path, **settings))
    log = crew.run(status=1)
    assert words in log
    assert not re.search(r"version=[1-9]", log) and crew.version() == 0


@pytest.mark.thorough
def test_weights_of_nan_are_never_saved(make_crew, tmp_path):
    """The loss is finite to the end: only the last update is not."""
    crew = make_crew(**regression(tmp_path, loss="steep"))
    assert "has become NaN or infinite" in crew.run(status=1)
    assert crew.checkpoints() == [] and not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("checkpoints/format-*")), ids=lambda path: path.name
)
def test_a_stored_checkpoint_is_resumed(make_crew, tmp_path, stored):
    """It was taken in the middle of a task, on two shards."""
    shutil.copytree(stored, tmp_path / "checkpoints")
    crew = make_crew(**counting(tmp_path, 50), shards=3, variables={"WHERRY_JOB_UID": "stored"})
    ledger, counts = counts_in(crew.checkpoints()[0])
    assert ledger["open"] and 0 < counts.sum() < 50
    assert "starts from" in crew.run()
    assert_counted_once(crew)
