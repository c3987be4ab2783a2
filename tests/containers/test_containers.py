"""Containers in their images, under a real engine."""

import base64
import json
import re
import subprocess
import sys

import psutil
import pytest
from engine_harness import PASSWORD, REGISTRY

from harness import ROOT, is_alive, job, role, until

WAITS = "echo ready; sleep 1000"
LOCAL = {"image": "box", "imagePullPolicy": "Never"}


def pod(name, *containers, **spec):
    listed = [{"name": f"c{i}", **each} for i, each in enumerate(containers)]
    spec = {"restartPolicy": "Never", "containers": listed, **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def shell(script, **container):
    return {**LOCAL, "command": ["sh", "-ec", script.replace("$", "$$")], **container}


def states(box, name):
    statuses = box.get("pod", name).get("status", {}).get("containerStatuses", [])
    return [status["state"] for status in statuses]


def endings(box, name):
    until(lambda: box.get("pod", name).get("status", {}).get("phase") in ("Succeeded", "Failed"))
    return [state.get("terminated") for state in states(box, name)]


def output(box, name, index=0):
    return box.logs(f"pod/{name}", "-c", f"c{index}")


def start_waiting(box, name, script=WAITS):
    """Returns its shim, the engine's command, and the container's processes."""
    box.apply(pod(name, shell(script)))
    until(lambda: "ready" in box("logs", f"pod/{name}", status=None).stdout)
    uid = box.get("pod", name)["metadata"]["uid"]
    claim = (box.home / "pods" / uid / "c0.0.claim").read_text()
    shim = psutil.Process(int(re.search(r"^pid=(\d+)", claim, re.M)[1]))
    client = next(child for child in shim.children() if child.name() == box.name)
    return shim, client, processes_of(uid)


def processes_of(uid):
    found = psutil.process_iter(["environ"])
    marks = [(each, (each.info["environ"] or {}).get("WHERRY_CONTAINER_ID", "")) for each in found]
    return [each for each, mark in marks if mark.startswith(uid)]


def test_run_is_in_the_image_with_the_users_folder_and_variables(box):
    folder = box.write('a, "b": c/given.txt', "given\n").parent
    folder.chmod(0o777)
    box.write("more.env", "FROM_FILE=/etc\n")
    script = """
        cat /etc/of-the-image given.txt; echo made > made.txt; echo kept > "$WHERRY_OUTPUT/kept"
        echo "$PATH|$PYTHONPATH|$VIRTUAL_ENV|$HF_HOME|$FROM_FILE|$TOKEN"; echo late >&2
        touch "$HOME/.cache" /dev/shm/$WHERRY_JOB; rm /dev/shm/$WHERRY_JOB; exit 3"""
    env = {"PYTHONPATH": "lib", "VIRTUAL_ENV": "/v", "HF_HOME": "/usr", "TOKEN": "one\ntwo-secret"}
    flags = ["--name", "mine", "--image", "box", "--env-file", box.folder / "more.env"]
    result = box("run", *flags, "--", "sh", "-c", script, env=env, cwd=folder, status=3)

    path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    assert result.stdout == f"inside\ngiven\n{path}||||/etc|one\ntwo-secret\nlate\n"
    assert "is not used" not in result.stderr
    kept = next(box.home.glob("outputs/default/mine*/kept"))
    assert kept.stat().st_uid == (folder / "made.txt").stat().st_uid == box.uid
    assert "two-secret" not in box.calls()
    assert not list(box.home.glob("pods/*/*.guest/orders"))
    assert not box.containers()


def test_a_manifest_means_what_it_does_in_kubernetes(box):
    settings = ['ENTRYPOINT ["echo","entry"]', 'CMD ["usual"]', "WORKDIR /app", "USER trainer"]
    box.build("shaped:1", *settings, "ENV A=image", "ENV B=image")
    image = {"image": "shaped:1"}
    looks = "pwd; id -u; echo $A $B; cat /settings/key; mkdir /scratch/d; touch /scratch/d/f"
    mounts = [
        {"name": "settings", "mountPath": "/settings"},
        {"name": "s", "mountPath": "/scratch"},
    ]
    box.apply(
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "m"},
            "data": {"key": "v\n"},
        },
        pod(
            "shaped",
            image,
            {**image, "args": ["$(B)"], "env": [{"name": "B", "value": "mine"}]},
            shell(
                f"{looks}; ! touch /settings/new 2>/dev/null",
                **image,
                env=[{"name": "B", "value": "mine"}],
                volumeMounts=mounts,
            ),
            shell("pwd; id -u", workingDir="/tmp/new/deep", securityContext={"runAsUser": 77}),
            {**LOCAL, "command": ["absent"]},
            shell("true", securityContext={"runAsNonRoot": True}),
            shell("true", securityContext={"capabilities": {"add": ["NONSENSE"]}}),
            volumes=[
                {"name": "settings", "configMap": {"name": "m"}},
                {"name": "s", "emptyDir": {}},
            ],
        ),
    )
    ended = endings(box, "shaped")

    assert [each["exitCode"] for each in ended] == [0, 0, 0, 0, 127, 126, 126]
    assert [output(box, "shaped", i) for i in range(4)] == [
        "entry usual\n",
        "entry mine\n",
        "/app\n1234\nimage mine\nv\n",
        "/tmp/new/deep\n77\n",
    ]
    assert ended[4]["message"] == "command not found: absent"
    assert "would run as root" in ended[5]["message"]
    assert re.match("the container engine failed: .*NONSENSE", ended[6]["message"])
    folder = box.home / "pods" / box.get("pod", "shaped")["metadata"]["uid"]
    box("delete", "pod/shaped")
    until(lambda: not folder.exists())


