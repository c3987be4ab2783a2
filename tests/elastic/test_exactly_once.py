"""Whatever dies, and whenever, each record counts once an epoch.

ELASTIC_RUNS=100 runs that many seeds, and every crash point in both modes.
"""

import itertools
import random

import numpy as np
import pytest
from counted import assert_counted_once, counting
from crew import RUNS

pytestmark = pytest.mark.slow

CRASH_POINTS = {
    "worker-mid-push": "worker-0",
    "worker-between-shards": "worker-0",
    "worker-before-commit": "worker-0",
    "worker-after-commit": "worker-0",
    "ps-before-apply": "ps-1",
    "ps-mid-checkpoint": "ps-2",
    "master-between-shards": "master",
    "master-mid-checkpoint": "master",
    "master-after-checkpoint": "master",
}
FEW = [
    ("worker-mid-push", 0),
    pytest.param("worker-between-shards", 2, marks=pytest.mark.thorough),
    pytest.param("master-between-shards", 0, marks=pytest.mark.thorough),
    ("master-mid-checkpoint", 2),
]
CASES = list(itertools.product(CRASH_POINTS, (0, 2))) if RUNS else FEW


@pytest.mark.parametrize(("point", "group"), CASES)
def test_a_crash_at_a_named_point(make_crew, tmp_path, point, group):
    victim = CRASH_POINTS[point]
    workers = 1 if victim == "worker-0" else 2
    crew = make_crew(**counting(tmp_path, group=group), shards=3, workers=workers)
    crew.crashes[victim] = f"{point}:{2 if 'checkpoint' in point else 23}"
    crew.run()
    assert f"crash point {point}" in crew.log(victim)
    assert crew.exits == [(victim, -9)]
    assert_counted_once(crew)
    assert not list((tmp_path / "checkpoints").glob(".*"))


@pytest.mark.parametrize("seed", range(RUNS or 1))
def test_seeded_kills(make_crew, tmp_path, seed):
    """A worker, a shard and the master each die, from outside or at a crash point."""
    chance = random.Random(seed)
    group = (0, 2)[seed % 2]
    crew = make_crew(**counting(tmp_path, 400, epochs=4, group=group), shards=3)
    point = chance.choice(list(CRASH_POINTS))
    crew.crashes[CRASH_POINTS[point]] = (
        f"{point}:{chance.randint(1, 2 if 'checkpoint' in point else 12)}"
    )
    crew.start()
    victims = ["master", f"ps-{chance.randrange(3)}", f"worker-{chance.randrange(2)}"]
    chance.shuffle(victims)
    last = 320 // (group or 1)
    for victim, version in zip(
        victims, sorted(chance.sample(range(1, last * 2 // 3), 3)), strict=True
    ):
        crew.until(lambda version=version: crew.version() >= version)
        crew.signal(victim)
    crew.finish()
    assert {name for name, _ in crew.exits} >= set(victims)
    assert_counted_once(crew)


@pytest.mark.thorough
def test_an_odd_count_with_a_filter_and_a_repeat(make_crew, tmp_path):
    """ElasticDL's issue 1829. The filter leaves nothing of some minibatches."""
    pipeline = "dataset.filter(lambda id: (id > 99) & (id % 3 > 0)).repeat(2)"
    settings = counting(tmp_path, 1003, params=f"pipeline={pipeline!r}", minibatchSize=10)
    crew = make_crew(**settings, shards=2)
    log = crew.run()
    ids = np.arange(1003)
    assert_counted_once(crew, each=2 * ((ids > 99) & (ids % 3 > 0)))
    assert "records=2006/2006" in log


def test_a_last_group_that_is_not_full_is_applied(make_crew, tmp_path):
    crew = make_crew(**counting(tmp_path, 35, epochs=1, group=4), workers=1)
    crew.run()
    weights = crew.weights()
    assert crew.version() == 2
    assert weights["counter/state"].tolist() == [1] * 35
    # The mean of the last three, at a rate of 4.
    np.testing.assert_allclose(sorted(weights["counter/dense0"]), [1] * 20 + [4 / 3] * 15, 1e-6)
