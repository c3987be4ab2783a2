"""Wherry's own logins and profiles on a cluster. One server and three people serve all tests."""

import json
import os
from types import SimpleNamespace

import pytest
import requests
import yaml
from kfp import dsl
from kube_harness import (
    SANITIZER_OPTIONS,
    STOCK_IMAGE,
    ClusterServer,
    ClusterUser,
    image_with_tensorflow,
)
from package_index import PackageIndex
from pipeline_harness import Run, compile_kfp2, shell
from profile_harness import PASSWORD, Person, install_profiles, remove_profiles

from dashboard_harness import Visitor, expect, go, screenshot
from harness import ROOT, elastic_job, job, role, until
from notebook_harness import Browser, jupyter_settings, notebook
from password_harness import wait_until_cut

pytestmark = pytest.mark.slow

RBAC = "rbac.authorization.k8s.io/v1"
POWERFUL = ["system:masters", "system:serviceaccounts:wherry-system", "cluster-admins"]

make = shell("make", 'id -u > "$data"; chmod go= "$data"', data=dsl.Output[dsl.Dataset])
show = shell("show", 'cat "$data" > "$out"', data=dsl.Input[dsl.Dataset], out=dsl.OutputPath(str))


@dsl.pipeline
def relay() -> str:
    return show(data=make().outputs["data"]).outputs["out"]


def ask(user, route, method="GET", **options):
    session = requests.Session()
    session.trust_env = False
    headers = {"Authorization": f"Bearer {user.token}"}
    trusted = user.server.root / "certificate.pem"
    url = user.server.url + route
    return session.request(method, url, headers=headers, verify=trusted, timeout=60, **options)


def grant(user, namespace, name, kind, subject):
    binding = {
        "apiVersion": RBAC,
        "kind": "RoleBinding",
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": kind, "name": subject}],
    }
    return ask(user, f"/apis/{RBAC}/namespaces/{namespace}/rolebindings", "POST", json=binding)


@pytest.fixture(scope="module")
def team(cluster, server_kubeconfig, tmp_path_factory):
    """The server starts before deploy/profiles is applied, and `before` is what it said then."""
    if cluster.node == "none":
        pytest.skip("no pod runs without a node")
    root = tmp_path_factory.mktemp("team")
    server = ClusterServer(root / "server", cluster, server_kubeconfig, {"reachesPods": True})
    try:
        server.serve()
        (server.root / "certificate.pem").write_text(server.status()["certificate"])
        ada = Person(root, server, "ada")
        stranger = ClusterUser(root / "stranger", server, "default", "view")
        before = SimpleNamespace(
            login=ada.log_in(status=1).stderr,
            me=ask(stranger, "/wherry/v1/me").json(),
            status=server.status()["cluster"],
            complaints=server.complaints(),
        )
        install_profiles(cluster)
        bob, eve = Person(root, server, "bob", "vision"), Person(root, server, "eve", *POWERFUL)
        for person in ada, bob, eve:
            person.log_in()
        yield SimpleNamespace(server=server, ada=ada, bob=bob, eve=eve, before=before, root=root)
        assert "trouble" not in server.status()["cluster"]
    finally:
        faults = server.close() + [report.read_text() for report in root.glob("*/sanitizer.*")]
        remove_profiles(cluster)
    assert not faults, "\n".join(faults)


@pytest.fixture(scope="module")
def first_job(team, cluster):
    """Ada's, with requirements, an output and a file in its home."""
    index = PackageIndex()
    address = cluster.script("forward", index.server_port).stdout.strip()
    flags = ["-e", f"PIP_INDEX_URL=http://{address}/simple", "-e", f"PIP_TRUSTED_HOST={address}"]
    team.ada.write("requirements.txt", "anchor==1")
    script = 'anchor && id -u && touch ~/note made-here && echo kept > "$WHERRY_OUTPUT/model"'
    try:
        return team.ada("run", "--name", "first", *flags, "--", "sh", "-c", script)
    finally:
        index.close()
        (team.ada.folder / "requirements.txt").unlink()


