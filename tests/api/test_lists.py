"""Selectors, paging, tables, events and discovery."""

import pytest
from api_client import TABLE, config_map, names, version


@pytest.fixture
def labelled(api):
    """Every query must name `set`, since Kubernetes adds a ConfigMap of its own."""
    for name, labels in {"c": {}, "a": {"tier": "web"}, "b": {"tier": "db"}}.items():
        api.create("configmaps", config_map(name, labels={"set": api.namespace, **labels}))
    return api


def test_a_list_is_typed_and_sorted(labelled):
    listed = labelled.get("configmaps", labelSelector="set")
    assert (listed["apiVersion"], listed["kind"]) == ("v1", "ConfigMapList")
    assert names(listed) == ["a", "b", "c"]
    assert version(listed)


def test_an_empty_list_has_items(api):
    assert api.get("secrets")["items"] == []
    assert api.get("/api/v1/namespaces/not-there/secrets")["items"] == []


def test_a_list_of_all_namespaces(labelled):
    listed = labelled.get("/api/v1/configmaps", labelSelector=f"set={labelled.namespace}")
    assert names(listed) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("tier=web", "a"),
        ("tier==db", "b"),
        ("tier!=web", "bc"),
        ("tier in (web, db)", "ab"),
        ("tier notin (web)", "bc"),
        ("tier", "ab"),
        ("!tier", "c"),
        ("tier=web,tier=db", ""),
    ],
)
def test_label_selectors(labelled, selector, expected):
    assert names(labelled.get("configmaps", labelSelector=f"set,{selector}")) == list(expected)


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("metadata.name=b", "b"), ("metadata.name!=b", "ac"), ("metadata.namespace=other", "")],
)
def test_field_selectors(labelled, selector, expected):
    listed = labelled.get("configmaps", labelSelector="set", fieldSelector=selector)
    assert names(listed) == list(expected)


def test_pages_hold_each_object_once_and_share_a_version(labelled):
    first = labelled.get("configmaps", labelSelector="set", limit=2)
    labelled.delete("configmaps/b")
    token = {"continue": first["metadata"]["continue"]}
    second = labelled.get("configmaps", labelSelector="set", limit=2, **token)
    assert (names(first), names(second)) == (["a", "b"], ["c"])
    assert version(second) == version(first)
    assert not second["metadata"].get("continue")


def test_a_table(labelled):
    table = labelled.get("configmaps", labelSelector="set", limit=2, headers=TABLE)
    assert (table["apiVersion"], table["kind"]) == ("meta.k8s.io/v1", "Table")
    assert [column["name"] for column in table["columnDefinitions"]] == ["Name", "Data", "Age"]
    assert [row["cells"][:2] for row in table["rows"]] == [["a", 1], ["b", 1]]
    assert table["metadata"]["continue"]


@pytest.mark.parametrize(
    ("include", "kind"), [(None, "PartialObjectMetadata"), ("Object", "ConfigMap"), ("None", None)]
)
def test_what_a_row_includes(labelled, include, kind):
    [row] = labelled.get("configmaps/a", includeObject=include, headers=TABLE)["rows"]
    assert (row.get("object") or {}).get("kind") == kind


def test_events_are_found_by_their_subject(api):
    for name, kind in [("a", "Normal"), ("b", "Warning")]:
        subject = {"kind": "ConfigMap", "namespace": api.namespace, "name": name, "uid": name}
        event = {"involvedObject": subject, "type": kind, "reason": "Tested", "message": "hello"}
        api.create("events", {"metadata": {"name": f"{name}.1"}, **event})
    selector = "involvedObject.name=a,involvedObject.kind=ConfigMap,involvedObject.uid=a"
    assert names(api.get("events", fieldSelector=selector)) == ["a.1"]
    assert names(api.get("events", fieldSelector="type=Warning")) == ["b.1"]


def test_discovery(api):
    assert api.get("/version")["major"] == "1"
    assert api.get("/api")["versions"] == ["v1"]
    assert "batch" in [group["name"] for group in api.get("/apis")["groups"]]
    assert api.get("/apis/batch")["preferredVersion"]["groupVersion"] == "batch/v1"
    resources = {each["name"]: each for each in api.get("/api/v1")["resources"]}
    assert {"pods", "pods/log", "pods/status", "events", "nodes"} <= set(resources)
    assert resources["pods"]["namespaced"]
    assert not resources["namespaces"]["namespaced"]
    assert "apis/batch/v1" in api.get("/openapi/v3")["paths"]
    assert api.send("GET", "/readyz").text == "ok"