def test_limits_and_samples_are_of_the_container(box):
    grows = "awk 'BEGIN { s = \"x\"; for (i = 0; i < %d; i++) s = s s; %s }'"
    quota = "cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us 2>/dev/null || true"
    box.apply(
        pod(
            "limited",
            shell(
                grows % (28, 'system("sleep 1000")') + " || sleep 1000",
                resources={"limits": {"memory": "32Mi"}},
            ),
            shell("for i in $(seq 300); do sleep 1000 & done; wait"),
            shell(quota, resources={"limits": {"cpu": "250m"}}),
        ),
        pod("busy", shell(grows % (26, "while (1) {}")), terminationGracePeriodSeconds=0),
    )
    folder = box.home / "pods" / box.get("pod", "busy")["metadata"]["uid"]

    def has_sampled_its_work():
        lines = [line for file in folder.glob("*.usage") for line in file.read_text().splitlines()]
        samples = [line.split() for line in lines[1:]]
        return any(int(each[1]) > 0 and int(each[2]) >= 1 << 26 for each in samples)

    until(has_sampled_its_work)
    box("delete", "pod/busy")
    reasons = [each["reason"] for each in endings(box, "limited")]
    assert reasons == ["OOMKilled", "TooManyProcesses", "Completed"]
    assert box.kind == "rootless" or output(box, "limited", 2).startswith("25000")


def test_a_job_is_adopted_and_has_its_grace_period(box):
    script = """trap 'sleep 0.2; echo saved' TERM; echo ready
        until [ -e go ]; do sleep 0.02; done; echo went on; while :; do sleep 0.1; done"""
    flags = ["--name", "kept", "--image", "box", "--grace", "2s"]
    box("run", "-d", *flags, "--", "sh", "-c", script)
    until(lambda: "ready" in box("logs", "kept", status=None).stdout)
    before = box.containers()
    box.kill_server()
    box.write("go", "")
    until(lambda: "went on" in box.logs("kept"))
    assert box.containers() == before

    box("stop", "--all")
    assert not box.containers()
    assert box.logs("kept").count("ready") == 1
    assert "saved" in box.logs("kept")


@pytest.mark.parametrize("victim", ["shim", "client"])
def test_a_kill_leaves_no_container(box, victim):
    shim, client, inside = start_waiting(box, victim)
    assert inside
    (shim if victim == "shim" else client).kill()

    assert endings(box, victim)[0]["reason"] == "Lost"
    assert not any(is_alive(process.pid) for process in inside)
    until(lambda: not box.containers())


