"""A step's files on one machine: fixed paths, /tmp, inputs and outputs."""

import json
import subprocess
import uuid
from pathlib import Path

import pytest
from workflow_harness import start_steps, step

from harness import PROGRAM, gate, is_alive, until

AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
NO_NAMESPACES = ["unshare", "--map-root-user", "sh", "-ec"]
NO_NAMESPACES += ['echo 0 > /proc/sys/user/max_mnt_namespaces; exec "$@"', "sh"]

pytestmark = pytest.mark.skipif(
    subprocess.run([*AS_A_USER, "unshare", "-r", "-m", "true"], check=False).returncode != 0,
    reason="needs a mount namespace",
)


def start_server(wherry, wrapper):
    wherry.execute([*wrapper, PROGRAM, "get", "runs"])


@pytest.mark.parametrize("wrapper", [[], AS_A_USER], ids=["as-is", "not-root"])
def test_steps_side_by_side_have_their_own_paths(wherry, wrapper):
    start_server(wherry, wrapper)
    rare = f"wherry-{uuid.uuid4().hex[:8]}"
    paths = ["/tmp/outputs/o/data", f"/tmp/{rare}", f"/{rare}.txt", f"/{rare}/out", f"/usr/{rare}"]
    paths.append(f"{wherry.folder}/{rare}")
    scratch = f"/tmp/{rare}-scratch"

    def writer(own, other):
        script = f"""
            for path in {" ".join(paths)} {scratch}; do echo {own} > $path; done
            touch {wherry.home}/{own}
            {gate(wherry.home / other)}
            [ $(cat {scratch}) = {own} ]
            head -c 300000 /dev/zero > /tmp/outputs/large/data
            mkdir /tmp/tree; echo {own} > /tmp/tree/leaf"""
        artifacts = {"small": paths[0], "large": "/tmp/outputs/large/data", "tree": "/tmp/tree"}
        return step(
            script, parameters={f"p{i}": p for i, p in enumerate(paths)}, artifacts=artifacts
        )

    reader = step(
        f"""
        cat /tmp/inputs/small/data /{rare}/tree/leaf > /tmp/seen
        wc -c < /tmp/inputs/large/data >> /tmp/seen
        for path in /tmp/inputs/*/data /{rare}/tree/leaf; do echo spoilt | tee $path || :; done""",
        takes={
            "/tmp/inputs/small/data": "a.small",
            "/tmp/inputs/large/data": "a.large",
            f"/{rare}/tree": "b.tree",
        },
        parameters={"seen": "/tmp/seen"},
    )
    run = start_steps(wherry, a=writer("a", "b"), b=writer("b", "a"), c=reader).finish("Succeeded")
    for name in "ab":
        assert set(run.tasks()[name]["outputs"]["parameters"].values()) == {name}
    assert run.output("c", "seen").split() == ["a", "b", "300000"]
    small, large = (Path(run.artifact("a", name)["uri"]) for name in ("small", "large"))
    assert (small.read_text(), large.stat().st_size) == ("a\n", 300000)
    assert Path(run.artifact("b", "tree")["uri"], "leaf").read_text() == "b\n"
    assert small.is_relative_to(wherry.home / "artifacts" / "default")
    assert not [path for path in [*paths[1:], scratch] if Path(path).exists()]


def test_what_a_step_names_in_tmp_is_the_machines(server):
    named, spaced, unnamed = (
        Path(f"/tmp/wherry-{uuid.uuid4().hex[:8]}{x}") for x in ("", " b", "c")
    )
    try:
        for path in (named, spaced, unnamed):
            path.write_text("")
        script = f'echo 1 >> {named}; echo 2 >> "$FILE"; cd /tmp; [ ! -e {unnamed.name} ]'
        start_steps(server, a=step(script, env=[{"name": "FILE", "value": str(spaced)}])).finish(
            "Succeeded"
        )
        start_steps(server, a=step(f"echo 3 >> {named.name}", workingDir="/tmp")).finish(
            "Succeeded"
        )
        assert (named.read_text(), spaced.read_text()) == ("1\n3\n", "2\n")
    finally:
        for path in (named, spaced, unnamed):
            path.unlink()


def test_odd_outputs_fail_by_name_or_are_kept(server):
    theirs = server.write("theirs/data", "private")
    one = {"x": "/tmp/outputs/x/data"}
    faults = {
        "missing": ("true", "artifacts", "did not write its output x at /tmp/outputs/x/data"),
        "link": (f"ln -s {theirs} {one['x']}", "artifacts", "left a link as its output x"),
        "fifo": (f"mkfifo {one['x']}", "parameters", "left a special file"),
        "folder": (f"mkdir {one['x']}", "parameters", "left a folder"),
        "large": (f"truncate -s 1G {one['x']}", "parameters", "limits.parameterBytes is 2"),
        "detour": (
            f"rmdir /tmp/outputs/x; ln -s {theirs.parent} /tmp/outputs/x",
            "parameters",
            "left a link on the way",
        ),
    }
    nested = step(
        "echo 1 > /tmp/all/one; mkfifo /tmp/all/fifo; ln -s one /tmp/all/link; printf 'a\\377' > b",
        image="alpine",
        parameters={"one": "/tmp/all/one", "bytes": "b"},
        artifacts={"all": "/tmp/all"},
    )
    in_volume = step(
        "echo 2 > /tmp/outputs/x/data",
        artifacts=one,
        volumeMounts=[{"name": "v", "mountPath": "/tmp/outputs"}],
    )
    steps = {name: step(script, **{kind: one}) for name, (script, kind, _) in faults.items()}
    volumes = [{"name": "v", "emptyDir": {}}]
    run = start_steps(server, volumes=volumes, nested=nested, volume=in_volume, **steps)
    tasks = run.finish("Failed").tasks()
    for name, (_, _, words) in faults.items():
        assert words in tasks[name]["message"]
    assert (run.output("nested", "one"), run.output("nested", "bytes")) == ("1", "a\ufffd")
    assert Path(run.artifact("nested", "all")["uri"], "link").readlink() == Path("one")
    assert Path(run.artifact("volume", "x")["uri"]).read_text() == "2\n"
    assert theirs.read_text() == "private"


