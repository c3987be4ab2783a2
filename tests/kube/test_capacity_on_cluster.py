"""Users see what the cluster can give, though they may read neither its nodes nor others' pods."""

import pytest
import requests
import yaml
from kube_harness import STOCK_IMAGE
from scenes import manifest, patient

from dashboard_harness import (
    expect,
    expect_note,
    field,
    follow,
    look,
    press,
)
from harness import job, until
from notebook_pages import connect, row

pytestmark = pytest.mark.slow


@pytest.mark.thorough
def test_capacity_and_images(cluster, make_server, make_user, namespace):
    server = make_server()
    listed = {"image": "lab:cuda", "name": "Lab", "frameworks": {"jax": "0.4"}, "needsGpu": True}
    config = server.home / "config.yaml"
    config.write_text(config.read_text() + yaml.safe_dump({"notebooks": {"images": [listed]}}))
    server.serve()
    editor, stranger = make_user(server, namespace), make_user(server, "default", "view")
    trusted = str(server.write("server.pem", server.status()["certificate"]))

    def get(user, route):
        with requests.Session() as http:
            http.trust_env = False
            http.headers["Authorization"] = f"Bearer {user.token}"
            return http.get(f"{server.url}/wherry/v1/{route}", verify=trusted, timeout=60).json()

    lab, usual = get(editor, f"namespaces/{namespace}/environments")["items"]
    assert lab.items() >= (listed | {"hasJupyter": True}).items()
    assert (usual["image"], usual["python"], usual["hasJupyter"]) == (STOCK_IMAGE, "3.11", False)

    hard = {"hard": {"requests.cpu": "300m"}}
    cluster.create(manifest("v1", "ResourceQuota", "team", namespace, spec=hard))
    route = f"capacity?namespace={namespace}"
    until(lambda: cluster.get("quota", "team", "-n", namespace)["status"].get("used"))
    until(lambda: "quota" in get(editor, route))
    worker = patient(resources={"requests": {"cpu": "200m"}})
    editor.apply(job("first", Worker=worker))
    editor.until_state("first", "Running")
    editor.apply(job("second", Worker=worker))

    def named(rows):
        return [each for each in rows if each.get("namespace") == namespace]

    until(lambda: all(named(get(editor, route)[rows]) for rows in ("running", "waiting")))
    seen = get(editor, route)
    assert seen["quota"]["total"] == {"cpu": 0.3}
    assert seen["total"]["cpu"] > seen["largest"]["cpu"] == 0.3
    assert [(each["name"], each["reason"]) for each in named(seen["waiting"])] == [
        ("second", "Quota")
    ]
    hidden = get(stranger, route)
    assert {"user": namespace, "cpu": 0.2, "memory": 0, "gpus": 0} in hidden["running"]
    assert "quota" not in hidden
    assert "second" not in str(hidden)


@pytest.mark.thorough
def test_the_notebook_form_on_a_cluster(cluster, make_server, make_user, make_visitor, namespace):
    if cluster.node != "stand-in":
        pytest.skip("only the stand-in node's pods can be reached from here, and have JupyterLab")
    server = make_server(reachesPods=True)
    server.serve()
    editor = make_user(server, namespace)
    hard = {"hard": {"requests.memory": "4Gi"}}
    cluster.create(manifest("v1", "ResourceQuota", "team", namespace, spec=hard))
    until(lambda: cluster.get("quota", "team", "-n", namespace)["status"].get("used"))
    bearer = {"Authorization": f"Bearer {editor.token}"}
    link = requests.post(f"{server.status()['url']}/wherry/v1/link", headers=bearer, timeout=60)
    page = make_visitor().page
    page.goto(f"{link.json()['url']}&next=/notebooks/new%3Fns={namespace}")

    field(page, "Image's name").fill("pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime")
    expect_note(page, "GPUs", "made for a GPU")
    field(page, "Memory").fill("5Gi")
    expect_note(page, "Memory", "quota allows 4 GiB")
    field(page, "CPUs").fill("5000")
    expect_note(page, "CPUs", "The largest node has")
    field(page, "Keep files in").select_option(label="An existing volume")
    expect_note(page, "Volume", "no volumes yet")
    look(page, "notebook-form-cluster")

    field(page, "The cluster adds such a node on demand").check()
    field(page, "Image").select_option(index=0)
    field(page, "Memory").fill("1Gi")
    field(page, "Keep files in").select_option(label="A new volume")
    press(page, "Create")
    expect(row(page, "lab").locator(".server-why")).to_contain_text("lab")
    follow(page, "Capacity")
    expect(page.get_by_role("table", name="Waiting")).to_contain_text("lab")
    look(page, "capacity-cluster")
    follow(page, "lab")
    follow(page, "Edit lab")
    field(page, "CPUs").fill("0.1")
    press(page, "Save")
    expect(row(page, "lab")).to_contain_text("0.1 CPUs, 1 GiB · volume lab-workspace")
    expect(connect(page, "lab").locator(".jp-DirListing")).to_be_visible()