@pytest.mark.thorough
def test_in_the_machines_process_namespace_only_its_own_are_signalled(box):
    flag = box.root / "share-pids"
    flag.touch()
    _, _, inside = start_waiting(box, "shares", "setsid sleep 1000 & echo ready $$; wait")
    flag.unlink()
    assert int(output(box, "shares").split()[1]) in [process.pid for process in inside]
    server = box.status()["pid"]

    box("delete", "pod/shares")
    until(lambda: not box.containers())
    assert not any(is_alive(process.pid) for process in inside)
    assert box.status()["pid"] == server


def test_a_restart_removes_what_was_made_and_never_started(box):
    stranger = "wherry-0.c0.0"
    box.engine("create", f"--name={stranger}", "--label=dev.wherry.home=other", "box", "true")
    hold = box.root / "hold-start"
    hold.touch()
    box.apply(pod("unborn", shell("true")))
    until(lambda: len(box.containers()) == 2)
    claim = box.home / "pods" / box.get("pod", "unborn")["metadata"]["uid"] / "c0.0.claim"
    box.kill_server()
    psutil.Process(int(re.search(r"^pid=(\d+)", claim.read_text(), re.M)[1])).kill()
    hold.unlink()

    assert endings(box, "unborn")[0]["reason"] == "Lost"
    until(lambda: box.containers() == [stranger])
    box.engine("rm", stranger)


def test_pulls(box):
    box.serve_registry()
    image = f"{REGISTRY}/team/trainer"
    box.publish("team/trainer", "ENV VERSION=one")
    login = json.dumps({"auths": {REGISTRY: {"username": "ada", "password": PASSWORD}}})
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    box.apply(secret | {"data": {".dockerconfigjson": base64.b64encode(login.encode()).decode()}})
    logged_in = {"imagePullSecrets": [{"name": "login"}]}

    hold = box.root / "hold-pull"
    hold.touch()
    box.apply(job("pulls", Worker=role("echo $VERSION", 2, pod=logged_in, image=image)))
    for name in ("pulls-worker-0", "pulls-worker-1"):
        until(lambda name=name: f"is pulling the image {image}" in str(states(box, name)))
        assert states(box, name)[0]["waiting"]["reason"] == "ContainerCreating"
    until(lambda: "is being prepared" in box("why", "pulls").stdout)
    assert "room" not in box("why", "pulls").stdout
    hold.unlink()
    box("wait", "pulls")
    assert "one" in box.logs("pulls")
    assert box.calls().count(f" {image}:latest\n") - box.calls().count("inspect " + image) == 1
    assert PASSWORD not in box.calls()
    assert not list(box.home.glob("containers/logins/*"))

    usual = {"image": image, "command": ["true"]}
    box.apply(
        pod("present", usual | {"imagePullPolicy": "IfNotPresent"}),
        pod("always", usual, imagePullSecrets=[{"name": "misspelt"}]),
        pod("never", usual | {"image": "absent", "imagePullPolicy": "Never"}),
        pod("no-tag", usual | {"image": f"{image}:9"}, **logged_in),
        pod("no-name", usual | {"image": "--Privileged"}),
    )
    assert endings(box, "present")[0]["exitCode"] == 0
    for name, words in {
        "always": "the pull Secret misspelt does not exist; to use the one that is on this machine",
        "never": "does not have the image absent, and its imagePullPolicy is Never",
        "no-tag": f"cannot pull the image {image}:9 (",
        "no-name": '"--Privileged" is not the name of an image',
    }.items():
        assert words in endings(box, name)[0]["message"]


def test_a_jobs_deadline_ends_a_stalled_pull(box):
    hold = box.root / "hold-pull"
    hold.touch()
    try:
        worker = role("true", image=f"{REGISTRY}/stalled")
        box.apply(job("stalled", policy={"activeDeadlineSeconds": 1}, Worker=worker))
        box.finish("stalled")
        assert box.state("stalled") == "Failed"
        assert "activeDeadlineSeconds" in box("why", "stalled").stdout
    finally:
        hold.unlink()


def test_a_missing_command_is_blamed_on_the_image(box):
    result = box("run", "--image", "box", "--", "python", status=127)
    assert "install it in the image, or name an --image that has it" in result.stderr


def test_a_missing_image_fails_the_job_by_name(box):
    result = box("run", "--image", "absent:1", "--", "true", status=126)
    assert "cannot pull the image absent:1" in result.stderr
    assert "pull docker.io/library/absent:1\n" in box.calls()


