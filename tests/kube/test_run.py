"""`run` on a cluster: what travels, and what the pods are given."""

import os
import signal
import subprocess

import pytest
import yaml

from harness import job, role, until

LIST_FILES = "find . ! -type d | sort"


def shipped(wherry, **options):
    return wherry("run", "sh", "-c", LIST_FILES, **options).stdout.replace("./", "").splitlines()


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


def blobs_of(server, namespace):
    return sorted((server.home / "blobs/1" / namespace).glob("*"))


def pod_spec_of(manifest, name):
    [roles] = [value for key, value in manifest["spec"].items() if key.endswith("ReplicaSpecs")]
    return roles[name]["template"]["spec"]


def test_the_folder_runs_in_a_stock_image(wherry, cluster):
    wherry.write("lib/naïve words.py", "")
    wherry.write("start", '#!/bin/sh\necho "$@"; ls lib; readlink latest; touch lib/new').chmod(
        0o755
    )
    (wherry.folder / "latest").symlink_to("lib")
    result = wherry("run", "--image", "python:3.11", "--", "./start", "$(HOME)", "a  b;$$")
    assert result.stdout == "$(HOME) a  b;$$\nnaïve words.py\nlib\n"
    assert "sending this folder: 2 files" in result.stderr
    for claim in cluster.get("pvc", "-n", wherry.namespace)["items"]:
        assert claim["spec"]["accessModes"] == ["ReadWriteOnce"]
        assert f"made the claim {claim['metadata']['name']}" in result.stderr

    os.utime(wherry.folder / "start", (0, 0))
    again = wherry("run", "sh", "-c", "echo $HF_HOME; stat -f -c %T /dev/shm")
    assert again.stdout == "/wherry/cache/downloads/huggingface\ntmpfs\n"
    assert "sending" not in again.stderr and "made the claim" not in again.stderr


def test_what_git_ignores_stays_behind(wherry):
    wherry.write(".gitignore", "*.log\ndata/\n!keep.log\n")
    for path in ["a.py", "a.log", "keep.log", "data/x", "sub/b.py", "sub/b.tmp", "sub/b.log"]:
        wherry.write(path, "")
    wherry.write("sub/.gitignore", "*.tmp")
    for path in ["env/pyvenv.cfg", "env/lib/x.py", "conda/conda-meta/history"]:
        wherry.write(path, "")
    wanted = [".gitignore", "a.py", "keep.log", "sub/.gitignore", "sub/b.py"]
    assert shipped(wherry) == wanted

    git(wherry.folder, "init")
    git(wherry.folder, "add", "--force", "a.log", "a.py")
    (wherry.folder / "a.py").unlink()
    git(wherry.write("vendor/c.py", "").parent, "init")
    assert shipped(wherry) == [".gitignore", "a.log", *wanted[2:], "vendor/c.py"]
    assert shipped(wherry, cwd=wherry.folder / "sub") == [".gitignore", "b.py"]

    (wherry.folder / "corpus").symlink_to(wherry.root)
    said = wherry("run", "--dry-run", "python", "../home", "--data=data/x").stderr
    assert "data/x does not travel" in said
    assert "../home is outside this folder" in said
    assert f"corpus is a link to {wherry.root}" in said


def test_only_the_variables_that_were_named_travel(wherry, cluster):
    where = "-n", wherry.namespace
    cluster.kubectl("create", "secret", "generic", "keys", "--from-literal=D=4", *where)
    wherry.write("../vars", "C=hunter2\nHF_HOME=/mine")
    flags = ["-e", "A=1", "-e", "B", "--env-file", "../vars", "--secret", "keys", "--name", "a"]
    script = "echo $A $B $C $D $HF_HOME ${MINE-none} ${WHERRY_BLOB_TOKEN-none}"
    result = wherry("run", *flags, "sh", "-c", script, env={"B": "2", "MINE": "private"})
    assert result.stdout == "1 2 hunter2 4 /mine none none\n"
    assert "hunter2" not in str(wherry.get("jobs", "a"))

    wherry("delete", "a")
    until(lambda: cluster.kubectl("get", "secrets", "-oname", *where) == "secret/keys\n")


def test_dry_run_shows_all_and_stores_nothing(wherry, server, cluster):
    wherry.write("requirements.txt", "anchor")
    flags = "--queue team --node-selector pool=gpu,zone=a --service-account trainer --gpu 1"
    flags += " --image-pull-secret registry --memory 1Gi --dry-run"
    manifest = yaml.safe_load(wherry("run", *flags.split(), "python", "a.py").stdout)
    assert manifest["spec"]["runPolicy"]["schedulingPolicy"] == {"queue": "team"}
    pod = pod_spec_of(manifest, "Master")
    assert pod["nodeSelector"] == {"pool": "gpu", "zone": "a"}
    assert pod["serviceAccountName"] == "trainer"
    assert pod["imagePullSecrets"] == [{"name": "registry"}]
    assert [each["image"] for each in pod["initContainers"]] == ["wherry:test", "python:3.11"]
    assert pod["initContainers"][1]["resources"]["limits"] == {"memory": "1Gi"}
    assert str(wherry.folder) not in str(manifest)
    assert blobs_of(server, wherry.namespace) == []
    assert cluster.get("pvc,secrets,pytorchjobs", "-n", wherry.namespace)["items"] == []