@pytest.mark.thorough
def test_without_its_roles_a_login_says_what_to_apply_and_nothing_else_changes(team):
    assert "kubectl apply -k deploy/profiles" in team.before.login
    assert team.before.me["namespaces"] == [{"name": "default", "role": "view"}]
    assert not {"trouble", "profiles"} & team.before.status.keys()
    assert team.before.complaints == []


def test_a_password_user_runs_a_job_in_their_own_namespace_and_not_as_root(
    team, first_job, cluster
):
    ada = team.ada
    assert first_job.stdout == "anchor 1\n1000\n"
    metadata = cluster.get("namespace", ada.name)["metadata"]
    assert metadata["annotations"]["owner"] == ada.name
    ada("cp", "first:model", ".")
    assert (ada.folder / "model").read_text() == "kept\n"


def test_a_manifest_may_choose_root_and_why_says_so(team):
    ada = team.ada
    chosen = role("id -u", image=STOCK_IMAGE, securityContext={"runAsUser": 0})
    refused = role("mkdir -m 500 /tmp/closed && touch /tmp/closed/model", image=STOCK_IMAGE)
    ada.apply(job("chosen", Worker=chosen), job("refused", Worker=refused))
    assert ada("logs", "-f", "chosen").stdout == "0\n"
    ada.finish("refused")
    why = ada.why("refused")
    assert why["cause"] == "NotRoot" and "runAsUser: 0" in why["fix"]


def test_an_elastic_jobs_pods_all_have_one_user(team):
    ada = team.ada
    mounted = {"volumeMounts": [{"name": "work", "mountPath": "/work"}]}
    volumes = {"volumes": [{"name": "work", "persistentVolumeClaim": {"claimName": "absent"}}]}
    worker = role("true", pod=volumes, **mounted)
    path = ada.write("elastic.json", json.dumps(elastic_job("elastic", "/work", Worker=worker)))
    ada.apply(yaml.safe_load(ada("run", "-f", path, "--dry-run").stdout))
    pods = until(lambda: len(found := ada.pods("elastic")) == 3 and found)
    for pod in pods.values():
        context = pod["spec"]["containers"][0]["securityContext"]
        assert (context["runAsUser"], context["runAsNonRoot"]) == (1000, True)
        assert pod["spec"]["securityContext"]["fsGroup"]
    ada("delete", "elastic")


def test_a_namespace_is_closed_until_it_is_shared_and_a_viewer_only_reads(team, first_job):
    ada, bob = team.ada, team.bob
    there = "-n", ada.name
    assert "may not" in bob("logs", "first", *there, status=1).stderr
    assert grant(bob, ada.name, "kubeflow-view", "Group", "vision").status_code == 403
    grant(ada, ada.name, "kubeflow-view", "Group", "vision").raise_for_status()
    until(lambda: "anchor 1" in bob("logs", "first", *there, status=None).stdout)
    assert "may not" in bob("delete", "first", *there, status=1).stderr
    assert ask(bob, f"/api/v1/namespaces/{ada.name}/secrets").status_code == 403
    assert ask(bob, "/wherry/v1/me").json()["namespaces"] == [
        {"name": ada.name, "role": "view"},
        {"name": bob.name, "role": "admin"},
    ]


def test_nothing_of_the_servers_rights_or_the_clusters_names_is_lent(team, first_job):
    eve = team.eve
    grant(team.ada, team.ada.name, "admin", "Group", "cluster-admins").raise_for_status()
    for route in [
        "/api/v1/pods",
        "/api/v1/pods?watch=true",
        "/api/v1/nodes",
        "/api/v1/namespaces",
        "/api/v1/namespaces/wherry-system/secrets",
        "/apis/kubeflow.org/v1/profiles",
        f"/api/v1/namespaces/{team.ada.name}/pods",
        f"/wherry/v1/namespaces/{team.ada.name}/pytorchjobs/first/logs",
    ]:
        assert ask(eve, route).status_code == 403, route

    # Only the API server can refuse this one, and it names whom it took the caller for.
    refusal = grant(eve, eve.name, "wherry-server", "User", eve.name)
    assert f'user "{eve.name}" (groups=["system:authenticated"])' in refusal.json()["message"]

    on_node = {"volumes": [{"name": "node", "hostPath": {"path": str(team.root)}}]}
    eve.apply(job("on-node", Worker=role("true", pod=on_node, image=STOCK_IMAGE)))
    until(lambda: "PodSecurity" in eve.why("on-node")["summary"])
    eve("delete", "on-node")

    assert "keep the name" in Person(team.root, team.server, "kube-proxy").log_in(1).stderr


