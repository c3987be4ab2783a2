import subprocess
import sys

import pytest

from harness import ROOT


def check(root):
    command = [sys.executable, ROOT / "scripts/check-layers.py", root]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def check_include(root, source, header):
    file = root / source
    file.parent.mkdir(parents=True)
    file.write_text(f"#pragma once\n#include {header}\n")
    return check(root)


@pytest.mark.parametrize(
    ("source", "header", "reason"),
    [
        ("base/a.c", '"model/kinds.h"', "model/ comes after base/"),
        ("store/a.h", "<server/http.h>", "server/ comes after store/"),
        ("base/a.c", '"base/../cli/cli.h"', "its path from src/"),
        ("cluster/a.c", '"local/local.h"', "its path from src/"),
        ("shim/a.c", "<glib.h>", "libc alone"),
        ("trainer/a.c", '"shim/protocol.h"', "base/ alone"),
        ("shim/a.c", '"base/text.h"', "base/ comes after shim/"),
        ("control/training/a.c", '"cluster/local/ports.h"', "only app/ names a back end"),
        ("cluster/a.c", '"cluster/kube/kube.h"', "only app/ names a back end"),
        ("cluster/kube/a.c", '"cluster/local/ports.h"', "only app/ names a back end"),
    ],
)
def test_refuses(tmp_path, source, header, reason):
    result = check_include(tmp_path, source, header)
    assert result.returncode == 1
    assert f"{source}:2: " in result.stderr
    assert reason in result.stderr


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("base/a.c", '"shim/protocol.h"'),
        ("base/a.c", "<glib.h>"),
        ("shim/a.c", "<sys/wait.h>"),
        ("cluster/local/a.c", '"cluster/local/ports.h"'),
        ("control/a.c", '"cluster/cluster.h"'),
        ("app/a.c", '"cluster/kube/kube.h"'),
    ],
)
def test_allows(tmp_path, source, header):
    result = check_include(tmp_path, source, header)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_new_folder_must_be_given_a_place(tmp_path):
    result = check_include(tmp_path, "extra/a.c", "<stdio.h>")
    assert result.returncode == 1
    assert "is in no layer" in result.stderr


def test_finding_nothing_to_check_is_a_failure(tmp_path):
    assert check(tmp_path).returncode == 1