def test_a_manifest_gets_the_folder_where_its_image_is_host(wherry):
    wherry.write("sub/word", "shipped")
    worker = role("echo $(cat word) $A; touch $WHERRY_OUTPUT/done", workingDir="sub")
    wherry.write("host.yaml", yaml.safe_dump(job("host", Chief=worker, Worker=worker)))
    assert "[chief-0] shipped 1\n" in wherry("run", "-f", "host.yaml", "-e", "A=1").stdout

    own = role("echo $A ${WHERRY_OUTPUT-none}", image="python:3.11")
    wherry.write("own.yaml", yaml.safe_dump(job("own", Worker=own)))
    assert wherry("run", "-f", "own.yaml", "-e", "A=2").stdout == "2 none\n"
    assert "has no $WHERRY_OUTPUT" in wherry("cp", "own:", ".", status=1).stderr


def test_a_folder_that_should_not_travel_is_refused(wherry):
    for name, mebibytes in [("data/a", 300), ("data/b", 150), ("model.pt", 100)]:
        os.truncate(wherry.write(name, ""), mebibytes << 20)
    said = wherry("run", "true", status=1, timeout=10).stderr
    assert "holds 550 MiB, and limits.folderBytes lets 500 MiB" in said
    assert "data/ (450 MiB), model.pt (100 MiB)" in said
    said = wherry("run", "true", env={"HOME": str(wherry.folder)}, status=1).stderr
    assert "run from your project's folder" in said


def test_a_server_outside_needs_an_address(make_server, make_user, namespace):
    server = make_server(advertiseUrl=None)
    server.serve()
    [line] = make_user(server, namespace)("run", "true", status=1).stderr.splitlines()
    assert "start it with --advertise-url" in line


def test_configured_storage(make_server, make_user, namespace, cluster):
    storage = {"className": "absent", "accessMode": "ReadWriteMany", "size": "3Gi"}
    server = make_server(storage=storage)
    server.serve()
    make_user(server, namespace)("run", "-d", "true")
    spec = cluster.get("pvc", "wherry-outputs", "-n", namespace)["spec"]
    assert (spec["storageClassName"], spec["accessModes"]) == ("absent", ["ReadWriteMany"])
    assert spec["resources"]["requests"] == {"storage": "3Gi"}


def test_a_folder_is_kept_while_a_job_names_it(wherry, server):
    for name in ("kept", "dropped", "young"):
        wherry.write("word", name)
        wherry("run", "--name", name, "-d", "--node-selector", "no=node", "true")
    blobs = {
        each["metadata"]["name"]: each["metadata"]["annotations"]["wherry.dev/blob"]
        for each in wherry.get("jobs")["items"]
    }
    folder = server.home / "blobs/1" / wherry.namespace
    for name in ("kept", "dropped"):
        os.utime(folder / blobs[name], (0, 0))
    wherry("delete", "dropped", "young")
    until(lambda: not (folder / blobs["dropped"]).exists())
    assert set(os.listdir(folder)) == {blobs["kept"], blobs["young"]}


def test_a_folder_that_is_gone_is_explained(wherry, server):
    wherry("run", "--name", "a", "--grace", "0", "-d", "sleep", "600")
    wherry("suspend", "a")
    blobs_of(server, wherry.namespace)[0].unlink()
    wherry("resume", "a", status=1)
    why = wherry.why("a")
    assert why["cause"] == "FetchFailed" and "no longer has the archive" in why["summary"]


@pytest.mark.parametrize("name", ["view", "outsider"])
def test_a_folder_needs_the_right_to_make_jobs(server, make_user, make_namespace, name):
    namespace = make_namespace()
    user = make_user(server, *((namespace, "view") if name == "view" else (make_namespace(),)))
    assert "create" in user("run", "-n", namespace, "true", status=1).stderr
    assert blobs_of(server, namespace) == []


def test_ctrl_c_is_prompt_and_resume_runs_what_was_sent(wherry, cluster):
    if cluster.node != "kubelet":
        pytest.skip("the stand-in always makes the command process 1")
    script = """
        import os, pathlib, time
        print("started")
        note = pathlib.Path(os.environ["WHERRY_OUTPUT"], "note")
        if not note.exists():
            note.touch()
            print("waiting")
            time.sleep(600)
    """
    wherry.write("train.py", script)
    run = wherry.start("run", "--name", "a", "--grace", "10m", "python", "train.py")
    run.expect("waiting\n")
    run.signal(signal.SIGINT)
    assert run.wait() == 130
    wherry.write("train.py", "print('edited')")
    assert wherry("resume", "a").stdout == "started\n"


def test_without_git_only_a_gitignore_is_refused(wherry):
    no_git = {"PATH": str(wherry.root)}
    wherry.write("lib/a.py", "")
    wherry.write("lib/env/pyvenv.cfg", "")
    assert shipped(wherry, env=no_git) == ["lib/a.py"]
    wherry.write("lib/.gitignore", "*.key")
    assert "install git" in wherry("run", "true", env=no_git, status=1).stderr


def test_a_job_that_kubernetes_runs_gets_the_folder_too(wherry):
    wherry.write("word", "shipped\n")
    template = role("cat word | tee $WHERRY_OUTPUT/word", name="a", pod={"restartPolicy": "Never"})
    manifest = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}}
    manifest["spec"] = {"template": template["template"]}
    assert wherry("run", "-f", "-", stdin=yaml.safe_dump(manifest)).stdout == "shipped\n"
    assert wherry("cp", "a:word", "-").stdout == "shipped\n"
    assert "pvc/wherry-outputs:a-" in wherry("describe", "a").stdout