def test_the_dashboards_routes_answer_both_kinds_of_caller(team, first_job):
    ada, eve = team.ada, team.eve
    bearer = ClusterUser(team.root / "bearer", team.server, ada.name, "view")
    here = f"/wherry/v1/namespaces/{ada.name}"
    watch = {"watch": json.dumps([{"kind": "pytorchjobs"}, {"kind": "configmaps"}])}
    for user in ada, bearer:
        assert ask(user, "/wherry/v1/me").json()["namespace"] == ada.name
        assert ask(user, "/wherry/v1/capacity").json()["total"]["cpu"]
        assert ask(user, f"{here}/environments").json()["items"][0]["image"] == STOCK_IMAGE
        with ask(user, f"{here}/feed", params=watch, stream=True) as feed:
            events = (json.loads(line) for line in feed.iter_lines())
            ends = (each["type"] for each in events if "object" not in each)
            assert (next(ends), next(ends)) == ("READY", "READY")
            name = f"news-{os.urandom(3).hex()}"
            news = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
            ask(ada, f"/api/v1/namespaces/{ada.name}/configmaps", "POST", json=news)
            assert any(each["object"]["metadata"]["name"] == name for each in events)
        link = ask(user, "/wherry/v1/link", "POST").json()["url"]
        with requests.Session() as browser:
            browser.trust_env, browser.verify = False, str(team.server.root / "certificate.pem")
            browser.get(link, allow_redirects=False)
            routes = f"/api/v1/namespaces/{ada.name}/pods", "/api/v1/pods"
            assert [browser.get(team.server.url + each).status_code for each in routes] == [
                200,
                403,
            ]
    assert ask(eve, f"{here}/environments").status_code == 403
    with ask(eve, f"{here}/feed", params=watch, stream=True) as feed:
        assert json.loads(next(feed.iter_lines()))["type"] == "UNAVAILABLE"


def test_a_profiles_quota_follows_its_spec(team, cluster):
    name = team.bob.name

    def set_quota(hard):
        change = {"op": "add", "path": "/spec/resourceQuotaSpec", "value": {"hard": hard}}
        cluster.kubectl("patch", "profile", name, "--type=json", "-p", json.dumps([change]))
        wanted = [("kf-resource-quota", hard)] if hard else []

        def quotas():
            found = cluster.get("resourcequotas", "-n", name)["items"]
            return [(each["metadata"]["name"], each["spec"]["hard"]) for each in found]

        until(lambda: quotas() == wanted)

    for hard in {"pods": "3"}, {"services": "4"}, {}:
        set_quota(hard)


def test_a_notebook_submits_jobs_and_pipelines_with_no_set_up(team, cluster, tmp_path):
    """pipelines#7777, #9774"""
    if cluster.node != "stand-in":
        pytest.skip("only the stand-in node's pods can be reached from here, and have JupyterLab")
    ada = team.ada
    jupyter_settings(tmp_path)
    files = {
        "jupyter_server_config.json": tmp_path / "jupyter/jupyter_server_config.json",
        "relay.yaml": compile_kfp2(relay, tmp_path / "relay.yaml"),
    }
    data = {name: path.read_text() for name, path in files.items()}
    variables = {"JUPYTER_CONFIG_PATH": "/given", "ASAN_OPTIONS": SANITIZER_OPTIONS}
    ada.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "given"}, "data": data},
        notebook(
            "lab",
            pod={"volumes": [{"name": "given", "configMap": {"name": "given"}}]},
            volumeMounts=[{"name": "given", "mountPath": "/given"}],
            env=[{"name": name, "value": value} for name, value in variables.items()],
        ),
    )
    browser = Browser(ada("notebook", "lab").stdout)
    script = """
import kfp
client = kfp.Client()
client.list_experiments()
client.upload_pipeline("/given/relay.yaml", "relay")
client.create_run_from_pipeline_package("/given/relay.yaml", run_name="relayed")
"""
    browser.put(
        "api/contents/submit.py", json={"type": "file", "format": "text", "content": script}
    )
    commands = "mkdir code; cd code; wherry run --name inner -- id -u && python ../submit.py"
    browser.terminal().run(f"({commands}) > log 2>&1; echo $? >> log; echo end$((1 + 1))", "end2")
    log = browser.get("files/log").text
    assert log.endswith("\n0\n"), log
    assert ada.logs("inner") == "1000\n"
    (made,) = ada.get("runs")["items"]
    run = Run(ada, made["metadata"]["name"], ada.name)
    run.server = team.server.status()
    assert run.finish("Succeeded").outputs["Output"].strip() == "1000"
    ada("delete", "lab")


