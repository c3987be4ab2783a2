"""Pruning, where the jobs are the cluster's and their logs are the server's."""

import json

import pytest

from harness import gate, job, role, until

pytestmark = pytest.mark.slow


def count(user, kind, *flags):
    items = json.loads(user("prune", kind, *flags, "-o", "json").stdout)["items"]
    return next(each["count"] for each in items if each["kind"] == kind)


@pytest.mark.thorough
def test_an_editor_prunes_what_has_finished_and_a_viewer_only_looks(wherry, server, make_user):
    wherry.apply(
        job("done", Worker=role("echo done")),
        job("kept", Worker=role("echo kept"), annotations={"wherry.dev/keep": "true"}),
        job("busy", Worker=role(f"echo busy; {gate('never')}")),
    )
    for name in ("done", "kept"):
        wherry.finish(name)
    until(lambda: wherry.logs("busy"))

    viewer = make_user(server, wherry.namespace, "view")
    until(lambda: count(viewer, "jobs") == 1)
    assert "may not" in viewer("prune", "jobs", "--yes", status=1).stderr
    assert wherry.logs("done") == "done\n"

    assert count(wherry, "logs", "--yes") == 1
    assert wherry.logs("done") == "[wherry: this log was pruned]\n"
    assert count(wherry, "jobs", "--yes") == 1
    until(lambda: len(wherry.get("jobs")["items"]) == len(wherry.get("pods")["items"]) == 2)
    assert (wherry.logs("kept"), wherry.logs("busy")) == ("kept\n", "busy\n")
