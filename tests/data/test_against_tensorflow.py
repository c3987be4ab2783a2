from pathlib import Path

import pytest


@pytest.mark.slow
def test_tfrecord_and_example_agree_with_tensorflow(python):
    result = python(Path(__file__).with_name("agree_with_tensorflow.py"))
    assert result.stdout == "agreed\n", result.stderr
