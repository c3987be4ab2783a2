"""Lagging and broken watches, throttling, restarts, and a second server."""

import collections
import signal

import pytest
from api_proxy import ApiProxy

from harness import gate, job, role, until

pytestmark = pytest.mark.slow

EVERYONE = {"successPolicy": "AllWorkers"}


@pytest.fixture
def proxy(server_kubeconfig, tmp_path):
    proxy = ApiProxy(server_kubeconfig, tmp_path / "proxied")
    yield proxy
    proxy.close()


@pytest.fixture
def proxied(make_server, proxy):
    server = make_server(proxy.kubeconfig)
    server.serve()
    return server


def create(cluster, namespace, *manifests):
    for manifest in manifests:
        manifest["metadata"]["namespace"] = namespace
    cluster.create(*manifests)


def progress(cluster, namespace):
    jobs = cluster.get("tfjobs", "-n", namespace)["items"]
    return [each.get("status", {}).get("progress", {}) for each in jobs]


def until_all_succeed(cluster, namespace, timeout=60):
    until(lambda: all(each.get("stopped") for each in progress(cluster, namespace)), timeout)
    assert {each["state"] for each in progress(cluster, namespace)} == {"Succeeded"}


def pod_creations(proxy, namespace):
    route = f"/api/v1/namespaces/{namespace}/pods"
    return [status for method, path, status in proxy.requests if (method, path) == ("POST", route)]


def test_a_lagging_cache_makes_no_pod_twice_and_410_loses_nothing(
    cluster, namespace, proxy, proxied
):
    def hold_watches_at_first_pod(method, path):
        if method == "POST" and path.endswith(f"{namespace}/pods") and not proxy.generation:
            proxy.watches_flow.clear()

    proxy.throttles = hold_watches_at_first_pod
    create(cluster, namespace, job("a", spec=EVERYONE, Worker=role("echo ran", 3)))

    def phases():
        return [pod["status"]["phase"] for pod in cluster.get("pods", "-n", namespace)["items"]]

    until(lambda: phases() == ["Succeeded"] * 3)
    assert progress(cluster, namespace)[0]["state"] != "Succeeded"
    proxy.expire_watches()
    until_all_succeed(cluster, namespace)
    assert pod_creations(proxy, namespace) == [201] * 3
    assert proxied.logs("a", "-n", namespace).count("ran") == 3


def test_a_throttled_request_is_sent_again(cluster, namespace, proxy, proxied):
    def throttle_first_pod(method, path):
        is_pod = method == "POST" and path.endswith(f"{namespace}/pods")
        return is_pod and not pod_creations(proxy, namespace)

    proxy.throttles = throttle_first_pod
    create(cluster, namespace, job("a", Worker=role("true")))
    until_all_succeed(cluster, namespace)
    assert pod_creations(proxy, namespace) == [429, 201]


def test_a_log_is_whole_and_single_despite_disorder_and_an_absent_kubelet(
    cluster, namespace, proxy, proxied
):
    # Standard output and error are stamped apart, so their times may cross.
    early = "2020-01-01T00:00:00.5Z out\n2020-01-01T00:00:00.4Z err\n"
    endings = [(500, '{"kind": "Status", "message": "dial tcp: connection refused"}')]

    def answer_for_log(path):
        if f"{namespace}/pods/a-worker-0/log" not in path:
            return None
        if "follow=true" in path:
            return 200, early
        return endings.pop() if endings else (200, early + "2020-01-01T00:00:00.45Z last\n")

    proxy.answers = answer_for_log
    worker = role("exec sleep 9999", pod={"terminationGracePeriodSeconds": 1})
    create(cluster, namespace, job("a", Worker=worker))
    until(lambda: "err" in proxied.logs("a", "-n", namespace))
    proxied("suspend", "a", "-n", namespace)
    until(lambda: not cluster.get("pods", "-n", namespace)["items"])
    assert proxied.logs("a", "-n", namespace) == "out\nerr\nlast\n"


def test_a_new_server_writes_nothing_about_jobs_that_have_not_changed(
    cluster, namespace, proxy, proxied
):
    """bench/cluster.py watches an idle server for longer than any of its timers."""
    create(cluster, namespace, job("a", Worker=role("exec sleep 9999", 2)))
    until(lambda: progress(cluster, namespace)[0].get("active") == 2)
    proxied.kill_server()
    until(lambda: proxied.status()["passes"] > 0)
    assert proxied("why", "a", "-n", namespace).stdout.startswith("Running")
    proxy.requests.clear()
    proxied.kill_server()
    until(lambda: proxied.status()["passes"] > 0)
    proxied("why", "a", "-n", namespace)
    assert [request for request in proxy.writes() if namespace in request[1]] == []


