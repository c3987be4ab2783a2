import gzip
import os
import resource
import signal
import struct
import sys

import numpy as np
import pytest
from record_files import read_all

from wherry.data import DataError, parse_example
from wherry.data.convert import output
from wherry.data.convert.__main__ import main

IMAGES = np.random.RandomState(0).randint(256, size=(200, 28, 28)).astype(np.uint8)
LABELS = (np.arange(200) % 10).astype(np.uint8)


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def examples(folder):
    return [parse_example(record) for record in read_all(folder)]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("both.npz", image=IMAGES, label=LABELS)
    np.savez("keras.npz", x_train=IMAGES, y_train=LABELS, x_test=IMAGES[:5])
    np.save("x.npy", np.asfortranarray(IMAGES))
    np.save("label.npy", LABELS.astype(">i4"))
    (tmp_path / "images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES), 1))
    (tmp_path / "labels-idx1-ubyte").write_bytes(idx(LABELS))


@pytest.fixture
def convert(monkeypatch):
    """Runs the command in this process, and returns its error, if any."""

    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["convert", *arguments.split()])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        try:
            return main()
        except SystemExit as ending:
            return ending.code

    return run


def make_files(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


@pytest.mark.parametrize(
    "sources",
    [
        "both.npz",
        "both.npz --gzip",
        "image=x.npy label.npy",
        "image=keras.npz:x_train label=keras.npz:y_train",
        "images-idx3-ubyte.gz labels-idx1-ubyte",
    ],
)
def test_arrays_become_mnist_records(convert, monkeypatch, sources):
    monkeypatch.setattr(output, "FILE_BYTES", 1)
    assert convert(f"{sources} -o new/out") is None
    found = examples("new/out")
    assert os.listdir("new") == ["out"]
    assert sorted(os.listdir("new/out")) == ["data-00000", "data-00001", "data-00002"]
    assert (found[0]["image"].dtype, found[0]["label"].dtype) == (np.float32, np.int64)
    assert np.array_equal([each["image"] for each in found], IMAGES.reshape(200, 784))
    assert np.array_equal([each["label"] for each in found], LABELS[:, None])


def test_types_are_kept_or_chosen(convert):
    np.savez("a.npz", id=[2**62 + 1, -1], text=["é", ""], flag=[True, False], x=[1, 2], y=[3.0, 4])
    assert convert("a.npz -o out --float x --int y") is None
    found = examples("out")
    assert [each["text"] for each in found] == [["é".encode()], [b""]]
    assert [each["id"].tolist() for each in found] == [[2**62 + 1], [-1]]
    assert [found[0][name].dtype.kind for name in ("flag", "x", "y")] == ["i", "f", "i"]


def test_shuffling_is_seeded_and_keeps_rows_together(convert, capsys):
    np.savez("sorted.npz", number=np.arange(100), label=np.arange(100) // 10)
    orders = []
    for name, flags in enumerate(["", "--shuffle", "--shuffle", "--shuffle --seed 1"]):
        assert convert(f"sorted.npz -o {name} {flags}") is None
        assert ("add --shuffle" in capsys.readouterr().err) == (not flags)
        assert all(each["label"] == each["number"] // 10 for each in examples(name))
        orders.append([int(each["number"][0]) for each in examples(name)])
    assert orders[0] == sorted(orders[1]) != orders[1] == orders[2] != orders[3]


def test_subfolders_are_labels(convert, tmp_path, capsys):
    names = [f"{kind}/{number}.png" for kind in ("cat", "dog/old") for number in range(9)]
    make_files(tmp_path / "pets", *names, ".DS_Store", "cat/Thumbs.db", "dog/_1.png")
    names.append("dog/_1.png")
    assert convert("pets -o out") is None
    assert "1 is dog" in capsys.readouterr().out
    paths = [each["path"][0].decode() for each in examples("out")]
    assert paths != sorted(paths) == sorted(names)
    for each in examples("out"):
        assert each["image"] == each["path"]
        assert each["label"] == each["path"][0].startswith(b"dog")
    assert convert("pets -o given --labels dog,bird,cat --no-shuffle") is None
    assert [each["label"][0] for each in examples("given")] == [2] * 9 + [0] * 10


def test_numbered_subfolders_and_plain_files(convert, tmp_path):
    make_files(tmp_path, "digits/10/a", "digits/2/b", "plain/a", "plain/b")
    assert convert("digits -o one --no-shuffle") is None
    assert [each["label"][0] for each in examples("one")] == [10, 2]
    assert convert("plain -o two --no-shuffle --feature text") is None
    assert examples("two")[1] == {"text": [b"plain/b"], "path": [b"b"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.npy", "missing.npy: No such file"),
        ("keras.npz", "x_train has 200, y_train has 200, x_test has 5"),
        ("image=keras.npz", "choose one"),
        ("keras.npz:x", "it has x_train, y_train, x_test"),
        ("both.npz label.npy", "two arrays are named label"),
        ("both.npz --float size", "no array of numbers is named size"),
        ("cut-idx", "has 100 bytes, but its shape needs 156816"),
        ("cut.npz", "cut.npz cannot be read"),
        ("objects.npy", "objects.npy cannot be read"),
        ("odd.npz:huge", "huge[1] holds 1e+300, which float32 cannot"),
        ("odd.npz:unsigned", "which int64 cannot"),
        ("odd.npz:half --int half", "half[0] holds 0.5"),
        ("odd.npz:complex", "holds complex128"),
        ("odd.npz:none", "no rows"),
        ("mixed/a.csv", "reads CSV as it is"),
        ("mixed", "without a label (a.csv)"),
        ("sets", "which would become labels"),
        ("sets --labels train", "--labels lacks test"),
        (".", "name the files of one set"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(convert, tmp_path, arguments, message):
    make_files(tmp_path, "mixed/a.csv", "mixed/cat/b", "sets/train/a", "sets/test/a")
    (tmp_path / "cut-idx").write_bytes(idx(IMAGES)[:100])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "both.npz").read_bytes()[:1000])
    np.save("objects.npy", np.array([{}]))
    unsigned = np.array([2**63], np.uint64)
    np.savez("odd.npz", huge=[1, 1e300], unsigned=unsigned, half=[0.5], complex=[1j], none=[])
    before = sorted(os.listdir())
    assert message in convert(f"{arguments} -o out")
    assert sorted(os.listdir()) == before


def test_nothing_is_overwritten(convert, tmp_path):
    make_files(tmp_path, "out/mine")
    assert "already exists" in convert("both.npz -o out")
    assert "already exists" in convert("both.npz -o both.npz")
    assert os.listdir("out") == ["mine"]
    (tmp_path / "empty").mkdir()
    assert convert("both.npz -o empty") is None


def test_a_failed_write_leaves_nothing(python):
    before = sorted(os.listdir())
    result = python(
        *["-B", "-m", "wherry.data.convert", "both.npz", "-o", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
    )
    assert (result.returncode, result.stderr) == (1, "error: out: File too large\n")
    assert sorted(os.listdir()) == before


def test_what_is_no_example_is_refused(convert):
    convert("both.npz -o out")
    for record in (b"1,2,3\n", b"\x89PNG\r\n", read_all("out")[0][:-1]):
        with pytest.raises(DataError, match=r"not a tf\.train\.Example"):
            parse_example(record)
