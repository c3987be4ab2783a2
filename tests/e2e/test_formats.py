"""Homes that earlier releases wrote. Add one for each new format, and never edit an old one."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

HOMES = sorted((Path(__file__).parent / "homes").iterdir())


@pytest.mark.parametrize("home", HOMES, ids=lambda home: home.name)
def test_an_old_home_opens_whole(wherry, home):
    shutil.copytree(home, wherry.home, dirs_exist_ok=True)
    with contextlib.closing(sqlite3.connect(wherry.home / "wherry.db")) as store:
        store.executescript((home / "wherry.sql").read_text())
    assert wherry.logs("failed") == "last words\n"
    assert wherry.why("failed")["exitCode"] == 7
    assert wherry("resume", "suspended").stdout == "kept step 5\n"
    assert wherry.logs("suspended") == "saved\nkept step 5\n"
