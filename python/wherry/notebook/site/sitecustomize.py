"""In a notebook, has `kfp.Client()` without a host call this machine's Wherry.

kfp's own way, a header in ~/.config/kfp/context.json, would hold outside the notebook too, and
would send the token to any host.
"""

import os
import sys
from importlib import machinery, util

TYPE_CHECKING = False  # Importing `typing` would slow every start of Python.
if TYPE_CHECKING:
    from typing import Any


def with_default_server(start: "Any") -> "Any":
    import functools
    import json
    import subprocess

    @functools.wraps(start)
    def start_client(client: "Any", *args: "Any", **options: "Any") -> None:
        chosen = args or options.get("host") or options.get("kube_context")
        if chosen or "KF_PIPELINES_ENDPOINT" in os.environ:
            start(client, *args, **options)
            return
        server = json.loads(subprocess.check_output(["wherry", "status", "-o", "json"]))
        start(client, **{**options, "host": server["url"], "existing_token": server["token"]})
        namespace = os.environ.get("WHERRY_NAMESPACE", "default")
        # `set_user_namespace` saves all of these, so the user's others must stay.
        client._context_setting["namespace"] = options.get("namespace", namespace)

    return start_client


class KfpFinder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec: Any = machinery.PathFinder.find_spec(name, path) if name == "kfp" else None
        if not spec or not spec.loader:
            return None
        execute = spec.loader.exec_module

        def execute_and_adapt(kfp: "Any") -> None:
            execute(kfp)
            if hasattr(kfp, "Client"):
                kfp.Client.__init__ = with_default_server(kfp.Client.__init__)

        spec.loader.exec_module = execute_and_adapt
        return spec


def run_hidden_namesake() -> None:
    ours = os.path.join("wherry", "notebook", "site")
    later = [entry for entry in sys.path if not entry.endswith(ours)]
    spec = machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


sys.meta_path.insert(0, KfpFinder())
run_hidden_namesake()
