import contextlib
import io
import json
import os
import socket
import sqlite3
import stat
import tarfile

import psutil
import pytest
import yaml
from keeping_harness import contents, names, relay, until_stopped, with_small_disk

from access_harness import visit
from harness import Wherry, gate, job, role, until
from notebook_harness import notebook

ODD_NAMES = ["é.txt", "e\u0301.txt", os.fsdecode(b"\xff\n"), "n" * 200]


def config_map(name, text=""):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"a": text},
    }


def containers(wherry):
    """Their first processes, without the short-lived ones that those start."""
    shims = psutil.Process(wherry.status()["pid"]).children()
    return [each for shim in shims for each in children_of(shim)]


def children_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.children()
    return []


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A stopped home with one finished job, and the backup `archive` of it."""
    wherry = Wherry(tmp_path_factory.mktemp("saved"), {"cgroups": False})
    wherry("run", "--name", "old", "--", "sh", "-c", 'echo hello; echo 1 > "$WHERRY_OUTPUT/model"')
    wherry.finish("old")
    wherry("stop")
    (wherry.home / "outputs/weights").write_bytes(b"w" * 500_000)
    wherry.archive = wherry.root / "b.tar"
    wherry("backup", wherry.archive)
    assert not (wherry.home / "wherry.sock").exists()
    yield wherry
    assert not wherry.close()


def test_work_comes_back_suspended_and_the_original_is_left_alone(wherry, make_wherry):
    go = wherry.root / "go"
    script = f'echo "$WHERRY_HOME"; {gate(go)}'
    bare = role(script, restart="Always", name="a")["template"]["spec"]
    wherry.apply(
        job("busy", Worker=role(script, replicas=2)),
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": bare},
    )
    wherry("pipeline", "run", relay(wherry, f"echo waiting; {gate(go)}"), "--name", "flow", "-d")
    until(lambda: "waiting" in wherry.logs("flow"))
    until(lambda: wherry.logs("busy").count(str(wherry.home)) == 2)
    until(lambda: wherry.logs("pod/bare"))
    shells = containers(wherry)
    assert len(shells) == 4
    wherry("backup", wherry.root / "b.tar.gz")

    copy = make_wherry()
    said = copy("restore", wherry.root / "b.tar.gz").stderr
    assert "tfjob/busy" in said and "run/flow" in said and "before" not in said
    until(lambda: all(pod["status"]["phase"] == "Failed" for pod in copy.get("pods")["items"]))
    until_stopped(copy, "jobs", "busy")
    until_stopped(copy, "runs", "flow")
    assert copy.logs("busy").count(str(wherry.home)) == 2
    assert not copy.processes() and all(each.is_running() for each in shells)

    go.touch()
    assert copy("resume", "busy").stdout.count(str(copy.home)) == 2
    copy("resume", "flow")
    assert copy.logs("flow").count("made") == 1 and "kept" in copy.logs("flow")
    assert not copy.get("jobs", "busy")["status"]["progress"]["retries"]
    assert str(wherry.home) not in json.dumps(copy.get("runs", "flow"))
    copy("delete", "flow")
    until(lambda: not list(copy.home.glob("artifacts/*/*/*")))
    wherry("wait", "flow", "busy")
    wherry("cp", "flow:make/data", ".")
    assert wherry.get("jobs", "busy")["status"]["progress"]["attempt"] == 0


def test_sweeps_schedules_and_notebooks_start_nothing_by_themselves(wherry, make_wherry):
    go = wherry.root / "go"
    sweep = ("--sweep", "n=1,2", "--parallel", "1")
    wherry("run", "--name", "tune", *sweep, "-d", "--", "sh", "-c", f"echo {{n}}; {gate(go)}")
    wherry("pipeline", "schedule", relay(wherry), "--name", "yearly", "--cron", "0 0 0 1 1 *")
    wherry.apply(
        notebook("lab", {"wherry.dev/guarded": "true"}, command=["sh", "-c", gate("never")])
    )
    until(lambda: wherry.logs("tune") and len(wherry.get("pods")["items"]) == 2)
    wherry("backup", wherry.root / "b.tar")

    copy = make_wherry()
    said = copy("restore", wherry.root / "b.tar").stderr
    assert all(name in said for name in ("sweep/tune ", "recurringrun/yearly", "notebook/lab"))
    until(lambda: copy.why("lab")["state"] == "Suspended")
    until_stopped(copy, "sweeps", "tune")
    assert names(copy, "jobs") == ["tune-0"] and not copy.processes()
    go.touch()
    copy("resume", "tune")
    assert copy.get("sweeps", "tune")["status"]["progress"]["trials"]["succeeded"] == 2


def test_files_come_back_as_they_were(wherry, make_wherry):
    wherry("run", "--name", "a", "--", "sh", "-c", 'touch "$WHERRY_OUTPUT/first"')
    (output,) = wherry.home.glob("outputs/*/*")
    for name in ODD_NAMES:
        (output / name).write_bytes(os.fsencode(name))
    (output / "link").symlink_to(wherry.write("outside", "not in the home"))
    os.link(output / "first", output / "second")
    os.symlink(ODD_NAMES[2], output / "odd link")
    os.mkfifo(output / "pipe")
    (output / "closed").mkdir()
    (output / "closed/script").touch(0o750)
    (output / "closed").chmod(0o500)
    for name, offsets in {"holed": [0, 3 << 29], "hollow": []}.items():
        with (output / name).open("wb") as holed:
            for offset in offsets:
                os.pwrite(holed.fileno(), b"data", offset)
            holed.truncate(2 << 30)
    (wherry.home / "environments/0-a").mkdir(parents=True)

    said = wherry("backup", "b.tar").stderr
    assert "1 job," in said and "leaves out" in said
    archive = wherry.folder / "b.tar"
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600 and archive.stat().st_size < 1 << 20
    listed = wherry.execute(["tar", "tf", archive]).stdout
    assert listed.startswith("wherry-backup/backup.json\nwherry-backup/home/wherry.db\n")
    assert "environments" not in listed and "/pods/" not in listed

    copy = make_wherry()
    copy.execute(["sh", "-c", 'cat "$1" | "$0" restore -', copy.program, archive])
    back = copy.home / output.relative_to(wherry.home)
    assert all((back / name).read_bytes() == os.fsencode(name) for name in ODD_NAMES)
    assert (back / "link").readlink() == wherry.folder / "outside"
    assert (back / "odd link").read_bytes() == b"\xff\n"
    assert (back / "second").samefile(back / "first")
    for name in ("closed", "closed/script", "holed", "hollow"):
        was, now = (output / name).stat(), (back / name).stat()
        assert (now.st_mode, now.st_size, int(now.st_mtime)) == (
            was.st_mode,
            was.st_size,
            int(was.st_mtime),
        )
    with (back / "holed").open("rb") as holed:
        assert os.pread(holed.fileno(), 5, 3 << 29) == b"data\0"
    assert (back / "holed").stat().st_blocks < 1 << 13


def test_a_snapshot_is_of_one_moment_however_slow_its_reader(wherry, monkeypatch):
    api = visit(wherry)
    route = "/api/v1/namespaces/default/configmaps"

    def fill(prefix):
        for number in range(12):
            assert api.post(route, json=config_map(f"{prefix}{number}", "x" * 500_000)).ok

    fill("before")
    assert api.get("/wherry/v1/snapshot").status_code == 403
    monkeypatch.chdir(wherry.home)
    with socket.socket(socket.AF_UNIX) as link:
        link.connect("wherry.sock")
        link.sendall(b"GET /wherry/v1/snapshot HTTP/1.0\r\nHost: localhost\r\n\r\n")
        reply = link.recv(1)
        # More than the journal holds between checkpoints.
        fill("after")
        assert api.delete(f"{route}/before0").ok
        reply += link.makefile("rb").read()
    (wherry.root / "copy.db").write_bytes(reply.partition(b"\r\n\r\n")[2])
    with contextlib.closing(sqlite3.connect(wherry.root / "copy.db")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        found = copy.execute("SELECT name FROM objects WHERE length(body) > 99999").fetchall()
    assert sorted(found) == sorted((f"before{number}",) for number in range(12))


@pytest.mark.parametrize("is_linked", [False, True], ids=["in the home", "behind a link"])
def test_a_killed_servers_last_commits_are_in_the_backup(wherry, make_wherry, is_linked):
    if is_linked:
        wherry.status()
        wherry("stop")
        store = wherry.home / "wherry.db"
        store.symlink_to(store.rename(wherry.root / "elsewhere.db"))
    wherry.apply(config_map("last"))
    wherry.kill_server()
    until(lambda: wherry("backup", wherry.root / "b.tar", status=None).returncode == 0)
    copy = make_wherry()
    copy("restore", wherry.root / "b.tar")
    assert names(copy, "configmaps") == ["last"]


def test_a_live_home_is_set_aside_and_can_be_had_back(saved, wherry):
    wherry("run", "--name", "new", "-d", "--", "sh", "-c", f"echo mine; {gate('never')}")
    until(lambda: wherry.logs("new"))
    assert "wherry stop --all" in wherry("restore", saved.archive, status=1).stderr
    assert wherry.processes("new")
    wherry("suspend", "new")
    assert "the server was stopped" in wherry("restore", saved.archive).stderr
    assert names(wherry, "jobs") == ["old"] and wherry.logs("old") == "hello\n"

    (aside,) = wherry.home.glob("before-restore-*")
    wherry("backup", "undo.tar", env={"WHERRY_HOME": str(aside)})
    wherry("restore", "undo.tar")
    assert wherry.logs("new") == "mine\n"


@pytest.mark.parametrize(
    "point",
    [
        "restore-moved:2",
        *(
            pytest.param(point, marks=pytest.mark.thorough)
            for point in ["restore-planned:1", *(f"restore-moved:{n}" for n in range(3, 14))]
        ),
    ],
)
def test_the_next_server_finishes_a_restore_that_was_killed(saved, wherry, point):
    wherry.apply(config_map("mine"))
    wherry("stop")
    before = contents(wherry.home)
    wherry("restore", saved.archive, env={"WHERRY_CRASH": point}, status=-9)
    assert wherry.logs("old") == "hello\n"
    (aside,) = wherry.home.glob("before-restore-*")
    assert contents(aside) == before
    assert not list(wherry.home.glob("restoring*"))


def test_a_restore_that_never_began_is_forgotten(saved, wherry):
    wherry.apply(config_map("mine"))
    wherry("restore", saved.archive, env={"WHERRY_CRASH": "restore-planned:1"}, status=-9)
    os.utime(wherry.home / "restoring.ready.json", (0, 0))
    wherry("stop")
    assert names(wherry, "configmaps") == ["mine"]


def rewritten(archive, change):
    result = io.BytesIO()
    with tarfile.open(archive) as old, tarfile.open(fileobj=result, mode="w") as new:
        for member in old:
            data = change(member, old.extractfile(member).read() if member.isfile() else b"")
            if data is not None:
                member.size = len(data)
                new.addfile(member, io.BytesIO(data))
    return result.getvalue()


def test_a_bad_archive_changes_nothing(saved, wherry):
    whole = saved.archive.read_bytes()

    def newer(key):
        def change(member, data):
            is_description = member.name.endswith("backup.json")
            return json.dumps(json.loads(data) | {key: 99}).encode() if is_description else data

        return rewritten(saved.archive, change)

    def leaving(member, data):
        member.name = member.name.replace("/model", "/../../../../../model")
        return data

    cases = [
        (b"", "no backup of Wherry's"),
        (whole[: len(whole) // 2], "damaged or incomplete"),
        (whole.replace(b"F hello", b"F jello"), "checksum is wrong"),
        (rewritten(saved.archive, lambda m, d: None if "sum.json" in m.name else d), "too soon"),
        (rewritten(saved.archive, leaving), "no backup has an entry like"),
        (newer("format"), "newer format"),
        (newer("storeFormat"), "newer format"),
    ]
    for data, complaint in cases:
        (wherry.folder / "bad.tar").write_bytes(data)
        assert complaint in wherry("restore", "bad.tar", status=1).stderr
    (wherry.folder / "bad.tar").write_bytes(cases[2][0])
    piped = ["sh", "-c", 'cat bad.tar | "$0" restore -', wherry.program]
    assert "checksum is wrong" in wherry.execute(piped, status=1).stderr
    assert "1 job," in wherry("restore", saved.archive, "--dry-run").stderr
    assert not list(wherry.home.iterdir())


def test_no_link_in_an_archive_leads_a_restore_outside(saved, wherry):
    outside = wherry.write("outside", "mine")
    outside.chmod(0o600)
    top = "wherry-backup/home/outputs"
    cases = [
        [("/a", tarfile.SYMTYPE, outside.parent, b""), ("/a/outside", tarfile.REGTYPE, "", b"x")],
        [("/a", tarfile.SYMTYPE, outside, b""), ("/b", tarfile.LNKTYPE, f"{top}/a", b"x")],
        [("/a", tarfile.LNKTYPE, outside, b"")],
        [("/.", tarfile.SYMTYPE, outside.parent, b"")],
    ]
    for entries in cases:
        with (
            tarfile.open(saved.archive) as old,
            tarfile.open(wherry.folder / "bad.tar", "w") as new,
        ):
            description = old.next()
            new.addfile(description, old.extractfile(description))
            for name, kind, target, data in entries:
                entry = tarfile.TarInfo(top + name)
                entry.type, entry.linkname, entry.size = kind, str(target), len(data)
                entry.mode, entry.pax_headers = 0o777, {"comment": "a hard link may have bytes"}
                new.addfile(entry, io.BytesIO(data))
        # From a pipe, it unpacks before it has seen the end.
        piped = ["sh", "-c", 'cat bad.tar | "$0" restore -', wherry.program]
        said = wherry.execute(piped, status=1).stderr
        assert (outside.read_text(), stat.S_IMODE(outside.stat().st_mode)) == ("mine", 0o600)
        assert "nothing was restored" in said and "too soon" not in said


def test_what_a_backup_or_a_restore_skips_stays_in_place(saved, make_wherry):
    saved("backup", "records.tar", "--skip-files")
    assert "/outputs" not in saved.execute(["tar", "tf", "records.tar"]).stdout
    copy = make_wherry({"capacity": {"cpu": 1}})
    (copy.home / "outputs").mkdir()
    copy("restore", saved.folder / "records.tar", "--keep-config")
    assert (copy.home / "outputs").is_dir()
    assert yaml.safe_load((copy.home / "config.yaml").read_text()) == {"capacity": {"cpu": 1}}


def test_what_could_not_be_restored_is_left_out_and_named(saved, wherry, make_wherry):
    wherry("restore", saved.archive)
    deep = f"for n in $(seq 25); do mkdir {'d' * 200}; cd -P {'d' * 200}; done; ln -s a b"
    wherry.execute(["sh", "-ec", deep], cwd=wherry.home / "outputs")
    said = wherry("backup", wherry.root / "b.tar", status=1).stderr
    assert "cannot read outputs/ddd" in said and "lacks 1 file" in said
    make_wherry()("restore", wherry.root / "b.tar")


def test_only_an_earlier_backup_is_replaced(saved, wherry):
    notes = saved.write("notes.txt", "mine")
    assert "is no backup" in saved("backup", notes, status=1).stderr
    assert notes.read_text() == "mine"
    assert "outside the home" in saved("backup", saved.home / "outputs/b.tar", status=1).stderr
    assert "is a folder" in saved("backup", ".", status=2).stderr
    assert "nothing to back up" in wherry("backup", "b.tar", status=1).stderr
    assert not list(wherry.folder.iterdir())


def test_a_full_disk_spoils_no_earlier_backup_and_no_home(saved, wherry):
    disk = wherry.root / "disk"
    disk.mkdir()
    small = with_small_disk(disk, saved.archive.stat().st_size * 3 // 2)
    script = """cp "$2" "$1/b.tar"; ! "$0" backup "$1/b.tar"; cmp "$2" "$1/b.tar"; ls -A "$1"
        ! WHERRY_HOME="$1/home" "$0" restore "$2"; ls -A "$1/home" """
    ran = saved.execute([*small, "sh", "-ec", script, saved.program, disk, saved.archive])
    assert ran.stdout == "b.tar\n"
    assert "No space left on device; make room" in ran.stderr and "free; make room" in ran.stderr


def test_a_home_that_is_a_volume_keeps_its_mounted_config(saved, wherry):
    """As in the server's pod on a cluster."""
    script = """cd "$WHERRY_HOME"; touch config.yaml; mount -B "$2" config.yaml
        "$0" restore "$1"; cat config.yaml outputs/*/*/model"""
    words = ["sh", "-ec", script, wherry.program, saved.archive, wherry.write("config", "{}\n")]
    assert wherry.execute([*with_small_disk(wherry.home, "64m"), *words]).stdout == "{}\n1\n"
