"""A disk that is full, and a folder that is gone."""

import json
import subprocess

import pytest

from harness import PROGRAM, gate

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


@needs_mounts
def test_a_job_waits_for_room_and_says_why(wherry):
    script = """
        wherry run -- true
        cat /dev/zero > $WHERRY_HOME/filler 2> /dev/null
        wherry run --name a -d -- echo ran > /dev/null
        until wherry why a > why; grep -q 'No space' why; do sleep 0.1; done
        rm $WHERRY_HOME/filler
        wherry wait a > /dev/null && wherry logs a"""
    assert on_a_small_disk(wherry, script) == "ran\n"
    why = " ".join((wherry.folder / "why").read_text().split())
    assert "No space left on device; free some disk space" in why
    assert "It goes on by itself once there is room" in why


@needs_mounts
def test_a_step_keeps_its_outputs_once_there_is_room(wherry):
    step = f"""echo once >> /mnt/starts; seq 100000 > /mnt/data
        cat /dev/zero > {wherry.home}/filler; true"""
    mounts = [{"name": "outside", "mountPath": "/mnt"}]
    template = {
        "name": "make",
        "container": {"image": "host", "command": ["sh", "-c", step], "volumeMounts": mounts},
        "outputs": {"artifacts": [{"name": "data", "path": "/mnt/data"}]},
    }
    volumes = [{"name": "outside", "hostPath": {"path": str(wherry.folder)}}]
    workflow = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": "a"},
        "spec": {"entrypoint": "make", "templates": [template], "volumes": volumes},
    }
    wherry.write("a.yaml", json.dumps(workflow))
    script = """
        wherry pipeline run a.yaml --name a -d > /dev/null || exit
        until wherry why a > why; grep -q 'No space' why; do sleep 0.1; done
        rm $WHERRY_HOME/filler
        wherry wait a > /dev/null && wherry describe a > described && cat starts"""
    assert on_a_small_disk(wherry, script) == "once\n"
    assert "make wrote its output data, which cannot be kept" in (wherry.folder / "why").read_text()
    assert "No space" not in (wherry.folder / "described").read_text()


@needs_mounts
def test_a_follower_hears_that_the_store_is_full(wherry):
    ballast = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "NAME"}}
    wherry.write("ballast", json.dumps(ballast | {"data": {"a": "x" * 900_000}}))
    script = f"""
        {PROGRAM} run --name a -- sh -c 'touch started; {gate("go")}' 2> told &
        {gate("started")}
        cat /dev/zero > $WHERRY_HOME/filler 2> /dev/null
        n=0
        until grep -q 'disk space' told && [ -s refused ]; do
            n=$((n + 1))
            sed s/NAME/c$n/ ballast | wherry apply -f - > /dev/null 2>> refused
        done
        touch go
        rm $WHERRY_HOME/filler
        wait $!"""
    on_a_small_disk(wherry, script)
    assert "disk is full; free some disk space" in (wherry.folder / "refused").read_text()
    assert "It then carries on by itself" in (wherry.folder / "told").read_text()


@needs_mounts
def test_a_server_that_can_make_no_file_blames_the_disk(wherry):
    script = """
        mount -o remount,nr_inodes=200 $WHERRY_HOME
        wherry run -- true
        wherry stop
        rm -f $WHERRY_HOME/wherry.db-wal
        n=0
        while true > $WHERRY_HOME/filler$n; do n=$((n + 1)); done
        wherry get jobs 2>&1
        true"""
    said = on_a_small_disk(wherry, script)
    assert "cannot open the store" in said
    assert "free some disk space" in said


def test_a_job_from_a_deleted_folder_runs_nowhere_else(wherry):
    script = f"mkdir gone && cd gone && rmdir ../gone && exec {PROGRAM} run -- pwd"
    result = wherry.execute(["sh", "-c", script], status=126)
    assert result.stdout == ""
    assert f"cannot enter the folder {wherry.folder}/gone (deleted)" in result.stderr
