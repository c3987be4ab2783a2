"""`cp`, from and to a job's outputs and a claim."""

import os

import pytest

WRITES_OUTPUTS = """
    cd $WHERRY_OUTPUT; mkdir -p model/empty
    echo weights > 'model/a b&c.pt'; echo '{"loss": 1}' > result.json
    echo true > model/serve; chmod 755 model/serve; ln -s model latest
"""


@pytest.fixture
def trained(wherry):
    wherry("run", "--name", "a", "sh", "-c", WRITES_OUTPUTS)
    return wherry


def test_outputs_come_as_cp_would_copy_them(trained):
    assert "copied 3 files" in trained("cp", "a:", "all").stderr
    copy = trained.folder / "all"
    assert (copy / "model/a b&c.pt").read_text() == "weights\n"
    assert (copy / "model/empty").is_dir()
    assert os.access(copy / "model/serve", os.X_OK)
    assert os.readlink(copy / "latest") == "model"

    trained("cp", "a:model", ".")
    trained("cp", "a:model", "renamed")
    trained("cp", "a:result.json", "inside/")
    for path in ["model/serve", "renamed/serve", "inside/result.json"]:
        assert (trained.folder / path).is_file()
    assert trained("cp", "a:result.json", "-").stdout == '{"loss": 1}\n'


def test_what_cannot_be_copied_is_named(trained):
    assert "missing" in trained("cp", "a:missing", ".", status=1).stderr
    assert "a folder cannot go" in trained("cp", "a:model", "-", status=1).stderr
    assert "name a job" in trained("cp", "a-master-0:", ".", status=2).stderr
    assert "cannot read absent" in trained("cp", "absent", "a:", status=1).stderr

    elsewhere = trained.root / "elsewhere"
    elsewhere.mkdir()
    (trained.folder / "model").symlink_to(elsewhere)
    assert "is a link or a file" in trained("cp", "a:", ".", status=1).stderr
    assert list(elsewhere.iterdir()) == []


def test_a_file_goes_into_a_folder_of_the_job(trained):
    trained.write("notes", "read me")
    trained("cp", "notes", "a:model")
    assert trained("cp", "a:model/notes", "-").stdout == "read me"


def test_a_folder_goes_to_a_claim_and_back(wherry):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    wherry.apply({**claim, "spec": spec})
    larger_than_an_object = os.urandom(5 << 20)
    wherry.write("corpus/deep/empty", "")
    (wherry.folder / "corpus/large").write_bytes(larger_than_an_object)
    assert "copied 2 files" in wherry("cp", "corpus", "pvc/data:").stderr
    wherry("cp", "pvc/data:corpus", "back")
    assert (wherry.folder / "back/large").read_bytes() == larger_than_an_object
    assert (wherry.folder / "back/deep/empty").read_bytes() == b""
