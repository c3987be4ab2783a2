"""Pipelines on the Kubernetes back end."""

import json
import signal
from pathlib import Path

import kfp
import pytest
import yaml
from kfp import dsl
from kfp_server_api import ApiException
from kube_harness import DEPLOY, STOCK_IMAGE, write_kubeconfig
from package_index import PackageIndex
from pipeline_harness import Run, shell, submit
from test_rights import call

from harness import gate, job, role, until
from s3_server import BUCKET, KEY_ID, SECRET_KEY

LARGE = 17 << 20  # more than one part of an upload to S3

make = shell(
    "make",
    """
    mkdir -p "$data/deep" "$data/empty"
    echo "$word" > "$data/deep/a b+c&d.txt"
    head -c "$size" /dev/zero > "$data/zeros"
    chmod -R go= "$data"
    printf %s "$word" > "$said"
    """,
    word=str,
    size=int,
    data=dsl.Output[dsl.Dataset],
    said=dsl.OutputPath(str),
)
use = shell(
    "use",
    """
    test -d "$data/empty"
    printf '%s %s %s' "$(cat "$data"/deep/*)" "$(wc -c < "$data/zeros")" "$item" > "$out"
    cp "$out" "$note"
    """,
    data=dsl.Input[dsl.Dataset],
    item=int,
    note=dsl.Output[dsl.Artifact],
    out=dsl.OutputPath(str),
)
show = shell("show", 'cat "$data" > "$out"', data=dsl.Input[dsl.Dataset], out=dsl.OutputPath(str))


@dsl.pipeline
def voyage(word: str, size: int = 3) -> list[str]:
    made = make(word=word, size=size)
    with dsl.ParallelFor([1, 2]) as item:
        used = use(data=made.outputs["data"], item=item)
    return dsl.Collected(used.outputs["out"])


def start(wherry, pipeline, name, **parameters):
    submit(wherry, pipeline, name=name, parameters=parameters)
    run = Run(wherry, name, wherry.namespace)
    run.server = wherry.server.status()
    return run


def workflow(wherry, **templates):
    """Each template is a task, with the fields of its `task`. The account is what kfp 1 names."""
    tasks = [{"name": k, "template": k, **v.pop("task", {})} for k, v in templates.items()]
    listed = [{"name": name, **template} for name, template in templates.items()]
    spec = {"entrypoint": "all", "serviceAccountName": "pipeline-runner"}
    spec["templates"] = [{"name": "all", "dag": {"tasks": tasks}}, *listed]
    whole = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "spec": spec}
    return wherry.write("workflow.yaml", yaml.safe_dump(whole | {"metadata": {"name": "flow"}}))


def script(text, **container):
    return {"container": {"image": STOCK_IMAGE, "command": ["sh", "-ec", text], **container}}


def result(name, path):
    return {"parameters": [{"name": name, "valueFrom": {"path": path}}]}


def claim_folder(cluster, namespace):
    volume = cluster.get("pvc", "wherry-artifacts", "-n", namespace)["spec"]["volumeName"]
    return Path(cluster.get("pv", volume)["spec"]["hostPath"]["path"])


def cached(run):
    return {label for label, task in run.tasks().items() if task.get("cached")}


def delete(wherry, *names):
    wherry("delete", *(f"run/{name}" for name in names))
    until(lambda: not {each["metadata"]["name"] for each in wherry.get("runs")["items"]} & {*names})


def test_artifacts_on_the_claim_are_cached_copied_and_freed(wherry, cluster, namespace):
    first = start(wherry, voyage, "first", word="$(HOME) ü").finish("Succeeded")
    assert first.outputs == {"Output": ["$(HOME) ü 3 1", "$(HOME) ü 3 2"]}
    wherry("cp", "first:make/data", "copy")
    assert (wherry.folder / "copy/deep/a b+c&d.txt").read_text() == "$(HOME) ü\n"

    second = start(wherry, voyage, "second", word="$(HOME) ü").finish("Succeeded")
    assert cached(second) == {"make", "use[0]", "use[1]"}
    assert second.outputs == first.outputs

    claim = claim_folder(cluster, namespace)
    note = Path(first.artifact("use[0]", "note")["uri"]).relative_to("/wherry/artifacts")
    (claim / note).unlink()
    third = start(wherry, voyage, "third", word="$(HOME) ü").finish("Succeeded")
    assert cached(third) == {"make", "use[1]"}

    delete(wherry, "first", "second")
    assert wherry("cp", "third:use[1]/note", "-").stdout == "$(HOME) ü 3 2"
    delete(wherry, "third")
    assert list(claim.iterdir()) == []
    until(lambda: not cluster.get("pods", "-n", namespace)["items"])
    until(lambda: not list(wherry.server.home.glob("blobs/*/*/parcel-*")))


