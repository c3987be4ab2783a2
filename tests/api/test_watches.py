"""Watches."""

import pytest
from api_client import TABLE, config_map, version

OURS = {"labelSelector": "ours"}


def create(api, name, data=None):
    return api.create("configmaps", config_map(name, data, labels={"ours": "yes"}))


def test_a_watch_starts_with_what_exists(api):
    create(api, "a")
    watch = api.watch("configmaps", **OURS)
    assert watch.take(1) == [("ADDED", "a")]
    create(api, "b")
    api.patch("configmaps/a", {"data": {"a": "2"}})
    api.delete("configmaps/b")
    assert watch.take(3) == [("ADDED", "b"), ("MODIFIED", "a"), ("DELETED", "b")]


def test_a_watch_from_a_version_replays_what_came_after(api):
    create(api, "a")
    start = version(api.get("configmaps"))
    patched = api.patch("configmaps/a", {"data": {"a": "2"}})
    api.delete("configmaps/a")
    watch = api.watch("configmaps", resourceVersion=start, **OURS)
    assert next(watch) == {"type": "MODIFIED", "object": patched}
    deleted = next(watch)
    assert (deleted["type"], deleted["object"]["data"]) == ("DELETED", {"a": "2"})

    create(api, "b")
    resumed = api.watch("configmaps", resourceVersion=version(deleted["object"]), **OURS)
    assert resumed.take(1) == watch.take(1) == [("ADDED", "b")]


def test_an_object_enters_and_leaves_a_selection(api):
    start = version(api.create("configmaps", config_map("a")))
    watch = api.watch("configmaps", resourceVersion=start, **OURS)
    api.patch("configmaps/a", {"metadata": {"labels": {"ours": "yes"}}})
    left = api.patch("configmaps/a", {"metadata": {"labels": None}})
    assert watch.take(1) == [("ADDED", "a")]
    event = next(watch)
    assert event["type"] == "DELETED"
    assert event["object"]["metadata"]["labels"] == {"ours": "yes"}
    assert version(event["object"]) == version(left)


def test_a_watch_of_one_name_hears_of_no_other(api):
    watch = api.watch("configmaps", fieldSelector="metadata.name=b")
    api.create("secrets", {"metadata": {"name": "b"}})
    create(api, "a")
    created = create(api, "b")
    assert next(watch) == {"type": "ADDED", "object": created}


def test_a_watch_ends_at_its_timeout(api):
    create(api, "a")
    assert [event["type"] for event in api.watch("configmaps", timeoutSeconds=1, **OURS)] == [
        "ADDED"
    ]


def test_a_version_that_is_too_old_is_gone(api):
    for name in "abc":
        create(api, name, {"filler": "x" * 900_000})
    [event] = api.watch("configmaps", resourceVersion="1")
    assert event["type"] == "ERROR"
    assert (event["object"]["code"], event["object"]["reason"]) == (410, "Expired")


def test_initial_events_end_with_a_bookmark(api):
    create(api, "a")
    watch = api.watch(
        "configmaps",
        sendInitialEvents="true",
        allowWatchBookmarks="true",
        resourceVersionMatch="NotOlderThan",
        **OURS,
    )
    first = next(watch)
    if "RequestWatchProgress" in first["object"].get("message", ""):
        pytest.skip("this cluster's etcd is too old to stream lists")
    assert (first["type"], first["object"]["metadata"]["name"]) == ("ADDED", "a")
    bookmark = next(watch)
    assert bookmark["type"] == "BOOKMARK"
    assert bookmark["object"]["metadata"]["annotations"] == {"k8s.io/initial-events-end": "true"}


def test_a_watch_of_tables(api):
    create(api, "a")
    event = next(api.watch("configmaps", headers=TABLE, **OURS))
    assert event["object"]["kind"] == "Table"
    assert event["object"]["rows"][0]["cells"][0] == "a"
