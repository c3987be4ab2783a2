"""Jobs of zoo/counting.py, whose weights say how often each record has been trained."""

import numpy as np
from crew import read_checkpoint, write_ids


def counting(folder, records=240, epochs=2, group=0, params="", **settings):
    """Arguments for a Crew. With a `group` it is synchronous, and the minibatches must fill the
    groups, since a smaller last one would weigh more."""
    folder.mkdir(exist_ok=True)
    write_ids(folder / "ids.csv", records)
    return {
        "folder": folder,
        "model": "counting.Counter",
        "modelParams": f"records={records}; group={group or 1}; {params}",
        "trainingData": "ids.csv",
        "minibatchSize": 5,
        "minibatchesPerTask": 4,
        "epochs": epochs,
        "async": not group,
        "gradsToWait": group or 1,
        "checkpointSteps": 4,
        "checkpointDir": str(folder / "checkpoints"),
        **settings,
    }


def counts_in(checkpoint):
    """The ledger, and each record's count, on which every kind of weight has to agree."""
    manifest, tensors = read_checkpoint(checkpoint)
    by_name = {name.split("/", 1)[-1]: value for name, value in tensors.items()}
    counts = by_name["state"]
    table = np.zeros_like(counts)
    for key, row in by_name["table"].items():
        table[key // 1_000_003] = row[0, 0]
    views = [by_name[f"dense{i}"] for i in range(3)] + [by_name["sparse"], table, by_name["whole"]]
    for view in views:
        np.testing.assert_array_equal(view, counts, err_msg=str(checkpoint))
    return manifest["ledger"], counts


def assert_counted_once(crew, each=None):
    """Every checkpoint agrees with its ledger, and the last has every record once an epoch."""
    for checkpoint in crew.checkpoints():
        ledger, counts = counts_in(checkpoint)
        if each is not None:
            continue
        schedule = ledger["schedule"]
        tasks = -(-len(counts) // (schedule["minibatchSize"] * schedule["minibatchesPerTask"]))
        done = min([task["epoch"] for task in ledger["open"]] + [ledger["opened"] // tasks])
        begun = -(-ledger["opened"] // tasks)
        assert counts.sum() == ledger["records"], checkpoint
        assert done <= counts.min() and counts.max() <= begun, checkpoint
    expected = crew.settings["epochs"] * (np.ones_like(counts) if each is None else each)
    np.testing.assert_array_equal(counts, expected)