@pytest.mark.thorough
def test_artifacts_in_s3(s3, cluster, make_server, make_user, namespace):
    endpoint = "http://" + cluster.script("forward", s3.port).stdout.strip()
    server = make_server(artifacts={"endpoint": endpoint, "bucket": BUCKET, "prefix": "kept"})
    server.serve()
    wherry = make_user(server, namespace)
    s3.put("given/chart.txt", "north")

    @dsl.pipeline
    def importing() -> str:
        chart = dsl.importer(f"s3://{BUCKET}/given/chart.txt", dsl.Dataset)
        return show(data=chart.output).outputs["out"]

    imported = start(wherry, importing, "imported").finish("Failed")
    why = wherry.why("imported")
    assert "AccessDenied" in why["summary"] and "Secret wherry-s3" in why["fix"]
    keys = f"AWS_ACCESS_KEY_ID={KEY_ID}", f"AWS_SECRET_ACCESS_KEY={SECRET_KEY}"
    literals = [f"--from-literal={key}" for key in keys]
    cluster.kubectl("create", "secret", "generic", "wherry-s3", *literals, "-n", namespace)
    wherry("pipeline", "retry", "imported", "-d")

    first = start(wherry, voyage, "first", word="w", size=LARGE).finish("Succeeded")
    assert first.outputs == {"Output": [f"w {LARGE} 1", f"w {LARGE} 2"]}
    assert first.artifact("make", "data")["uri"].startswith(
        f"s3://{BUCKET}/kept/{namespace}/first-"
    )
    assert imported.finish("Succeeded").outputs == {"Output": "north"}
    second = start(wherry, voyage, "second", word="w", size=LARGE)
    wherry("cp", "first:make/data", "copy")
    assert (wherry.folder / "copy/deep/a b+c&d.txt").read_text() == "w\n"
    assert (wherry.folder / "copy/zeros").read_bytes() == bytes(LARGE)
    assert cached(second.finish("Succeeded")) == {"make", "use[0]", "use[1]"}

    assert s3.files("kept") and not cluster.get("pvc", "-n", namespace)["items"]
    delete(wherry, "first", "second", "imported")
    assert (s3.files("kept"), s3.files("given")) == ([], ["given/chart.txt"])


def test_outputs_by_path_and_what_can_go_wrong(wherry, cluster, namespace):
    write = script("mkdir /tmp/outputs/a/data; echo 1 >/tmp/outputs/a/data/x; echo 2 >/output.txt")
    write["outputs"] = result("top", "/output.txt")
    write["outputs"]["artifacts"] = [{"name": "a", "path": "/tmp/outputs/a/data"}]
    read = script("cat /in/a/x /raw.txt >/tmp/out.txt; id -u >>/tmp/out.txt; echo 0 >/in/a/x")
    read["container"]["securityContext"] = {"runAsUser": 1234}
    raw = {"name": "raw", "path": "/raw.txt", "raw": {"data": "text\n"}}
    read["inputs"] = {"artifacts": [{"name": "a", "path": "/in/a"}, raw]}
    read["outputs"] = result("out", "/tmp/out.txt")
    given = {"artifacts": [{"name": "a", "from": "{{tasks.write.outputs.artifacts.a}}"}]}
    read["task"] = {"dependencies": ["write"], "arguments": given}
    lasting = {"outputs": {"artifacts": [{"name": "model", "path": "/tmp/model"}]}}
    file = workflow(
        wherry,
        write=write,
        read=read,
        forgets=script("true") | lasting,
        exits=script("exit 7") | lasting,
        misspelt=script("", command=["pyhton"]) | lasting,
        commandless={"container": {"image": STOCK_IMAGE}} | lasting,
    )
    run = start(wherry, file, "paths").finish("Failed")
    assert run.output("write", "top") == "2"
    assert run.output("read", "out") == "1\ntext\n1234"
    assert wherry("cp", "paths:write/a/x", "-").stdout == "1\n"
    tasks = run.tasks()
    assert "did not write its output model at /tmp/model" in tasks["forgets"]["message"]
    assert "7" in tasks["exits"]["message"]
    assert "pyhton" in tasks["misspelt"]["message"]
    assert "pyhton: command not found" in wherry.logs("paths")
    assert "give the container a command" in tasks["commandless"]["message"]


