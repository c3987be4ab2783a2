import collections

from record_files import read_all

from harness import ROOT

SCRIPT = ROOT / "examples" / "model_zoo" / "recommender" / "make_clicks.py"


def test_clicks_are_seeded_learnable_and_never_overwritten(python, tmp_path):
    for folder in ("one", "two"):
        assert "synthetic" in python(SCRIPT, folder, "--rows", 10_000).stdout
    assert "already exists" in python(SCRIPT, "one").stderr
    train, again, test = (
        read_all(tmp_path / name, columns=["site", "clicked"])
        for name in ("one/train.csv", "two/train.csv", "one/test.csv")
    )
    assert (train, len(train), len(test)) == (again, 10_000, 1000)

    clicks = collections.defaultdict(list)
    for site, clicked in train:
        clicks[site].append(int(clicked))
    rates = {site: sum(each) / len(each) for site, each in clicks.items()}
    ranked = [int(clicked) for _, clicked in sorted(test, key=lambda row: rates.get(row[0], 0))]
    assert sum(ranked[500:]) > 1.2 * sum(ranked[:500])