@pytest.mark.thorough
def test_a_notebooks_own_command_has_wherry_and_steps_pass_private_files(team):
    """Unlike the last, this also runs on a kubelet, where owners and modes of files count."""
    bob = team.bob
    package = compile_kfp2(relay, bob.folder / "relay.yaml").read_text()
    script = """
        printf %s "$PACKAGE" > relay.yaml
        wherry pipeline run relay.yaml --name relayed -d && wherry run --name inner -- id -u
        echo ended $?; sleep 600"""
    variables = {"PACKAGE": package.replace("$", "$$"), "ASAN_OPTIONS": SANITIZER_OPTIONS}
    env = [{"name": name, "value": value} for name, value in variables.items()]
    command = ["sh", "-c", "mkdir code; cd code" + script]
    bob.apply(notebook("own", {"wherry.dev/guarded": "true"}, command=command, env=env))
    until(lambda: "ended" in bob("logs", "own", status=None).stdout, 120)
    assert "ended 0" in bob.logs("own") and bob.logs("inner") == "1000\n"
    run = Run(bob, "relayed", bob.name)
    run.server = team.server.status()
    assert run.finish("Succeeded").outputs["Output"].strip() == "1000"
    bob("delete", "own")


@pytest.mark.thorough
@pytest.mark.timeout(900)
def test_elastic_training_needs_no_root(team, cluster):
    eve, zoo = team.eve, ROOT / "examples/model_zoo"
    eve.execute(["python", zoo / "recommender/make_clicks.py", "data", "--rows=500"])
    flags = [f"--model_zoo={zoo}", "--model_def=recommender.recommender.CustomModel"]
    flags += [f"--image_base={image_with_tensorflow(cluster)}", "--training_data=data/train.csv"]
    flags += ["--num_workers=1", "--output=model", "--job_name=clicks"]
    assert "records=500/500" in eve("train", *flags, timeout=600).stdout
    eve("cp", "clicks:model", ".")
    assert list((eve.folder / "model").iterdir())


@pytest.mark.thorough
def test_the_dashboard_in_a_browser(team, first_job, browser):
    visitor = Visitor(browser, ignore_https_errors=True)
    page = visitor.page
    page.goto(team.server.url)
    page.get_by_label("Name or email").fill(team.ada.name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="first", exact=True).click()
    expect(page.get_by_text("anchor 1").first).to_be_visible()
    screenshot(page, "cluster-job")
    for path, shown in (
        ("capacity", "Memory"),
        ("notebooks/new", STOCK_IMAGE),
        ("access", team.ada.name),
    ):
        go(page, f"/{path}")
        expect(page.get_by_role("main")).to_contain_text(shown)
        screenshot(page, f"cluster-{path.partition('/')[0]}")
    assert not visitor.close()


@pytest.mark.thorough
def test_share_gives_changes_and_takes_a_role(team):
    eve, bob = team.eve, team.bob

    def role():
        found = ask(bob, "/wherry/v1/me").json()["namespaces"]
        return {each["name"]: each["role"] for each in found}.get(eve.name)

    for wanted in ("admin", "view", "edit"):
        eve("share", "--user", bob.name, "--role", wanted)
        until(lambda wanted=wanted: role() == wanted)
    assert f"{eve.name} owner" in " ".join(eve("share").stdout.split())
    watch = ask(bob, f"/api/v1/namespaces/{eve.name}/configmaps?watch=true", stream=True)
    eve("share", "--user", bob.name, "--remove")
    assert wait_until_cut(watch)
    until(lambda: role() is None)
