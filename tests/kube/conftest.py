"""A real API server with deploy/ applied, and a Wherry that has only the rights given there.

KUBE_TEST_NODE picks the kind of node: stand-in (the default), kubelet or none. KUBE_TEST_CLUSTER
names the folder of a cluster that is already up with that kind, to use in place of a new one.
"""

import contextlib
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent.parent / "cluster"))
sys.path.insert(0, str(Path(__file__).parent.parent / "pipeline"))

from cluster_harness import Cluster, running_cluster
from kube_harness import ClusterServer, ClusterUser, install, make_wherry_image, write_kubeconfig

from harness import until

REPEATED_RARELY = ("test_policy", "test_success", "test_versions")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Its kubectl has an administrator's rights."""
    node = os.environ.get("KUBE_TEST_NODE", "stand-in")
    folder = os.environ.get("KUBE_TEST_CLUSTER")
    kept = folder and contextlib.nullcontext(Cluster(Path(folder), node))
    with kept or running_cluster(node) as cluster:
        cluster.server_token = install(cluster)
        if node != "none":
            make_wherry_image(cluster, tmp_path_factory.mktemp("image"))
        yield cluster


@pytest.fixture(scope="session")
def server_kubeconfig(cluster, tmp_path_factory):
    path = tmp_path_factory.mktemp("server") / "kubeconfig"
    return write_kubeconfig(cluster, path, {"token": cluster.server_token})


@pytest.fixture
def make_namespace(cluster):
    made = []

    def make():
        made.append(f"test-{os.urandom(4).hex()}")
        cluster.kubectl("create", "namespace", made[-1])
        # Pods are refused until it has this.
        until(lambda: cluster.get("serviceaccounts", "-n", made[-1])["items"])
        return made[-1]

    yield make
    if made:
        cluster.kubectl("delete", "namespace", "--wait=false", *made)


@pytest.fixture
def namespace(make_namespace):
    return make_namespace()


@pytest.fixture
def installations():
    made = []
    yield made
    faults = [fault for each in reversed(made) for fault in each.close()]
    assert not faults, "\n".join(faults)


@pytest.fixture
def make_server(cluster, server_kubeconfig, installations, tmp_path):
    """Makes a server that has yet to `serve()`. `settings` go under `cluster` in its config."""

    def make(kubeconfig=server_kubeconfig, **settings):
        root = tmp_path / f"server{len(installations)}"
        installations.append(ClusterServer(root, cluster, kubeconfig, settings))
        return installations[-1]

    return make


@pytest.fixture
def server(make_server):
    server = make_server()
    server.serve()
    return server


@pytest.fixture
def make_user(installations, tmp_path):
    def make(server, namespace, role="edit"):
        root = tmp_path / f"user{len(installations)}"
        installations.append(ClusterUser(root, server, namespace, role))
        return installations[-1]

    return make


@pytest.fixture
def wherry(make_user, server, namespace):
    """An editor of `namespace`, logged in to `server`."""
    return make_user(server, namespace)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of the suites that run again on a cluster, CI keeps what depends most on the back end."""
    for item in items:
        is_repeated = item.path == Path(__file__).with_name("test_controller.py")
        is_rare = is_repeated and item.function.__module__ in REPEATED_RARELY
        is_slow = is_repeated and item.name.endswith(("[2-OnFailure]", "[2-Always]"))
        if is_slow or (is_rare and item.name not in ("test_tf_config", "test_pytorch_variables")):
            item.add_marker(pytest.mark.thorough)