def test_steps_pass_files_between_images(box):
    def template(name, script, **fields):
        return {"name": name, "container": shell(script), **fields}

    text = {"name": "text", "path": "/tmp/out/text"}
    handed = {"artifacts": [{"name": "text", "from": "{{tasks.a.outputs.artifacts.text}}"}]}
    answer = {"name": "answer", "valueFrom": {"path": "/tmp/answer"}}
    second = {"name": "b", "template": "b", "dependencies": ["a"], "arguments": handed}
    templates = [
        {"name": "main", "dag": {"tasks": [{"name": "a", "template": "a"}, second]}},
        template("a", "cp /etc/of-the-image /tmp/out/text", outputs={"artifacts": [text]}),
        template(
            "b",
            "cat /etc/of-the-image /tmp/out/text | tee /tmp/answer",
            inputs={"artifacts": [text]},
            outputs={"parameters": [answer]},
        ),
    ]
    templates[2]["container"]["securityContext"] = {"runAsUser": 1234}
    workflow = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "w"}}
    file = box.write(
        "w.yaml", json.dumps(workflow | {"spec": {"entrypoint": "main", "templates": templates}})
    )
    assert box("pipeline", "run", file).stdout.count("inside") == 2


KFP_PIPELINE = """
from kfp import compiler, dsl

@dsl.component(base_image="with-python:1", install_kfp_package=False)
def read(copy: dsl.Output[dsl.Dataset]) -> int:
    with open("/etc/of-the-image") as source, open(copy.path, "w") as target:
        return target.write(source.read())

@dsl.component(base_image="with-python:1", install_kfp_package=False)
def show(copy: dsl.Input[dsl.Dataset], length: int):
    print("got", open(copy.path).read().strip(), length)

@dsl.pipeline
def both():
    made = read()
    show(copy=made.outputs["copy"], length=made.outputs["Output"])

compiler.Compiler().compile(both, "both.yaml")
"""


@pytest.mark.slow
@pytest.mark.thorough
def test_kfp_steps_pass_values_and_artifacts_between_images(box):
    box.build_with_python("with-python:1")
    subprocess.run([sys.executable, box.write("both.py", KFP_PIPELINE)], cwd=box.folder, check=True)
    assert "got inside 7" in box("pipeline", "run", "both.yaml", timeout=100).stdout


@pytest.mark.thorough
@pytest.mark.slow
@pytest.mark.timeout(360)
def test_two_workers_train_inside_containers(box):
    spec, container = box.python_volumes()
    script = (ROOT / "examples/pytorch/train.py").read_text()
    container["env"].append({"name": "SCRIPT", "value": script.replace("$", "$$")})
    command = (
        'cat /etc/of-the-image; echo "$SCRIPT" > /tmp/train.py; python3 /tmp/train.py --steps 200'
    )
    roles = {name: role(command, pod=spec, **LOCAL, **container) for name in ("Master", "Worker")}
    box.apply(job("spirals", "PyTorchJob", **roles))
    status = box("wait", "spirals", timeout=300, status=None).returncode

    log = box.logs("spirals")
    assert status == 0, log
    assert log.count("inside") == 2
    assert "rank 0 of 2" in log
    assert "rank 1 of 2" in log
    assert float(re.findall(r"loss=([\d.]+)", log)[-1]) < 0.3  # guessing scores 1.1
    box.finish("spirals")


@pytest.mark.slow
@pytest.mark.thorough
def test_a_notebook_serves_from_its_image(box):
    spec, container = box.python_volumes()
    spec["containers"] = [{"name": "lab", **LOCAL, **container}]
    notebook = {"apiVersion": "kubeflow.org/v1", "kind": "Notebook", "metadata": {"name": "lab"}}
    box.apply(notebook | {"spec": {"template": {"spec": spec}}})

    def state():
        return box.get("notebook", "lab").get("status", {}).get("progress", {}).get("state")

    until(lambda: state() in ("Running", "Failed"), 100)
    assert state() == "Running", box.logs("lab")
    assert len(box.containers()) == 1
    box("delete", "notebook/lab")
    until(lambda: not box.containers())
