"""The ways in which the server proves who it is, and what it says when it cannot."""

import json
import sys

import pytest
from kube_harness import DEPLOY, write_kubeconfig

from harness import job, role, until

pytestmark = pytest.mark.slow


def serve(make_server, kubeconfig):
    server = make_server(kubeconfig)
    server.serve()
    return server


def test_a_client_certificate_is_not_lent_to_callers(cluster, make_server, make_user, namespace):
    server = serve(make_server, cluster.kubeconfig)
    assert "client-certificate" in cluster.kubeconfig.read_text()
    server("get", "secrets", "-n", "kube-system")
    # Its update of a job is allowed, and its read of that job is then the cluster's to refuse.
    user = make_user(server, namespace, role="view")
    cluster.kubectl(
        "create", "role", "patcher", "--verb=patch", "--resource=secrets", "-n", namespace
    )
    account = f"--serviceaccount={namespace}:{user.account}"
    cluster.kubectl("create", "rolebinding", "patcher", "--role=patcher", account, "-n", namespace)
    cluster.kubectl("create", "secret", "generic", "s", "--from-literal=k=v", "-n", namespace)
    route = f"{server.url}/api/v1/namespaces/{namespace}/secrets/s"
    answer = user.execute(
        [sys.executable, "-W", "ignore", "-c", PATCH, route, user.token],
    ).stdout
    assert f'{user.account}\\" cannot get' in answer


PATCH = """
import requests, sys
headers = {"Authorization": "Bearer " + sys.argv[2], "Content-Type": "application/merge-patch+json"}
print(requests.patch(sys.argv[1], "{}", headers=headers, verify=False).text)
"""


def test_an_exec_plug_in_is_run_again_when_its_token_expires(cluster, make_server, tmp_path):
    status = {"token": cluster.server_token, "expirationTimestamp": "2001-01-01T00:00:00Z"}
    (tmp_path / "answer").write_text(json.dumps({"kind": "ExecCredential", "status": status}))
    script = f'echo "$KUBERNETES_EXEC_INFO $REGION" >>{tmp_path}/runs; cat {tmp_path}/answer'
    plug_in = {"command": "sh", "args": ["-c", script], "env": [{"name": "REGION", "value": "r"}]}
    server = serve(make_server, write_kubeconfig(cluster, tmp_path / "config", {"exec": plug_in}))

    def runs():
        server("get", "jobs")
        return (tmp_path / "runs").read_text().splitlines()

    until(lambda: len(runs()) >= 2)
    assert '"interactive":false' in runs()[0]
    assert runs()[0].endswith(" r")


def test_a_plug_in_that_fails_is_quoted(cluster, make_server, tmp_path):
    plug_in = {"command": "sh", "args": ["-c", "echo your session is over >&2; exit 1"]}
    server = serve(make_server, write_kubeconfig(cluster, tmp_path / "config", {"exec": plug_in}))
    assert "(your session is over); log in" in server("get", "jobs", status=1).stderr


@pytest.mark.parametrize("kept_in", ["token", "tokenFile"])
def test_a_refused_token_is_named_and_then_read_again(cluster, make_server, tmp_path, kept_in):
    def write(token):
        (tmp_path / "token").write_text(token + "\n")
        value = token if kept_in == "token" else "token"
        return write_kubeconfig(cluster, tmp_path / "config", {kept_in: value})

    server = serve(make_server, write("expired"))
    refusal = server("get", "jobs", status=1).stderr
    assert f"refuses the credential from {tmp_path}/config, which may have expired" in refusal
    write(cluster.server_token)
    until(lambda: server("get", "jobs", status=None).returncode == 0)


def test_a_missing_right_is_named_and_the_job_goes_on_once_it_is_there(
    cluster, namespace, server, make_user
):
    user = make_user(server, namespace)
    server_role = cluster.get("clusterrole", "wherry-server")
    rules = [rule for rule in server_role["rules"] if "services" not in rule["resources"]]
    cluster.kubectl("patch", "clusterrole", "wherry-server", "-p", json.dumps({"rules": rules}))
    try:
        user.apply(job("a", Worker=role("true", 2)))
        until(lambda: user.why("a").get("cause") == "Refused")
        assert 'cannot create resource "services"' in user.why("a")["summary"]
        assert "kubectl apply -k deploy" in server.status()["cluster"]["trouble"]
    finally:
        cluster.kubectl("apply", "-k", DEPLOY / "overlays/outside-server")
    user("wait", "a")
    assert "trouble" not in server.status()["cluster"]


@pytest.mark.thorough
def test_a_missing_crd_is_named_and_found_once_it_is_there(cluster, namespace, make_server):
    cluster.kubectl("delete", "crd", "jaxjobs.kubeflow.org")
    manifest = job("a", "JAXJob", Worker=role("true"))
    manifest["metadata"]["namespace"] = namespace
    try:
        server = make_server()
        server.serve()
        until(lambda: server.status()["cluster"]["operators"]["JAXJob"] == "missing")
        server("get", "jobs")
        owner = serve(make_server, cluster.kubeconfig)
        refusal = owner.apply(manifest, status=1).stderr
        assert "does not serve jaxjobs; install Wherry's CRDs with `kubectl apply -k" in refusal
        owner.end()
    finally:
        cluster.kubectl("apply", "-k", DEPLOY / "overlays/outside-server")
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    cluster.create(manifest)
    server("wait", "a", "-n", namespace)


def test_the_home_remembers_its_cluster_until_told_otherwise(server):
    server.end()
    assert server.status()["backEnd"] == "kube"
    server("stop")
    local = server.start("serve", "--local")
    local.expect("serving")
    assert server.status()["backEnd"] == "local"
    server("stop")