def test_results_outlast_the_server_and_signals_reach_the_command(
    wherry, server, cluster, namespace
):
    door = wherry.folder / "door"
    door.mkdir()
    volumes = {"volumes": [{"name": "door", "hostPath": {"path": str(door)}}]}
    mounts = [{"name": "door", "mountPath": "/door"}]
    gives = script(f"touch /door/in; {gate('/door/open')}; echo 5 >/tmp/x", volumeMounts=mounts)
    traps = "trap 'touch /door/told; exit 1' TERM; touch /door/set; " + gate("/never")
    outputs = {"outputs": result("x", "/tmp/x")}
    file = workflow(
        wherry,
        gives=gives | volumes | outputs,
        traps=script(traps, volumeMounts=mounts) | volumes | outputs,
        stuck=script("true", image="nowhere:1"),
    )
    run = start(wherry, file, "steady")
    until(lambda: (door / "in").exists() and (door / "set").exists())
    until(lambda: "nowhere:1" in wherry.why("steady")["summary"])
    pods = {label: task.get("pod") for label, task in run.tasks().items()}
    plain = cluster.get("pod", pods["stuck"], "-n", namespace)["spec"]
    assert len(plain["containers"]) == 1 and "initContainers" not in plain

    def token_for(label, audience="wherry.dev/results"):
        bound = "--bound-object-kind=Pod", f"--bound-object-name={pods[label]}"
        token = cluster.kubectl(
            "create", "token", "default", f"--audience={audience}", *bound, "-n", namespace
        )
        return f"wherry-blob-pod-{token.strip()}"

    uid = cluster.get("pod", pods["traps"], "-n", namespace)["metadata"]["uid"]
    route = f"/wherry/v1/namespaces/{namespace}/blobs/parcel-step-{uid}"
    own = token_for("traps")
    assert call(server, own, route, "PUT")[0] == 200
    assert call(server, own, route)[0] == 401
    assert call(server, own, route.replace(namespace, "default"), "PUT")[0] == 401
    assert call(server, token_for("gives"), route, "PUT")[0] == 401
    assert call(server, token_for("traps", "another"), route, "PUT")[0] == 401

    server.end(signal.SIGKILL)
    (door / "open").touch()
    log = "logs", pods["gives"], "-c", "wherry-collect", "-n", namespace
    until(lambda: "trying again" in cluster.kubectl(*log, check=False))
    server.serve()
    run.server = server.status()
    until(lambda: run.tasks()["gives"]["state"] == "Succeeded")
    assert (run.output("gives", "x"), run.tasks()["gives"]["pod"]) == ("5", pods["gives"])
    wherry("pipeline", "terminate", "steady")
    run.finish("Failed")
    assert (door / "told").exists()


def test_a_recurring_run_starts_runs(wherry):
    file = workflow(wherry, tick={"container": {"image": STOCK_IMAGE, "command": ["echo", "tick"]}})
    wherry("pipeline", "schedule", file, "--name=ticks", "--every=1s")
    first = until(lambda: wherry.get("runs")["items"])[0]["metadata"]["name"]
    wherry("delete", "recurringrun/ticks")
    wherry("wait", first)
    assert "tick" in wherry.logs(first)


def test_resource_steps_have_their_accounts_rights(wherry, cluster, namespace):
    def creating(manifest, **conditions):
        return {
            "resource": {"action": "create", "manifest": yaml.safe_dump(manifest), **conditions}
        }

    trains = job("inner", Worker=role("echo trained", image=STOCK_IMAGE))
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "mine"}}
    train = creating(trains, successCondition="status.replicaStatuses.Worker.succeeded == 1")
    train["outputs"] = {
        "parameters": [{"name": "name", "valueFrom": {"jsonPath": "{.metadata.name}"}}]
    }
    run = start(wherry, workflow(wherry, train=train, hoard=creating(secret)), "makes")
    fix = f"kubectl apply -k deploy/pipeline-runner -n {namespace}"
    assert fix in run.finish("Failed").tasks()["train"]["message"]

    cluster.kubectl("apply", "-k", DEPLOY / "pipeline-runner", "-n", namespace)
    wherry("pipeline", "retry", "makes", "-d")
    assert run.finish("Failed").output("train", "name") == "inner"
    assert wherry.logs("inner") == "trained\n"
    why = json.dumps(wherry.why("makes"))
    assert "hoard" in why and "pipeline-runner" in why and "secrets" in why
    account = f"--as=system:serviceaccount:{namespace}:pipeline-runner"
    elsewhere = cluster.kubectl("auth", "can-i", "create", "tfjobs", account, check=False)
    assert elsewhere.strip() == "no"


