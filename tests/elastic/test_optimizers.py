"""The parameter server's updates against the frameworks' own, on each vector path."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from crew import with_frameworks, write_ids

pytestmark = pytest.mark.slow

STEPS = 100
PATHS = ["portable", *(["avx2"] if " avx2 " in Path("/proc/cpuinfo").read_text() else [])]

KERAS = [
    "SGD(schedules.ExponentialDecay(0.05, 10, 0.8), clipvalue=0.7)",
    "SGD(schedules.CosineDecay(0.01, 100), momentum=0.9)",
    "SGD(0.01, momentum=0.8, nesterov=True, weight_decay=0.1)",
    "Adagrad(0.1, epsilon=0.01)",
    "Adam(0.01)",
    "without_decay(AdamW(0.01, 0.2, beta_2=0.9, epsilon=0.01, amsgrad=True), 'part1')",
]

TORCH = {
    "SGD": [
        {"momentum": 0.9, "dampening": 0.3},
        {},
        {"momentum": 0.8, "nesterov": True, "weight_decay": 0.1},
        {"maximize": True, "lr": 0.001},
    ],
    "Adagrad": [{"lr_decay": 0.05}, {}, {"eps": 0.1, "weight_decay": 0.1, "lr": 0.1}],
    "Adam": [{}, {"amsgrad": True, "betas": (0.8, 0.9), "eps": 0.01}, {"weight_decay": 0.1}],
    "AdamW": [{"weight_decay": 0.2}],
}


def train_plainly(module, *arguments):
    importlib.import_module(module).train_plainly(*arguments)


def assert_same_as_plain(make_crew, folder, module, params, *arguments):
    settings = {"trainingData": write_ids(folder / "ids.csv", STEPS), "minibatchSize": 1}
    crews = {
        path: make_crew(
            folder / path,
            f"{module}.Descent",
            workers=1,
            variables={"WHERRY_VECTOR": path},
            modelParams=params,
            **settings,
        ).start()
        for path in PATHS
    }
    with_frameworks(folder, train_plainly, module, *arguments, STEPS, folder / "plain.npz")
    for path, crew in crews.items():
        crew.until(lambda crew=crew: crew.version() == STEPS)
        crew.close()
        assert f"the {path} loops" in crew.log("ps-0")
        ours = {name.removeprefix("descent/"): value for name, value in crew.weights().items()}
        assert ours["step"] == STEPS
        for name, plain in np.load(folder / "plain.npz").items():
            np.testing.assert_allclose(ours[name], plain, rtol=0, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "optimizer",
    [pytest.param(each, marks=[pytest.mark.thorough] * ("Adam(" not in each)) for each in KERAS],
)
def test_keras(make_crew, tmp_path, optimizer):
    assert_same_as_plain(make_crew, tmp_path, "descent", f"optimizer={optimizer!r}", optimizer)


@pytest.mark.parametrize("kind", TORCH)
def test_torch(make_crew, tmp_path, kind):
    params = f"optimizer={kind!r}; groups={TORCH[kind]}"
    assert_same_as_plain(make_crew, tmp_path, "descent_torch", params, kind, TORCH[kind])


@pytest.mark.parametrize(
    ("model", "params", "named"),
    [
        ("descent", "optimizer='RMSprop()'", "lacks the optimizer RMSprop"),
        pytest.param(
            "descent",
            "optimizer='Adam(clipnorm=1.0)'",
            "lacks clipnorm",
            marks=pytest.mark.thorough,
        ),
        ("descent_torch", "optimizer='Adamax'; groups=[{}]", "lacks the optimizer Adamax"),
    ],
)
def test_what_the_server_lacks_is_refused_by_name(make_crew, tmp_path, model, params, named):
    data = write_ids(tmp_path / "ids.csv", 10)
    crew = make_crew(tmp_path, f"{model}.Descent", 1, modelParams=params, trainingData=data)
    assert named in crew.run(status=1)


@pytest.mark.thorough
def test_a_job_that_is_killed_whole_ends_as_if_it_never_was(make_crew, tmp_path):
    """DLRover's issue 770: weights, optimizer state and the position in the data all come back."""
    settings = {
        "model": "descent.Descent",
        "workers": 1,
        "modelParams": "optimizer='Adam(0.01)'; sizes=(50, 37)",
        "trainingData": write_ids(tmp_path / "ids.csv", STEPS),
        "minibatchSize": 1,
        "epochs": 2,
        "checkpointSteps": 10,
    }
    calm = make_crew(tmp_path / "calm", **settings).start()
    crew = make_crew(tmp_path / "killed", shards=2, **settings)
    crew.crashes = {"worker-0": "worker-before-commit:35", "master": "master-between-shards:130"}
    crew.start().expect("crash point")
    for name in crew.names:
        crew.signal(name)
    log = crew.finish()
    calm.finish()
    assert "generation 2 starts from" in log
    assert "records=200/200" in log
    ours = crew.weights()
    assert "descent/part0:slot1" in ours
    np.testing.assert_equal(ours, calm.weights())
