"""KFP_SOURCE names a git clone of kubeflow/pipelines, whose public test pipelines are run."""

import os
import subprocess
from pathlib import Path

import pytest
from pipeline_harness import KFP1_PYTHON, UPSTREAM_V2

from harness import Wherry


def installation(tmp_path_factory):
    wherry = Wherry(tmp_path_factory.mktemp("pipelines"))
    yield wherry
    faults = wherry.close()
    assert not faults, "\n".join(faults)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One installation for a module's tests."""
    yield from installation(tmp_path_factory)


@pytest.fixture(scope="session")
def python_server(tmp_path_factory):
    """One installation for all that run Python components, since each home installs kfp anew."""
    yield from installation(tmp_path_factory)


@pytest.fixture(scope="session")
def kfp1():
    """The Python that has kfp 1.8. Mark tests that use it `slow`."""
    if not KFP1_PYTHON.exists():
        pytest.skip("needs kfp 1.8 in .venv/kfp1; run scripts/setup")
    return KFP1_PYTHON


@pytest.fixture(scope="session")
def public_file(tmp_path_factory):
    """Copies a file out of upstream's repository, and returns the copy's path."""
    source = os.environ.get("KFP_SOURCE")
    if not source:
        pytest.skip("needs a git clone of kubeflow/pipelines in $KFP_SOURCE")

    def copy(path, commit=UPSTREAM_V2):
        file = tmp_path_factory.mktemp("public") / Path(path).name
        file.write_bytes(subprocess.check_output(["git", "-C", source, "show", f"{commit}:{path}"]))
        return file

    return copy
