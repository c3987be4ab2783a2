"""Workflows among the tests of kfp 1.8, as they are."""

import pytest
from pipeline_harness import UPSTREAM_V1, start_run

pytestmark = pytest.mark.slow

NAMES = [
    "coin",
    "recursive_while",
    "withitem_nested",
    "withparam_global",
    "loop_over_lightweight_output",
    "input_artifact_raw_value",
    "parallelfor_item_argument_resolving",
    "volumeop_dag",
]


@pytest.mark.parametrize("name", NAMES)
def test_it_succeeds(server, public_file, name):
    file = public_file(f"sdk/python/tests/compiler/testdata/{name}.yaml", UPSTREAM_V1)
    assert start_run(server, file).finish("Succeeded").progress["steps"]["done"] > 0