@pytest.mark.thorough
def test_one_server_acts_and_the_other_takes_over(cluster, namespace, server, make_server, proxy):
    # It keeps the first server writing, and so holding the Lease.
    create(cluster, namespace, job("first", Worker=role("true")))
    until_all_succeed(cluster, namespace)
    second = make_server(proxy.kubeconfig)
    second.serve()
    create(cluster, namespace, job("a", Worker=role("true")))
    until_all_succeed(cluster, namespace)
    until(lambda: "stands by" in second.running.stderr)
    assert proxy.writes() == []

    server.end(signal.SIGKILL)
    create(cluster, namespace, job("b", Worker=role("true")))
    until_all_succeed(cluster, namespace)
    assert pod_creations(proxy, namespace) == [201]


@pytest.mark.timeout(400)
@pytest.mark.thorough
def test_a_hundred_jobs_survive_both_servers(cluster, namespace, server, tmp_path):
    ledger = tmp_path / "ledger"
    ledger.mkdir()
    pod = {"volumes": [{"name": "ledger", "hostPath": {"path": str(ledger)}}]}
    mounts = [{"name": "ledger", "mountPath": "/ledger"}]
    names = [f"j{number}" for number in range(100)]
    script = "echo $HOSTNAME >>/ledger/starts; echo ran"
    jobs = [job(name, Worker=role(script, pod=pod, volumeMounts=mounts)) for name in names]

    def starts():
        path = ledger / "starts"
        return path.read_text().split() if path.exists() else []

    create(cluster, namespace, *jobs[:40])
    until(starts)
    server.kill_server()
    create(cluster, namespace, *jobs[40:70])
    cluster.script("restart-apiserver")
    create(cluster, namespace, *jobs[70:])
    until(lambda: len(starts()) >= 50, timeout=200)
    server.kill_server()
    until_all_succeed(cluster, namespace, timeout=200)
    assert collections.Counter(starts()) == {f"{name}-worker-0": 1 for name in names}
    assert len(cluster.get("pods", "-n", namespace)["items"]) == 100
    assert {server.logs(name, "-n", namespace) for name in names[::10]} == {"ran\n"}


@pytest.mark.thorough
def test_an_attached_job_outlasts_the_api_server(cluster, namespace, server, tmp_path):
    pod = {"volumes": [{"name": "gate", "hostPath": {"path": str(tmp_path)}}]}
    mounts = [{"name": "gate", "mountPath": "/gate"}]
    script = "i=0; until [ -e /gate/go ]; do echo $i; i=$((i+1)); sleep 0.05; done; echo end $i"
    create(cluster, namespace, job("a", Worker=role(script, pod=pod, volumeMounts=mounts)))
    attached = server.start("logs", "-f", "a", "-n", namespace)
    attached.expect("3\n")
    cluster.script("stop-apiserver")
    try:
        refusal = server("get", "jobs", status=1).stderr
    finally:
        cluster.script("start-apiserver")
    assert refusal.count("\n") == 1
    assert "cannot reach the Kubernetes API server at https://127.0.0.1:" in refusal
    shown = len(attached.stdout)
    until(lambda: len(attached.stdout) > shown + 20)
    (tmp_path / "go").touch()
    assert attached.wait() == 0
    *numbers, end = attached.stdout.splitlines()
    assert numbers == [str(number) for number in range(int(end.split()[1]))]
    assert "trouble" not in server.status()["cluster"]


def test_a_running_pod_of_someone_elses_shows_its_log_at_once(cluster, namespace, server):
    script = "echo hi; exec sleep 9999"
    cluster.kubectl("run", "p", "-n", namespace, "--image=python:3.11", "--", "sh", "-c", script)
    until(lambda: cluster.kubectl("logs", "p", "-n", namespace, check=False) == "hi\n")
    assert server.logs("pod/p", "-n", namespace) == "hi\n"


def test_a_restart_that_the_server_was_late_for_leaves_each_run_its_own_log(
    cluster, namespace, proxied, tmp_path
):
    mounts = [{"name": "folder", "mountPath": str(tmp_path)}]
    first = {"name": "hold", "image": "host", "command": ["sh", "-c", gate(tmp_path / "go")]}
    pod = {
        "volumes": [{"name": "folder", "hostPath": {"path": str(tmp_path)}}],
        "initContainers": [first | {"volumeMounts": mounts}],
    }
    script = f"""cd {tmp_path}
        [ -e failed ] || {{ :>failed; echo first; exit 1; }}
        echo second; :>again; {gate(tmp_path / "done")}"""
    worker = role(script, 1, "OnFailure", pod, volumeMounts=mounts)
    create(cluster, namespace, job("a", Worker=worker))
    until(lambda: cluster.get("pods", "-n", namespace)["items"])
    proxied.running.signal(signal.SIGSTOP)
    try:
        (tmp_path / "go").touch()
        until((tmp_path / "again").exists, 60)
    finally:
        proxied.running.signal(signal.SIGCONT)
    (tmp_path / "done").touch()
    until_all_succeed(cluster, namespace)
    log = proxied.logs("a", "-n", namespace)
    assert (log.count("first"), log.count("second")) == (1, 1), log
