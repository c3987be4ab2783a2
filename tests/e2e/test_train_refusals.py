"""What `wherry train` refuses before any worker starts, and what it must not."""

import pytest
import yaml

from train_harness import FLAGS, MODEL, claim, planned, refusal, write_project


@pytest.fixture
def wherry(wherry):
    write_project(wherry)
    yield wherry
    assert wherry.get("jobs")["items"] == []


def test_a_wrong_model_def_lists_what_was_found(wherry):
    wherry.write(
        "zoo/other.py", "import tensorflow; raise SystemExit\ndef build(): ...\ndef loss(): ..."
    )
    for model_def, fault in [
        ("nets.small.net", "zoo/nets/small.py has no net"),
        ("small.Net", "there is no file zoo/small.py"),
        ("nets/small.py", "it must be FILE.NAME"),
        ("Net", "it must be FILE.NAME"),
    ]:
        said = refusal(wherry, f"--model_def={model_def}")
        assert fault in said and "found nets.small.Net, other.build\n" in said
    assert "there is no folder zo;" in refusal(wherry, "--model_zoo=zo")
    assert "data holds no model" in refusal(wherry, "--model_zoo=data")
    assert "other.py has no optimizer" in refusal(wherry, "--model_def=other.build")
    assert "has no los; define it, or name another with --loss; found loss," in refusal(
        wherry, "--loss=los"
    )
    wherry.write("zoo/broken.py", "\ndef (")
    assert "zoo/broken.py:2: " in refusal(wherry, "--model_def=broken.Net")


def test_what_might_be_right_is_let_through(wherry):
    for source in [
        "from nets.small import *",
        "from nets.small import Net as Model, loss, optimizer",
        "try:\n  Model, (loss, optimizer) = make()\nexcept ImportError: pass",
        "def fill():\n  global Model, loss, optimizer",
        "def fill():\n  globals().update(names)",
        "def __getattr__(name): ...",
    ]:
        wherry.write("zoo/odd/__init__.py", source)
        planned(wherry, "--model_def=odd.Model", "--callbacks=callbacks")


def test_no_data(wherry):
    (wherry.folder / "none").mkdir()
    wherry.write("blank.csv", "")
    assert "--training_data: there is no file or folder 'dta'" in refusal(
        wherry, "--training_data=dta"
    )
    assert "--validation_data: none holds no data" in refusal(wherry, "--validation_data=none")
    assert "blank.csv is empty" in refusal(wherry, "--training_data=blank.csv")
    planned(wherry, "--training_data=~/data", env={"HOME": str(wherry.folder)})

    wherry.write("zoo/nets/small.py", MODEL + "    def custom_data_reader(data_origin): ...")
    planned(wherry, "--training_data=a table")


def test_data_on_volumes(wherry):
    on_host = f"--volume=host_path={wherry.folder},mount_path=/mnt/in"
    planned(wherry, on_host, "--training_data=/mnt/in/data", "--model_zoo=/mnt/in/zoo")
    assert "in the host_path" in refusal(wherry, on_host, "--training_data=/mnt/in/dta")

    in_claim = "--volume=claim_name=files,mount_path=/in,sub_path=data", "--training_data=/in"
    assert "there is no claim files in the namespace default" in refusal(wherry, *in_claim)
    wherry.apply(claim("files"))
    assert "--training_data, in the claim files: " in refusal(wherry, *in_claim)
    wherry("cp", "data", "pvc/files:")
    planned(wherry, *in_claim)


@pytest.mark.parametrize("mode", ["evaluate", "predict"])
def test_the_first_checkpoint(wherry, mode):
    data = "--validation_data=data" if mode == "evaluate" else "--prediction_data=data"
    command = mode, *FLAGS[:2], data
    assert "needs --checkpoint_dir_for_init" in wherry(*command, status=2).stderr
    for path, said in [("saved/version-4", "no checkpoint in saved/version-4"), ("old:", '"old"')]:
        assert said in wherry(*command, f"--checkpoint_dir_for_init={path}", status=1).stderr
    result = wherry(*command, "--checkpoint_dir_for_init=saved", "--num_epochs=1", "--dry-run")
    settings = yaml.safe_load(result.stdout)["spec"]["settings"]
    assert settings["mode"] == mode and "epochs" not in settings


def test_a_request_that_can_never_fit(wherry):
    assert "can never start here" in refusal(wherry, "--worker_resource_request=cpu=4096")
