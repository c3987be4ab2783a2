"""scripts/bench, as far as its figures do not matter."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT


def bench(*words, **variables):
    command = [ROOT / "scripts/bench", "--no-setup", *words]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def test_a_wrong_name_is_refused_with_the_right_ones():
    result = bench("slurp")
    assert result.returncode == 2
    assert "there is no benchmark slurp" in result.stderr and "slurm" in result.stderr


def test_a_failure_is_a_row_and_the_rest_still_run_without_a_network(tmp_path):
    program = tmp_path / "wherry"
    program.write_text(f"""#!/bin/sh
[ $WHERRY_BENCH_NAME = queue ] && {{ echo out of order >&2; exit 1; }}
ip -oneline link show up >{shlex.quote(str(tmp_path))}/links
exec {shlex.quote(str(PROGRAM))} "$@"
""")
    program.chmod(0o755)
    result = bench("--smoke", "queue", "jobs", WHERRY_PROGRAM=str(program))
    if "cannot make a network namespace" in result.stderr:
        pytest.skip("needs a network namespace")
    assert result.returncode == 1, result.stderr

    folder = Path(result.stderr.rpartition("saved in ")[2].strip())
    failed, *rows = map(json.loads, (folder / "table.jsonl").read_text().splitlines())
    assert (failed["name"], failed["verdict"]) == ("queue", "FAILED")
    assert "out of order" in failed["figures"]
    assert [(row["name"], row["most"]) for row in rows] == [("jobs", 8), ("jobs", 1.2)]
    for row in rows:
        assert row["verdict"] == ("met" if row["value"] <= row["most"] else "MISSED")
        assert row["what"] in result.stdout
    assert result.stdout == (folder / "table.md").read_text()
    assert [line.split()[1] for line in (tmp_path / "links").read_text().splitlines()] == ["lo:"]


@pytest.mark.thorough
def test_the_benchmark_on_a_cluster_runs_to_its_end():
    result = bench("--smoke", "cluster", WHERRY_PROGRAM=str(PROGRAM))
    if "cannot make a network namespace" in result.stderr or "skipped |" in result.stdout:
        pytest.skip("needs a network namespace, and Kubernetes from `scripts/test-cluster`")
    assert result.returncode == 0, result.stderr
    assert "until every pod exists / a plain client" in result.stdout
