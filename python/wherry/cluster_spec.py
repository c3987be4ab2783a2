"""Runs the hooks of a --cluster_spec file over an ElasticJob's pods and its Service.

`wherry train` writes a JSON object to its standard input, and reads one back.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import runpy
import sys
import traceback
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Hook = Callable[[Any], Any]

_MASTER_PORT = 50001


class HookError(Exception):
    """A sentence for the user."""


def _describe(error: BaseException, file: str) -> str:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{file}:{lines[-1]}" if lines else file
    return f"{place}: {type(error).__name__}: {error}; correct the file"


def _added(after: Json | None, before: Json) -> Json:
    return {key: value for key, value in (after or {}).items() if before.get(key) != value}


def _without_empty(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value not in (None, {}, [])}


class Hooks:
    def __init__(self, file: str, job: Json):
        try:
            self.api = importlib.import_module("kubernetes.client").ApiClient()
        except ImportError:
            raise HookError(
                f"{sys.executable} lacks the package kubernetes; `pip install kubernetes`"
            ) from None
        if not os.path.isfile(file):
            raise HookError(f"there is no file {file}; name a Python file that defines `cluster`")
        sys.path.insert(0, os.path.dirname(os.path.abspath(file)))
        cluster = runpy.run_path(file).get("cluster")
        self.with_pod = getattr(cluster, "with_pod", None) or getattr(cluster, "with_cluster", None)
        self.with_service = getattr(cluster, "with_service", None)
        if not self.with_pod and not self.with_service:
            raise HookError(
                f"{file} has no `cluster` with a method with_pod, with_cluster or with_service; "
                "define one at its top level"
            )
        self.job = job

    def _identity(self, role: str) -> Json:
        """The metadata that the controller will give, for hooks to read."""
        name = self.job["metadata"]["name"]
        labels = {"app": "elasticdl", "elasticdl-job-name": name, "elasticdl-replica-type": role}
        return {
            "name": f"elasticdl-{name}-{role}" + ("" if role == "master" else "-0"),
            "namespace": self.job["metadata"]["namespace"],
            "labels": {**labels, "elasticdl-replica-index": "0"},
            "annotations": {},
        }

    def _call(self, hook: Hook, kind: str, role: str, spec: Json) -> Json:
        """Returns its `spec`, and what the hook added to its metadata."""
        identity = self._identity(role)
        whole = {"apiVersion": "v1", "kind": kind, "metadata": identity, "spec": spec}
        # The public method takes an HTTP response, in a form that differs between releases.
        given = self.api._ApiClient__deserialize(whole, f"V1{kind}")
        edited = self.api.sanitize_for_serialization(hook(given) or given)
        if not isinstance(edited, dict) or not isinstance(edited.get("spec"), dict):
            raise HookError(f"{hook.__name__} returned no {kind}; return the one that it is given")
        metadata = {
            field: _added(edited.get("metadata", {}).get(field), identity[field])
            for field in ("labels", "annotations")
        }
        return {"metadata": _without_empty(metadata), "spec": _without_empty(edited["spec"])}

    def edit_template(self, hook: Hook, role: str, template: Json, own_image: str) -> Json:
        first, *others = template["spec"]["containers"]
        shown = {"image": own_image, "env": [], "volumeMounts": [], "resources": {}, **first}
        spec = {"volumes": [], **template["spec"], "containers": [shown, *others]}
        edited = self._call(hook, "Pod", role, spec)
        containers = [_without_empty(each) for each in edited["spec"].get("containers", [])]
        if not containers:
            raise HookError(f"it left the {role} no container; keep the first one")
        if "image" not in first and containers[0].get("image") == own_image:
            del containers[0]["image"]
        edited["spec"]["containers"] = containers
        return _without_empty(edited)

    def edit_service(self, hook: Hook) -> Json:
        spec = {"selector": self._identity("master")["labels"], "ports": [{"port": _MASTER_PORT}]}
        edited = self._call(hook, "Service", "master", spec)
        return _without_empty({**edited, "spec": _added(edited["spec"], spec)})


def customise(question: Json) -> Json:
    hooks = Hooks(question["file"], question["job"])
    spec: Json = question["job"]["spec"]
    if hooks.with_pod:
        for name, role in spec["replicaSpecs"].items():
            role["template"] = hooks.edit_template(
                hooks.with_pod, name.lower(), role["template"], question["ownImage"]
            )
    if hooks.with_service and (service := hooks.edit_service(hooks.with_service)):
        spec["service"] = service
    return spec


def main() -> None:
    question = json.load(sys.stdin.buffer)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            answer: Json = {"spec": customise(question)}
    except HookError as error:
        answer = {"error": f"--cluster_spec: {error}"}
    except (Exception, SystemExit) as error:
        answer = {"error": f"--cluster_spec: {_describe(error, question['file'])}"}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
