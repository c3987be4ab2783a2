"""These tests assert only what Wherry and Kubernetes both answer.

They run against a Wherry of their own, or the server in the kubeconfig API_TEST_KUBECONFIG.
"""

import os
import uuid

import pytest
from api_client import Api

from harness import Wherry


@pytest.fixture(scope="session")
def api_kubeconfig(tmp_path_factory):
    if given := os.environ.get("API_TEST_KUBECONFIG"):
        yield given
        return
    wherry = Wherry(tmp_path_factory.mktemp("api"))
    yield wherry.kubeconfig()
    faults = wherry.close()
    assert not faults, "\n".join(faults)


@pytest.fixture
def api(api_kubeconfig, tmp_path):
    """A client with a fresh namespace."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    client = Api.from_kubeconfig(api_kubeconfig, tmp_path, name)
    client.create("/api/v1/namespaces", {"metadata": {"name": name}})
    yield client
    client.send("DELETE", f"/api/v1/namespaces/{name}")
    client.close()
