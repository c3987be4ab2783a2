"""Finalizers, owners and namespaces."""

import pytest
from api_client import HOLD, MERGE_PATCH, config_map

from harness import until

RELEASE = {"metadata": {"finalizers": None}}


def create(api, name, *owners, **metadata):
    references = [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "name": owner["metadata"]["name"],
            "uid": owner["metadata"]["uid"],
            "blockOwnerDeletion": True,
        }
        for owner in owners
    ]
    return api.create("configmaps", config_map(name, ownerReferences=references, **metadata))


def metadata(api, name):
    return api.get(f"configmaps/{name}")["metadata"]


def owner_names(api, name):
    return [owner["name"] for owner in metadata(api, name).get("ownerReferences", [])]


def until_gone(api, name):
    until(lambda: not api.exists(f"configmaps/{name}"))


def test_a_finalizer_holds_an_object(api):
    create(api, "a", finalizers=[HOLD])
    deleted = api.delete("configmaps/a")
    assert deleted["metadata"]["deletionTimestamp"]
    assert api.delete("configmaps/a") == deleted == api.get("configmaps/a")
    assert api.refusal("POST", "configmaps", config_map("a")) == (409, "AlreadyExists")
    api.patch("configmaps/a", RELEASE)
    assert not api.exists("configmaps/a")


def test_no_finalizer_can_be_added_during_deletion(api):
    create(api, "a", finalizers=[HOLD])
    api.delete("configmaps/a")
    patch = {"metadata": {"finalizers": [HOLD, "example.com/late"]}}
    headers = {"Content-Type": MERGE_PATCH}
    assert api.refusal("PATCH", "configmaps/a", patch, headers=headers) == (422, "Invalid")


def test_an_owner_takes_its_descendants_with_it(api):
    create(api, "grandchild", create(api, "child", create(api, "parent")))
    create(api, "stranger")
    api.delete("configmaps/parent")
    until_gone(api, "grandchild")
    assert not api.exists("configmaps/child")
    assert api.exists("configmaps/stranger")


def test_an_object_whose_owner_is_gone_is_collected(api):
    former = create(api, "parent")
    api.delete("configmaps/parent")
    create(api, "parent")
    assert "deletionTimestamp" not in create(api, "child", former)["metadata"]
    until_gone(api, "child")


@pytest.mark.parametrize("policy", ["Background", "Foreground"])
@pytest.mark.parametrize("order", ["ab", "ba"])
def test_an_object_stays_until_its_last_owner_goes(api, order, policy):
    create(api, "child", create(api, "a"), create(api, "b"))
    api.delete(f"configmaps/{order[0]}", {"propagationPolicy": policy})
    until_gone(api, order[0])
    assert order[1] in owner_names(api, "child")
    api.delete(f"configmaps/{order[1]}")
    until_gone(api, "child")


@pytest.mark.parametrize(
    "options",
    [
        {"body": {"propagationPolicy": "Orphan"}},
        {"body": {"orphanDependents": True}},
        {"propagationPolicy": "Orphan"},
        {"orphanDependents": "true"},
    ],
)
def test_orphans_lose_only_that_owner(api, options):
    parent = create(api, "parent")
    create(api, "only", parent)
    create(api, "shared", parent, create(api, "other"))
    api.delete("configmaps/parent", **options)
    until_gone(api, "parent")
    assert owner_names(api, "only") == []
    assert owner_names(api, "shared") == ["other"]


def test_foreground_deletion_waits_for_dependents(api):
    create(api, "child", create(api, "parent"), finalizers=[HOLD])
    deleted = api.delete("configmaps/parent", {"propagationPolicy": "Foreground"})
    assert deleted["metadata"]["finalizers"] == ["foregroundDeletion"]
    until(lambda: "deletionTimestamp" in metadata(api, "child"))
    assert api.exists("configmaps/parent")
    api.patch("configmaps/child", RELEASE)
    until_gone(api, "parent")


def test_foreground_deletion_ends_when_the_last_dependent_is_disowned(api):
    create(api, "child", create(api, "parent"), finalizers=[HOLD])
    api.delete("configmaps/parent", {"propagationPolicy": "Foreground"})
    until(lambda: "deletionTimestamp" in metadata(api, "child"))
    api.patch("configmaps/child", {"metadata": {"ownerReferences": None}})
    until_gone(api, "parent")
    assert api.exists("configmaps/child")


def test_a_new_namespace_is_active(api):
    namespace = api.get(f"/api/v1/namespaces/{api.namespace}")
    assert namespace["status"]["phase"] == "Active"
    assert namespace["metadata"]["labels"] == {"kubernetes.io/metadata.name": api.namespace}


def test_a_namespace_waits_for_its_content(api):
    path = f"/api/v1/namespaces/{api.namespace}"
    create(api, "held", finalizers=[HOLD])
    create(api, "free")
    assert api.delete(path)["status"]["phase"] == "Terminating"
    until_gone(api, "free")
    assert api.refusal("POST", "configmaps", config_map("late")) == (403, "Forbidden")
    api.patch(path, RELEASE)
    assert api.exists(path)
    api.patch("configmaps/held", RELEASE)
    until(lambda: not api.exists(path))


def test_namespaces_that_cannot_be_deleted(api):
    default = api.refusal("DELETE", "/api/v1/namespaces/default", dryRun="All")
    assert default == (403, "Forbidden")
    assert api.refusal("DELETE", "/api/v1/namespaces", dryRun="All") == (405, "MethodNotAllowed")
