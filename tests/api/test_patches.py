"""JSON, merge and strategic merge patches."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from api_client import JSON_PATCH, MERGE_PATCH, STRATEGIC_PATCH, config_map, service, version


def ports(item):
    return sorted(port["port"] for port in item["spec"]["ports"])


def refusal(api, kind, patch):
    return api.refusal("PATCH", "configmaps/a", patch, headers={"Content-Type": kind})


def test_a_json_patch(api):
    api.create("configmaps", config_map("a", {"a": "1", "b": "2", "c": "3"}))
    steps = [
        {"op": "test", "path": "/data/a", "value": "1"},
        {"op": "replace", "path": "/data/a", "value": "9"},
        {"op": "copy", "from": "/data/a", "path": "/data/d"},
        {"op": "move", "from": "/data/b", "path": "/data/e"},
        {"op": "remove", "path": "/data/c"},
        {"op": "add", "path": "/metadata/labels", "value": {}},
        {"op": "add", "path": "/metadata/labels/example.com~1x", "value": "y"},
    ]
    patched = api.patch("configmaps/a", steps, JSON_PATCH)
    assert patched["data"] == {"a": "9", "d": "9", "e": "2"}
    assert patched["metadata"]["labels"] == {"example.com/x": "y"}


@pytest.mark.parametrize(
    "step", [{"op": "test", "path": "/data/a", "value": "0"}, {"op": "remove", "path": "/data/z"}]
)
def test_a_json_patch_that_fails_changes_nothing(api, step):
    created = api.create("configmaps", config_map("a"))
    steps = [{"op": "add", "path": "/data/b", "value": "2"}, step]
    assert refusal(api, JSON_PATCH, steps) == (422, "Invalid")
    assert api.get("configmaps/a") == created


@pytest.mark.parametrize("kind", [MERGE_PATCH, STRATEGIC_PATCH])
def test_maps_merge_and_null_removes(api, kind):
    api.create("configmaps", config_map("a", {"a": "1", "b": "2"}))
    patched = api.patch("configmaps/a", {"data": {"a": None, "c": "3"}}, kind)
    assert patched["data"] == {"b": "2", "c": "3"}


@pytest.mark.parametrize(
    ("kind", "expected"), [(MERGE_PATCH, [2000]), (STRATEGIC_PATCH, [1000, 2000])]
)
def test_only_a_strategic_patch_merges_lists(api, kind, expected):
    api.create("services", service("a"))
    patch = {"spec": {"ports": [{"name": "second", "port": 2000}]}}
    assert ports(api.patch("services/a", patch, kind)) == expected


def test_strategic_directives(api):
    api.create("services", service("a"))
    items = [{"name": "second", "port": 2000}, {"$patch": "delete", "port": 1000}]
    assert ports(api.patch("services/a", {"spec": {"ports": items}}, STRATEGIC_PATCH)) == [2000]
    api.create("configmaps", config_map("a"))
    patch = {"data": {"$patch": "replace", "b": "2"}}
    assert api.patch("configmaps/a", patch, STRATEGIC_PATCH)["data"] == {"b": "2"}


def test_a_patch_that_names_a_stale_version_is_a_conflict(api):
    stale = version(api.create("configmaps", config_map("a")))
    patch = {"metadata": {"resourceVersion": stale}, "data": {"a": "2"}}
    assert api.patch("configmaps/a", patch)["data"] == {"a": "2"}
    assert refusal(api, MERGE_PATCH, patch) == (409, "Conflict")


def test_patches_at_the_same_time_all_apply(api):
    api.create("configmaps", config_map("a"))
    keys = [f"k{number}" for number in range(60)]
    with ThreadPoolExecutor(len(keys)) as pool:
        list(pool.map(lambda key: api.patch("configmaps/a", {"data": {key: "v"}}), keys))
    assert set(api.get("configmaps/a")["data"]) == {"a", *keys}


@pytest.mark.parametrize(
    ("kind", "patch", "expected"),
    [
        (JSON_PATCH, {"data": {}}, (400, "BadRequest")),
        (MERGE_PATCH, {"metadata": {"name": "b"}}, (400, "BadRequest")),
        (MERGE_PATCH, {"metadata": {"labels": {"x": "not a label"}}}, (422, "Invalid")),
        ("application/json", {"data": {}}, (415, "UnsupportedMediaType")),
    ],
)
def test_bad_patches(api, kind, patch, expected):
    api.create("configmaps", config_map("a"))
    assert refusal(api, kind, patch) == expected
