"""Following an elastic job, and the commands around `wherry train`. No framework is imported."""

import re
import shutil
import sys

import numpy as np
import pytest
import yaml

from harness import TOOLS, elastic_job, gate, job, role, until
from train_harness import FLAGS, MODEL, planned, write_project

IDLE = gate("end")


@pytest.fixture
def wherry(wherry):
    write_project(wherry)
    return wherry


def test_a_failure_gives_its_reason_and_fills_the_log_file(wherry):
    wherry.write("zoo/nets/small.py", MODEL + "    import os; raise OSError(os.environ['WHY'])")
    flags = "--num_workers=1", "--log_file_path=job.log"
    result = wherry("train", *FLAGS, *flags, status=1, env={"WHY": "the disk is on fire"})
    assert "the disk is on fire" in result.stderr.split("failed:")[1]
    assert "OSError: the disk is on fire" in (wherry.folder / "job.log").read_text()


def test_describe_and_scale(wherry):
    said = (
        "echo progress: epoch=2/3 records=50/200 rate=3400 loss=0.125 workers=1 version=5 left=90s;"
        f"echo evaluation: version=4 accuracy=0.98; {IDLE}"
    )
    wherry.apply(
        elastic_job("a", wherry.folder, Master=role(said), PS=role(IDLE), Worker=role(IDLE))
    )
    until(lambda: "accuracy 0.98 (version 4)" in wherry("describe", "a").stdout)
    described = wherry("describe", "a").stdout
    assert "epoch 2/3, 25%, 3400 records/s, loss 0.125, 1 worker, 90s left" in described
    assert "50 of 200 (version 5)" in described and re.search(r"Worker +1 ", described)
    assert ",eval_accuracy,step,4,0.98," in wherry("metrics", "a", "-o", "csv").stdout

    assert "scaled to 3 workers" in wherry("scale", "a", "--workers", "3").stdout
    until(lambda: "elasticdl-a-worker-2" in wherry.pods("a"))
    assert "needs --workers" in wherry("scale", "a", status=2).stderr
    assert "limit" in wherry("scale", "a", "--workers=99999", status=1).stderr
    wherry.apply(job("fixed", Worker=role("true")))
    assert "not elastic" in wherry("scale", "fixed", "--workers=2", status=1).stderr
    wherry.write("end", "")
    wherry.finish("a")
    assert "already finished" in wherry("scale", "a", "--workers=2", status=1).stderr


def test_results_are_named_and_can_start_another_job(wherry):
    saves = role('mkdir -p "$WHERRY_OUTPUT/checkpoints/version-1"')
    manifest = elastic_job("a", wherry.folder, Master=saves, PS=role("true"), Worker=role("true"))
    manifest["spec"]["settings"]["output"] = "exported"
    del manifest["spec"]["settings"]["checkpointDir"]
    said = wherry("run", "-f", "-", stdin=yaml.safe_dump(manifest)).stderr
    assert "the model is in exported\n" in said
    settings = planned(wherry, "--checkpoint_dir_for_init=a:checkpoints")["spec"]["settings"]
    assert f"its checkpoints are in {settings['initialCheckpoint']}\n" in said


def test_convert_runs_the_built_in_package(wherry):
    np.savez(wherry.folder / "arrays.npz", x=np.ones((3, 2)), label=np.arange(3))
    assert "wrote 3 records" in wherry("convert", "arrays.npz", "--no-shuffle", "-o", "out").stdout
    assert "--output" in wherry("convert", "arrays.npz", status=2).stderr
    assert "needs python3" in wherry("convert", "x", status=1, env={"PATH": "/none"}).stderr


def test_the_installed_elasticdl_command(wherry, tmp_path):
    source = shutil.copytree(wherry("package").stdout.strip(), tmp_path / "source")
    site = tmp_path / "site"
    install = [TOOLS / "uv", "pip", "install", "--offline", "--no-cache", "--no-deps"]
    wherry.execute(
        [*install, "--no-build-isolation", "-p", sys.executable, "--target", site, source]
    )
    assert (site / "wherry/data/_records.so").is_file()

    def elasticdl(*words, program=(site / "bin/elasticdl",), **options):
        return wherry.execute([*program, *words], env={"PYTHONPATH": str(site)}, **options)

    result = elasticdl("train", *FLAGS, "--job_name=a", "--num_epoch=3", "--what", "ever")
    assert result.stdout == "a\n" and "there is no flag --what" in result.stderr
    assert wherry.get("jobs", "a")["spec"]["settings"]["epochs"] == 3
    module = sys.executable, "-m", "elasticdl.python.elasticdl.client"
    again = elasticdl("train", *FLAGS, "--job_name=a", program=module, status=1)
    assert "pick another --job_name" in again.stderr
    assert "nothing to clean" in elasticdl("clean", "--all").stdout
    assert "Nothing needs building" in elasticdl("zoo", "build", ".", "--image=x").stdout
    elasticdl("zoo", "visit", status=2)
