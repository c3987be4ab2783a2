"""Plain pods and batch Jobs, and the pod fields that training manifests use."""

import subprocess

import pytest

from harness import condition, gate, until

needs_mounts = pytest.mark.skipif(
    subprocess.run(["bwrap", "--dev-bind", "/", "/", "true"], check=False).returncode != 0,
    reason="bubblewrap may not make a mount namespace here",
)


def container(script, name="main", **fields):
    command = ["sh", "-c", script.replace("$", "$$")]
    return {"name": name, "image": "host", "command": command, **fields}


def manifest(kind, name, **fields):
    api_version = "batch/v1" if kind == "Job" else "v1"
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def pod(*containers, name="p", **spec):
    return manifest("Pod", name, spec={"restartPolicy": "Never", "containers": containers, **spec})


def batch(script, restart="Never", **spec):
    template = {"spec": {"restartPolicy": restart, "containers": [container(script)]}}
    return manifest("Job", "j", spec={"template": template, **spec})


def output(wherry, *manifests, name="p"):
    wherry.apply(*manifests)
    return wherry("logs", "-f", f"pod/{name}", "-c", "main").stdout


def test_init_containers_run_in_order_and_a_native_sidecar_is_stopped(wherry):
    trail = wherry.folder / "trail"
    inits = [
        container(f"echo one >>{trail}", "one"),
        container("exec sleep 9999", "side", restartPolicy="Always"),
        container(f"echo two >>{trail}", "two"),
    ]
    assert output(wherry, pod(container(f"cat {trail}"), initContainers=inits)) == "one\ntwo\n"
    assert wherry.get("pod", "p")["status"]["phase"] == "Succeeded"
    assert wherry.processes() == []


def test_a_failed_init_container_is_blamed(wherry):
    wherry.apply(pod(container("echo ran"), initContainers=[container("exit 3", "i")]))
    assert wherry("logs", "-f", "pod/p").stdout == ""
    assert wherry.why("pod/p")["summary"] == "p/i exited with code 3."


def test_variables(wherry):
    main = container('echo "$A $B $C $P_x $y $NAME $MEMORY $0 $1"')
    main["args"] = ["$(B)", "$$(B)"]
    main["envFrom"] = [
        {"configMapRef": {"name": "c"}, "prefix": "P_"},
        {"secretRef": {"name": "s"}},
    ]
    main["resources"] = {"limits": {"memory": "64Mi"}}
    memory = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}
    main["env"] = [
        {"name": "A", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "x"}}},
        {"name": "B", "value": "$(A)+"},
        {"name": "C", "value": "$(UNKNOWN)"},
        {"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "MEMORY", "valueFrom": memory},
    ]
    config = manifest("ConfigMap", "c", data={"x": "1"})
    secret = manifest("Secret", "s", stringData={"y": "2"})
    assert output(wherry, config, secret, pod(main)) == "1 1+ $(UNKNOWN) 1 2 p 64 1+ $(B)\n"


def test_working_dir(wherry):
    assert output(wherry, pod(container("pwd", workingDir="/usr"))) == "/usr\n"


def mounted(script, name="main", **paths):
    mounts = [{"name": volume, "mountPath": path} for volume, path in paths.items()]
    return container(script, name, volumeMounts=mounts)


@needs_mounts
def test_volumes(wherry):
    wherry.write("data/file", "from the host\n")
    volumes = [
        {"name": "scratch", "emptyDir": {}},
        {"name": "data", "hostPath": {"path": str(wherry.folder / "data")}},
        {"name": "config", "configMap": {"name": "c"}},
        {"name": "keys", "secret": {"secretName": "s"}},
    ]
    main = mounted(
        "cat /scratch/x /no/such/data/file /etc/trainer/x /keys/y",
        scratch="/scratch",
        data="/no/such/data",
        config="/etc/trainer",
        keys="/keys",
    )
    init = mounted("echo from init >/work-in/x", "init", scratch="/work-in")
    config = manifest("ConfigMap", "c", data={"x": "configured\n"})
    secret = manifest("Secret", "s", stringData={"y": "secret\n"})
    shown = output(wherry, config, secret, pod(main, initContainers=[init], volumes=volumes))
    assert shown == "from init\nfrom the host\nconfigured\nsecret\n"


@needs_mounts
def test_a_claim_outlives_its_pods_and_can_be_read_only(wherry):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "kept"}}]
    writer = pod(mounted("echo hello >/train/x", v="/train"), volumes=volumes)
    output(wherry, manifest("PersistentVolumeClaim", "kept", spec=spec), writer)
    wherry("delete", "pod/p")
    reader = mounted("cat /train/x; touch /train/y 2>/dev/null || echo refused", v="/train")
    reader["volumeMounts"][0]["readOnly"] = True
    assert output(wherry, pod(reader, volumes=volumes)) == "hello\nrefused\n"


def test_an_unmapped_image_runs_on_the_host_and_says_so(wherry):
    unmapped = pod({**container("echo ran"), "image": "example.com/trainer:1"})
    assert "example.com/trainer:1 is not used" in wherry.apply(unmapped).stderr
    assert wherry("logs", "-f", "pod/p").stdout == "ran\n"
    assert [event["reason"] for event in wherry.get("events")["items"]] == ["ImageNotUsed"]


def test_a_mapped_image_gives_an_entry_point_and_a_folder(make_wherry):
    entry = {"match": "example.com/*", "folder": "/usr", "env": {"MODE": "m"}}
    entry["entrypoint"] = ["sh", "-c", "echo $PWD $MODE $0"]
    wherry = make_wherry({"images": [entry]})
    main = {"name": "main", "image": "example.com/trainer:1", "args": ["--fast"]}
    assert output(wherry, pod(main)) == "/usr m --fast\n"


def test_a_pod_past_its_deadline(wherry):
    output(wherry, pod(container("exec sleep 9999"), activeDeadlineSeconds=1))
    assert wherry.why("pod/p")["cause"] == "DeadlineExceeded"


def test_a_batch_job_runs_its_completions_a_few_at_a_time(wherry):
    script = f"echo index $JOB_COMPLETION_INDEX; {gate(wherry.folder / 'go')}"
    wherry.apply(batch(script, completions=5, parallelism=2, completionMode="Indexed"))
    until(lambda: wherry.logs("j").count("index") == 2)
    assert len(wherry.pods("j")) == 2
    (wherry.folder / "go").touch()
    finished = wherry.finish("j")
    assert condition(finished, "Complete")["status"] == "True"
    assert finished["status"]["succeeded"] == 5
    assert sorted(line.split()[-1] for line in wherry.logs("j").splitlines()) == list("01234")


@pytest.mark.parametrize("restart", ["Never", "OnFailure"])
def test_a_batch_job_gives_up_at_its_backoff_limit(wherry, restart):
    wherry.apply(batch("echo started; exit 1", restart, backoffLimit=1))
    assert condition(wherry.finish("j"), "Failed")["reason"] == "BackoffLimitExceeded"
    assert wherry.logs("j").count("started") == 2
