"""The controller's own suite, against Kubernetes."""

import copy
import sys
from pathlib import Path

import pytest
from kube_harness import ClusterUser

sys.path.insert(0, str(Path(__file__).parent.parent / "controller"))

from test_elastic_control import *  # noqa: F403
from test_policy import *  # noqa: F403
from test_restarts import *  # noqa: F403
from test_success import *  # noqa: F403
from test_versions import *  # noqa: F403

pytestmark = pytest.mark.slow


def pod_specs(value):
    if isinstance(value, dict) and "containers" in value:
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from pod_specs(child)


class SharingUser(ClusterUser):
    """Its pods see its folder, where the tests put the files that they wait for."""

    def __init__(self, *args):
        super().__init__(*args)
        self.home = self.server.home

    def apply(self, *manifests, **options):
        manifests = copy.deepcopy(manifests)
        for spec in pod_specs(list(manifests)):
            spec["volumes"] = [{"name": "folder", "hostPath": {"path": str(self.folder)}}]
            # `sleep` as process 1 does not hear SIGTERM.
            spec.setdefault("terminationGracePeriodSeconds", 3)
            for container in spec["containers"]:
                container["volumeMounts"] = [{"name": "folder", "mountPath": str(self.folder)}]
        return super().apply(*manifests, **options)

    def processes(self, name=None):
        pods = self.server.cluster.get("pods", "-n", self.namespace)["items"]
        return [
            status["name"]
            for pod in pods
            for status in pod["status"].get("containerStatuses", [])
            if "running" in status["state"]
        ]

    def close(self):
        self.processes = lambda name=None: []
        return super().close()

    def get(self, *args):
        # Only an administrator may see pod groups.
        if args == ("podgroups",):
            return self.server.get(*args, "-n", self.namespace)
        return super().get(*args)


@pytest.fixture
def wherry(server, namespace, installations, tmp_path):
    installations.append(SharingUser(tmp_path / "user", server, namespace))
    return installations[-1]
