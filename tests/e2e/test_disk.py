"""A disk that is full, and a folder that is gone."""

import subprocess

import pytest

from harness import PROGRAM

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
DROPPED = "[wherry: the disk was full, so output was dropped here]"
FILL = "cat /dev/zero > $WHERRY_OUTPUT/filler 2> /dev/null"

needs_mounts = pytest.mark.skipif(
    subprocess.run([*OWN_MOUNTS, "true"], check=False).returncode != 0,
    reason="needs a mount namespace",
)


def on_a_small_disk(wherry, script):
    """Runs shell with a home of 16 MiB that nobody else sees, and returns its output."""
    whole = f"""
        mount -t tmpfs -o size=16m,mode=700 none $WHERRY_HOME || exit
        trap 'rm -rf $WHERRY_HOME/outputs; {PROGRAM} stop --all' EXIT
        wherry() {{ timeout 30 {PROGRAM} "$@"; }}
        {script}"""
    return wherry.execute([*OWN_MOUNTS, "sh", "-c", whole]).stdout


@needs_mounts
def test_a_job_that_fills_the_disk_fails_and_can_be_deleted(wherry):
    script = f"""
        wherry run --name a -- sh -c '{FILL}; seq 5000; exit 3' > /dev/null 2> why
        echo $?
        wherry delete a --outputs > /dev/null
        wherry run -- echo room again"""
    assert on_a_small_disk(wherry, script) == "3\nroom again\n"
    assert DROPPED in (wherry.folder / "why").read_text()


@needs_mounts
def test_a_log_marks_what_a_full_disk_dropped(wherry):
    # More than a pipe holds, so that most of it meets the full disk.
    command = f"{FILL}; seq 100000; rm $WHERRY_OUTPUT/filler; echo; echo end"
    script = f"wherry run --name a -- sh -c '{command}'; wherry logs a > stored"
    followed = on_a_small_disk(wherry, script)
    assert followed == (wherry.folder / "stored").read_text()
    before, _, after = followed.partition(DROPPED)
    whole_lines = before.splitlines()[:-1]
    assert whole_lines == [str(number + 1) for number in range(len(whole_lines))]
    assert whole_lines and after.endswith("\nend\n")


def test_a_job_from_a_deleted_folder_runs_nowhere_else(wherry):
    script = f"mkdir gone && cd gone && rmdir ../gone && exec {PROGRAM} run -- pwd"
    result = wherry.execute(["sh", "-c", script], status=126)
    assert result.stdout == ""
    assert f"cannot enter the folder {wherry.folder}/gone (deleted)" in result.stderr
