"""The Deployment itself, on a real kubelet, by the steps of docs/deploy.md.

KUBE_TEST_IMAGE may name an archive of the image that the Containerfile built.
"""

import os
import re

import pytest
import yaml
from cluster_harness import KUBECTL, running_cluster
from kube_harness import DEPLOY, STOCK_IMAGE, make_wherry_image

from harness import until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(600),
    pytest.mark.skipif(
        os.environ.get("KUBE_TEST_NODE") != "kubelet", reason="needs KUBE_TEST_NODE=kubelet"
    ),
]
SYSTEM = "-n", "wherry-system"


@pytest.fixture
def deployed(tmp_path):
    with running_cluster("kubelet") as cluster:
        if archive := os.environ.get("KUBE_TEST_IMAGE"):
            cluster.script("import", archive)
        else:
            config = yaml.safe_load((DEPLOY / "server/config.yaml").read_text())
            make_wherry_image(cluster, tmp_path, config["cluster"]["image"])
        cluster.kubectl("apply", "-k", DEPLOY)
        yield cluster


def forward_port(cluster, wherry, port=""):
    cluster.kubectl(*SYSTEM, "rollout", "status", "deployment/wherry", "--timeout=180s")
    flags = "--kubeconfig", cluster.kubeconfig, *SYSTEM, "--address=127.0.0.1"
    forward = wherry.start(
        *flags, "port-forward", "service/wherry", f"{port}:8443", program=KUBECTL
    )
    return forward, until(lambda: re.search(r"127.0.0.1:(\d+)", forward.stdout))[1]


def test_deployment_runs_a_folder_and_keeps_its_logs_and_certificate(deployed, make_wherry):
    wherry = make_wherry()
    forward, port = forward_port(deployed, wherry)
    shown = deployed.kubectl(*SYSTEM, "exec", "deployment/wherry", "--", "wherry", "status")
    fingerprint = re.search(r"Fingerprint: +(\w+)", shown)[1]
    deployed.kubectl("create", "serviceaccount", "ada")
    deployed.kubectl(
        "create", "rolebinding", "ada", "--clusterrole=edit", "--serviceaccount=default:ada"
    )
    token = deployed.kubectl("create", "token", "ada")
    wherry("login", f"https://127.0.0.1:{port}", "--fingerprint", fingerprint, stdin=token)

    wherry.write("train.py", "print('trained')")
    ran = wherry("run", "--name", "a", "--image", STOCK_IMAGE, "--", "python3", "train.py")
    assert ran.stdout == "trained\n"

    deployed.kubectl("delete", "pods", "--all")
    forward.process.kill()
    forward.wait()
    deployed.kubectl(*SYSTEM, "rollout", "restart", "deployment/wherry")
    forward_port(deployed, wherry, port)
    assert wherry.logs("a") == "trained\n"
