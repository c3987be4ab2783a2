import base64
import json

import pytest
import requests
from kube_harness import DEPLOY

from harness import until
from notebook_harness import Browser, jupyter_settings, notebook

pytestmark = pytest.mark.slow

OWNER = "app.kubernetes.io/managed-by"


def test_a_notebook_opens_for_editors_alone_and_keeps_its_home(
    cluster, make_server, make_user, namespace, tmp_path
):
    """kubeflow#5835"""
    if cluster.node != "stand-in":
        pytest.skip("only the stand-in node's pods can be reached from here, and have JupyterLab")
    server = make_server(reachesPods=True)
    server.serve()
    wherry, viewer = make_user(server, namespace), make_user(server, namespace, "view")
    jupyter_settings(tmp_path)
    settings = json.loads((tmp_path / "jupyter/jupyter_server_config.json").read_text())
    # As a Kubeflow-style image has it.
    settings["ServerApp"] |= {"token": "", "password": "", "allow_origin": "*"}
    settings["PasswordIdentityProvider"] = {"token": ""}
    data = {"jupyter_server_config.json": json.dumps(settings)}
    wherry.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "open"}, "data": data},
        notebook(
            "lab",
            pod={"volumes": [{"name": "open", "configMap": {"name": "open"}}]},
            volumeMounts=[{"name": "open", "mountPath": "/settings"}],
            env=[{"name": "JUPYTER_CONFIG_PATH", "value": "/settings"}],
        ),
    )
    browser = Browser(wherry("notebook", "lab").stdout)
    browser.terminal().run("echo kept > note; echo $PWD$((1 + 1))", "/home/jovyan2")
    assert browser.get("files/note").text == "kept\n"

    assert "may not update notebooks" in viewer("notebook", "lab", status=1).stderr
    for user, code in (wherry, 200), (viewer, 403):
        bearer = {"Authorization": f"Bearer {user.token}"}
        assert requests.get(browser.base + "api/status", headers=bearer).status_code == code
    address = cluster.get("pod", "lab-0", "-n", namespace)["status"]["podIP"]
    direct = f"http://{address}:8888/notebook/{namespace}/lab/api/contents"
    assert requests.get(direct, proxies={"http": ""}).status_code == 403
    token = cluster.get("secrets", "-n", namespace)["items"][0]["data"]["token"]
    assert base64.b64decode(token).decode() not in viewer.logs("lab")

    wherry("suspend", "lab")
    assert "Suspended" in cluster.kubectl("get", "notebooks.v1beta1.kubeflow.org", "-n", namespace)
    wherry("delete", "lab")
    assert [each["metadata"]["name"] for each in wherry.get("pvc")["items"]] == ["lab-workspace"]
    assert "trouble" not in server.status()["cluster"]


@pytest.mark.thorough
def test_missing_and_foreign_crds_are_left_alone(cluster, make_server, make_user, namespace):
    cluster.kubectl("label", "crd", "notebooks.kubeflow.org", f"{OWNER}=other", "--overwrite")
    cluster.kubectl("delete", "crd", "tensorboards.tensorboard.kubeflow.org")
    try:
        server = make_server()
        server.serve()
        wherry = make_user(server, namespace)
        until(lambda: server.status()["cluster"]["interactive"]["Notebook"] == "other")
        assert "another operator" in wherry.apply(notebook("theirs")).stderr
        for name in "theirs", "new":
            assert "another operator" in wherry("notebook", name, status=1).stderr
        assert "status" not in cluster.get("notebook", "theirs", "-n", namespace)
        assert not wherry.get("pods")["items"]
        assert "trouble" not in server.status()["cluster"]
        wherry("suspend", "theirs")
        wherry("delete", "theirs")
    finally:
        cluster.kubectl("apply", "-k", DEPLOY / "notebooks")
        cluster.kubectl("wait", "--for=condition=Established", "crd", "--all")
    board = {"apiVersion": "tensorboard.kubeflow.org/v1alpha1", "kind": "Tensorboard"}
    wherry.apply(board | {"metadata": {"name": "late"}, "spec": {"logspath": "/tmp"}})
    until(lambda: "cluster.reachesPods" in wherry.why("late").get("fix", ""))