def test_kfp_client_has_its_users_rights_and_packages_are_installed_once(
    wherry, server, cluster, namespace
):
    if cluster.node == "kubelet":
        pytest.skip("its image has no kfp, and its pods reach no package index that has")
    index = PackageIndex()
    url = f"http://{cluster.script('forward', index.server_port).stdout.strip()}/simple"

    @dsl.component(base_image=STOCK_IMAGE, packages_to_install=["anchor==1"], pip_index_urls=[url])
    def weigh(extra: int) -> int:
        import anchor

        return anchor.VERSION + extra

    @dsl.pipeline
    def weighing() -> int:
        return weigh(extra=weigh(extra=1).output).output

    trusted = wherry.write("server.pem", server.status()["certificate"])
    client = kfp.Client(
        server.url, existing_token=wherry.token, ssl_ca_cert=str(trusted), namespace=namespace
    )
    try:
        made = client.create_run_from_pipeline_func(weighing, namespace=namespace)
        (stored,) = wherry.get("runs")["items"]
        run = Run(wherry, stored["metadata"]["name"], namespace)
        run.server = server.status()
        assert run.finish("Succeeded").outputs == {"Output": 3}
    finally:
        index.close()
    assert index.downloads == ["anchor-1"]
    assert client.wait_for_run_completion(made.run_id, 60).state == "SUCCEEDED"
    with pytest.raises(ApiException) as refusal:
        client.create_run_from_pipeline_func(weighing, namespace="default")
    assert refusal.value.status == 403


@pytest.mark.thorough
def test_older_crds_and_roles_run_jobs_quietly_until_they_are_upgraded(
    cluster, make_server, make_user, namespace, tmp_path
):
    where = "-n", namespace
    rules = cluster.get("clusterrole", "wherry-server")["rules"]
    older = [
        rule
        for rule in rules
        if not any("runs" in each or "pipelines" in each for each in rule["resources"])
    ]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    cluster.create(rbac | {"metadata": {"name": namespace}, "rules": older})
    cluster.kubectl("create", "serviceaccount", "older", *where)
    account = f"--serviceaccount={namespace}:older"
    cluster.kubectl(
        "create", "clusterrolebinding", namespace, f"--clusterrole={namespace}", account
    )
    cluster.kubectl(
        "create", "rolebinding", namespace, "--role=wherry-lease", account, "-n", "wherry-system"
    )
    token = cluster.kubectl("create", "token", "older", *where).strip()
    cluster.kubectl("delete", "crd", "pipelineversions.wherry.dev")
    try:
        until(
            lambda: "pipelineversions" not in cluster.kubectl("get", "--raw", "/apis/wherry.dev/v1")
        )
        server = make_server(write_kubeconfig(cluster, tmp_path / "older", {"token": token}))
        server.serve()
        wherry = make_user(server, namespace)
        wherry.apply(job("old", Worker=role("echo fine", image=STOCK_IMAGE)))
        assert wherry("logs", "-f", "old").stdout == "fine\n"
        file = workflow(wherry, only=script("true"))
        refusal = submit(wherry, file, status=1).stderr
        assert "lacks the CRDs for pipelines" in refusal and "kubectl apply -k deploy" in refusal
    finally:
        cluster.kubectl("apply", "-k", DEPLOY / "crds")
    until(lambda: "lacks the roles for pipelines" in submit(wherry, file, status=1).stderr)
    assert "lacks the roles" in wherry("get", "runs", "-n", "default", status=1).stderr
    assert "trouble" not in server.status()["cluster"]
    assert server.complaints() == []

    cluster.kubectl("patch", "clusterrole", namespace, "-p", json.dumps({"rules": rules}))
    until(lambda: wherry("get", "runs", status=None).returncode == 0)
    start(wherry, file, "new").finish("Succeeded")