def test_no_input_is_put_over_an_original(server):
    theirs = server.write("theirs/data", "theirs")
    maker = step(
        "mkdir /tmp/tree; echo leaf > /tmp/tree/leaf; truncate -s 1M /tmp/large; : > /tmp/small",
        artifacts={name: f"/tmp/{name}" for name in ("tree", "large", "small")},
    )
    twice = step("true", takes={"/tmp/in": "a.large", "/tmp/in/": "a.small"})
    inside = step("true", takes={"/tmp/in": "a.tree", "/tmp/in/leaf": "a.small"})
    mount = {"name": "v", "mountPath": "/tmp/v", "readOnly": True}
    guarded = step("true", takes={"/tmp/v/data": "a.small"}, volumeMounts=[mount])
    under = step("true", takes={"/tmp/in": "a.tree"}, artifacts={"x": "/tmp/in/new/x"})
    volumes = [{"name": "v", "hostPath": {"path": str(theirs.parent)}}]
    run = start_steps(server, volumes=volumes, a=maker, b=twice, c=inside, d=guarded, e=under)
    tasks = run.finish("Failed").tasks()
    assert all("a path of its own" in tasks[name]["message"] for name in "bc")
    assert "/tmp/v, which is read-only" in tasks["d"]["message"]
    tree, large = (Path(run.artifact("a", name)["uri"]) for name in ("tree", "large"))
    assert {path.name: path.read_text() for path in tree.iterdir()} == {"leaf": "leaf\n"}
    assert (large.stat().st_size, theirs.read_text()) == (1 << 20, "theirs")


def test_declared_paths_in_a_volume_are_the_volumes(server):
    same, hidden = server.write("same/old", "").parent, server.write("hidden/in", "theirs")
    link = server.folder / "link"
    link.symlink_to(hidden.parent)
    user = step(
        f"cp {link}/in {link}/out; echo 2 | tee {same}/out > {same}/beside",
        takes={f"{link}/in": "a.x"},
        parameters={"linked": f"{link}/out", "same": f"{same}/out"},
        volumeMounts=[{"name": "v", "mountPath": str(link)}, {"name": "h", "mountPath": str(same)}],
    )
    volumes = [{"name": "v", "emptyDir": {}}, {"name": "h", "hostPath": {"path": str(same)}}]
    maker = step("echo 1 > /tmp/x", artifacts={"x": "/tmp/x"})
    run = start_steps(server, volumes=volumes, a=maker, b=user).finish("Succeeded")
    assert (run.output("b", "linked"), run.output("b", "same")) == ("1", "2")
    assert sorted(path.name for path in same.iterdir()) == ["beside", "old", "out"]
    assert hidden.read_text() == "theirs"


def test_inputs_that_are_read_in_place(server):
    def pod(name, uri, path):
        staging = json.dumps({"format": 1, "inputs": [{"uri": str(uri), "path": str(path)}]})
        command = ["sh", "-c", f"cat {path}; echo spoilt > {path}"]
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "annotations": {"wherry.dev/staging": staging}},
            "spec": {
                "restartPolicy": "Never",
                "containers": [{"name": "main", "image": "host", "command": command}],
            },
        }

    def ending(name):
        statuses = server.get("pods", name)["status"].get("containerStatuses", [{}])
        return statuses[0].get("state", {}).get("terminated")

    file = server.write("input", "given\n")
    gone = server.folder / "gone"
    server.apply(
        pod("near", file, file), pod("far", "gs://b/c", "/gcs/b/c"), pod("gone", gone, gone)
    )
    assert "gs://b/c cannot be reached" in until(lambda: ending("far"))["message"]
    assert f"there is nothing at {gone}" in until(lambda: ending("gone"))["message"]
    until(lambda: ending("near"))
    assert server.logs("pod/near").startswith("given\n")
    assert file.read_text() == "given\n"


def test_outputs_are_collected_again_after_a_kill(wherry):
    wherry("get", "runs", env={"WHERRY_CRASH": "result-read:1"})
    pid = wherry.status()["pid"]
    script = f"{gate(wherry.folder / 'go')}; mkdir /tmp/d; echo 1 | tee /tmp/d/f > /tmp/f"
    outputs = {"parameters": {"p": "/tmp/f"}, "artifacts": {"d": "/tmp/d", "f": "/tmp/f"}}
    run = start_steps(wherry, a=step(script, **outputs))
    wherry.write("go", "")
    until(lambda: not is_alive(pid))
    wherry("get", "runs")
    assert run.finish("Succeeded").output("a", "p") == "1"
    assert Path(run.artifact("a", "d")["uri"], "f").read_text() == "1\n"


def test_without_namespaces_only_fixed_paths_are_refused(wherry):
    start_server(wherry, NO_NAMESPACES)
    plain = step("mktemp > name", image="alpine", parameters={"name": "name"})
    run = start_steps(wherry, plain=plain, fixed=step("true", artifacts={"x": "/tmp/x"}))
    message = run.finish("Failed").tasks()["fixed"]["message"]
    assert "/tmp/x" in message and "no mount namespace" in message
    assert run.output("plain", "name").startswith(f"{wherry.home}/pods/")
