import os
import subprocess
import sys

import pytest

from harness import PROGRAM, ROOT

# The tests import the checkout's Python, and give it the library that the program carries.
sys.path.insert(0, str(ROOT / "python"))


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The folder of Python packages that workers get."""
    folder = tmp_path_factory.mktemp("package") / "python"
    subprocess.run([PROGRAM, "carry", "python", folder], check=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def library(package):
    from wherry.data import native

    native.LIBRARY = package / "wherry" / "data" / "_records.so"
    return native.LIBRARY


@pytest.fixture
def python(package, tmp_path):
    """Runs Python with those packages, in the test's folder."""

    def run(*arguments, **options):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(package), "OMP_NUM_THREADS": "1"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            **options,
        )

    return run
