"""Create, get, update and delete."""

import base64
import re

import pytest
import yaml
from api_client import config_map, names, service, version


def test_create_fills_in_the_identity(api):
    created = api.create("configmaps", {"metadata": {"name": "a", "uid": ""}, "data": {"k": "é"}})
    metadata = created["metadata"]
    assert (created["apiVersion"], created["kind"]) == ("v1", "ConfigMap")
    assert metadata["namespace"] == api.namespace
    assert re.fullmatch(r"[0-9a-f-]{36}", metadata["uid"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", metadata["creationTimestamp"])
    assert created["data"] == {"k": "é"}
    assert api.get("configmaps/a") == created


def test_a_body_may_be_yaml(api):
    text = yaml.safe_dump(config_map("a"))
    created = api.create("configmaps", None, raw=text, headers={"Content-Type": "application/yaml"})
    assert created["data"] == {"a": "1"}


def test_a_secret_takes_string_data(api):
    created = api.create("secrets", {"metadata": {"name": "a"}, "stringData": {"k": "v"}})
    assert created["data"] == {"k": base64.b64encode(b"v").decode()}
    assert created["type"] == "Opaque"
    assert "stringData" not in created


@pytest.mark.parametrize("name", [{}, {"name": ""}])
@pytest.mark.parametrize("stem", ["run-", "r" * 70])
def test_generate_name(api, stem, name):
    body = {"metadata": {"generateName": stem, **name}}
    made = {api.create("configmaps", body)["metadata"]["name"] for _ in range(3)}
    assert len(made) == 3
    assert all(re.fullmatch(stem[:58] + "[a-z0-9]{5}", each) for each in made)


def test_update_replaces_the_content_and_keeps_the_identity(api):
    created = api.create("configmaps", config_map("a", labels={"x": "y"}))
    updated = api.update("configmaps/a", config_map("a", {"b": "2"}))
    assert updated["data"] == {"b": "2"}
    assert "labels" not in updated["metadata"]
    assert version(updated) != version(created)
    for field in ("uid", "creationTimestamp"):
        assert updated["metadata"][field] == created["metadata"][field]


def test_a_write_that_changes_nothing_keeps_the_version(api):
    created = api.create("configmaps", config_map("a"))
    assert version(api.update("configmaps/a", created)) == version(created)
    assert version(api.patch("configmaps/a", {"data": {"a": "1"}})) == version(created)


def test_a_stale_update_is_a_conflict(api):
    stale = api.create("configmaps", config_map("a"))
    api.patch("configmaps/a", {"data": {"a": "2"}})
    assert api.refusal("PUT", "configmaps/a", stale) == (409, "Conflict")
    assert api.get("configmaps/a")["data"] == {"a": "2"}


def test_an_update_of_a_replaced_object_is_a_conflict(api):
    uid = api.create("configmaps", config_map("a"))["metadata"]["uid"]
    api.delete("configmaps/a")
    api.create("configmaps", config_map("a"))
    assert api.refusal("PUT", "configmaps/a", config_map("a", uid=uid)) == (409, "Conflict")


def test_delete_answers_with_a_status(api):
    uid = api.create("configmaps", config_map("a"))["metadata"]["uid"]
    answer = api.delete("configmaps/a")
    assert (answer["kind"], answer["status"]) == ("Status", "Success")
    assert answer["details"] == {"name": "a", "kind": "configmaps", "uid": uid}
    assert not api.exists("configmaps/a")


@pytest.mark.parametrize("plural", ["services", "serviceaccounts"])
def test_delete_of_some_kinds_answers_with_the_object(api, plural):
    body = service("a") if plural == "services" else {"metadata": {"name": "a"}}
    created = api.create(plural, body)
    assert api.delete(f"{plural}/a")["metadata"]["uid"] == created["metadata"]["uid"]


@pytest.mark.parametrize("field", ["uid", "resourceVersion"])
def test_delete_checks_preconditions(api, field):
    right = api.create("configmaps", config_map("a"))["metadata"][field]
    wrong = {"preconditions": {field: "1"}}
    assert api.refusal("DELETE", "configmaps/a", wrong) == (409, "Conflict")
    api.delete("configmaps/a", {"preconditions": {field: right}})
    assert not api.exists("configmaps/a")


def test_delete_a_collection_by_label(api):
    for name, team in [("a", "x"), ("b", "y"), ("c", "x")]:
        api.create("configmaps", config_map(name, labels={"team": team}))
    assert names(api.delete("configmaps", labelSelector="team=x")) == ["a", "c"]
    assert names(api.get("configmaps", labelSelector="team")) == ["b"]


def test_dry_runs_change_nothing(api):
    assert api.create("configmaps", config_map("a"), dryRun="All")["data"] == {"a": "1"}
    assert not api.exists("configmaps/a")
    created = api.create("configmaps", config_map("a"))
    changed = config_map("a", {"a": "2"})
    assert api.refusal("POST", "configmaps", changed, dryRun="All") == (409, "AlreadyExists")
    assert api.update("configmaps/a", changed, dryRun="All")["data"] == {"a": "2"}
    assert api.patch("configmaps/a", changed, dryRun="All")["data"] == {"a": "2"}
    api.delete("configmaps/a", dryRun="All")
    api.delete("configmaps/a", {"dryRun": ["All"]})
    api.delete("configmaps", dryRun="All")
    assert api.get("configmaps/a") == created


def test_status_and_spec_are_written_apart(api):
    condition = {
        "type": "Tested",
        "status": "True",
        "reason": "Test",
        "message": "set by a test",
        "lastTransitionTime": "2024-01-01T00:00:00Z",
    }
    api.create("services", service("a"))
    both = {"spec": {"selector": {"x": "y"}}, "status": {"conditions": [condition]}}
    written = api.patch("services/a/status", both)
    assert written["status"]["conditions"] == [condition]
    assert written["spec"]["selector"] == {"x": "old"}

    written = api.patch("services/a", {**both, "status": {"conditions": None}})
    assert written["status"]["conditions"] == [condition]
    assert written["spec"]["selector"] == {"x": "y"}

    written["status"]["conditions"][0]["status"] = "False"
    api.update("services/a/status", written)
    assert api.get("services/a/status")["status"]["conditions"][0]["status"] == "False"
    assert api.refusal("PUT", "services/a/status", written) == (409, "Conflict")


def test_generation_counts_changes_of_the_spec(api):
    jobs = f"/apis/batch/v1/namespaces/{api.namespace}/jobs"
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "host"}]}
    job = {"metadata": {"name": "a"}, "spec": {"suspend": True, "template": {"spec": pod}}}
    assert api.create(jobs, job)["metadata"]["generation"] == 1
    labelled = api.patch(f"{jobs}/a", {"metadata": {"labels": {"x": "y"}}})
    assert labelled["metadata"]["generation"] == 1
    changed = api.patch(f"{jobs}/a", {"spec": {"activeDeadlineSeconds": 60}})
    assert changed["metadata"]["generation"] == 2
