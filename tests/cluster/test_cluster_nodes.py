"""The same pods on both kinds of node, which also holds the stand-in to the kubelet's ways."""

import http.server
import threading

import pytest
from cluster_harness import running_cluster, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

SERVER = """
import socket
with socket.create_server(("", 23456)) as listener:
    for _ in range(2):
        with listener.accept()[0] as peer:
            print("heard", peer.recv(100).decode())
            peer.sendall(socket.gethostname().encode())
"""
CLIENT = """
import socket, time
for name in ("talk-worker-0", "talk-worker-0.default.svc"):
    while True:
        try:
            peer = socket.create_connection((name, 23456), timeout=5)
            break
        except OSError:
            time.sleep(0.2)
    peer.sendall(name.encode())
    print("answered by", peer.recv(100).decode())
"""
ASK_SERVERS = """
import json, os, ssl, sys, urllib.request as web
account = "/var/run/secrets/kubernetes.io/serviceaccount"
api = "https://{KUBERNETES_SERVICE_HOST}:{KUBERNETES_SERVICE_PORT}".format(**os.environ)
headers = {"Authorization": "Bearer " + open(account + "/token").read(),
           "Content-Type": "application/json"}
request = web.Request(api + "/apis/authentication.k8s.io/v1/selfsubjectreviews", b"{}", headers)
answer = web.urlopen(request, context=ssl.create_default_context(cafile=account + "/ca.crt"))
print(json.load(answer)["status"]["userInfo"]["username"], web.urlopen(sys.argv[1]).status)
"""


@pytest.fixture(
    scope="module", params=["stand-in", pytest.param("kubelet", marks=pytest.mark.thorough)]
)
def cluster(request):
    with running_cluster(request.param) as started:
        yield started


def resource(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def container(script, *arguments, name="main", shell="sh", **fields):
    command = [shell, "-c", script, *arguments]
    return {"name": name, "image": "python:3.11", "command": command, **fields}


def pod(name, *containers, **fields):
    spec = {"restartPolicy": "Never", "containers": containers, **fields}
    return resource("Pod", name, spec=spec) | {"metadata": {"name": name, "labels": {"pod": name}}}


def ended(cluster, name, phase):
    status = cluster.wait_for_pod(name, lambda s: s["phase"] in ("Succeeded", "Failed"))
    assert status["phase"] == phase, cluster.kubectl("logs", name, check=False)
    return status


def output_of(cluster, name):
    ended(cluster, name, "Succeeded")
    return cluster.kubectl("logs", name)


def main_of(status):
    return status["containerStatuses"][0]


def wait_for_output(cluster, name, text):
    wait_until(lambda: text in cluster.kubectl("logs", name, check=False), lambda: f"no {text}")


def test_two_pods_talk_through_a_headless_service(cluster):
    headless = {"clusterIP": "None", "selector": {"pod": "talk-worker-0"}}
    cluster.create(pod("talk-worker-1", container(CLIENT, shell="python")))
    cluster.wait_for_pod("talk-worker-1", lambda status: status["phase"] == "Running")
    cluster.create(
        resource("Service", "talk-worker-0", spec=headless),
        pod("talk-worker-0", container(SERVER, shell="python")),
    )
    assert output_of(cluster, "talk-worker-1") == "answered by talk-worker-0\n" * 2
    heard = "heard talk-worker-0\nheard talk-worker-0.default.svc\n"
    assert output_of(cluster, "talk-worker-0") == heard


def test_a_pod_reaches_the_api_server_and_a_forwarded_port(cluster):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = cluster.script("forward", server.server_port).stdout.strip()
        cluster.create(pod("ask", container(ASK_SERVERS, f"http://{address}", shell="python")))
        assert output_of(cluster, "ask") == "system:serviceaccount:default:default 204\n"


def test_volumes_and_environment(cluster, tmp_path):
    (tmp_path / "file").write_text("host ")
    sources = {
        "scratch": {"emptyDir": {}},
        "memory": {"emptyDir": {"medium": "Memory"}},
        "host": {"hostPath": {"path": str(tmp_path)}},
        "secret": {"secret": {"secretName": "secret"}},
        "config": {"configMap": {"name": "config"}},
        "claim": {"persistentVolumeClaim": {"claimName": "claim"}},
    }
    volumes = [{"name": name, **source} for name, source in sources.items()]
    mounts = [{"name": name, "mountPath": f"/etc/v/{name}"} for name in sources]
    env = [
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "secret", "key": "file"}}},
        {"name": "BOTH", "value": "$(KEY)$(POD) $$(POD) $(UNSET)"},
    ]
    write = "for v in scratch memory claim; do printf '%s ' $v >/etc/v/$v/file; done"
    read = 'cat /etc/v/*/file; stat -f -c %T /etc/v/memory; echo "$BOTH" $(POD); pwd'
    size = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    cluster.create(
        resource("Secret", "secret", stringData={"file": "secret "}),
        resource("ConfigMap", "config", data={"file": "config "}),
        resource("PersistentVolumeClaim", "claim", spec=size),
        pod(
            "volumes",
            container(read, volumeMounts=mounts, env=env, workingDir="/code"),
            initContainers=[container(write, name="write", volumeMounts=mounts)],
            volumes=volumes,
        ),
    )
    assert output_of(cluster, "volumes").splitlines() == [
        "claim config host memory scratch secret tmpfs",
        "secret volumes $(POD) $(UNSET) volumes",
        "/code",
    ]
    [folder] = (cluster.folder / "claims").iterdir()
    cluster.kubectl("delete", "pod/volumes", "pvc/claim")
    wait_until(lambda: not folder.exists(), lambda: "the claim's folder is still there")


def test_an_image_is_made_from_local_files(cluster, tmp_path):
    (tmp_path / "greeting").write_text("hello\n")
    tmp_path.chmod(0o755)
    contents = ["--program", "cat", "--copy", f"{tmp_path}:/data", "--entrypoint", "cat"]
    cluster.script("image", "greeter:1", "--bare", "--user", "65534", *contents)
    cluster.create(pod("greet", {"name": "main", "image": "greeter:1", "args": ["/data/greeting"]}))
    assert output_of(cluster, "greet") == "hello\n"
    assert cluster.kubectl("logs", "--follow", "--timestamps", "greet").endswith("Z hello\n")


def test_failures_are_reported(cluster):
    fall_back = {"terminationMessagePolicy": "FallbackToLogsOnError"}
    absent = [{"secretRef": {"name": "absent"}}]
    cluster.create(
        pod("logs", container("echo broken; exit 3", **fall_back)),
        pod("message", container("echo noise; echo why >/dev/termination-log; false", **fall_back)),
        pod("init", container("true"), initContainers=[container("exit 4", name="init")]),
        pod("command", container("", shell="no-such-program")),
        pod(
            "late", container("sleep 99"), activeDeadlineSeconds=1, terminationGracePeriodSeconds=1
        ),
        pod("config", container("true", envFrom=absent)),
        pod("image", container("true", image="localhost/missing:1", imagePullPolicy="Never")),
    )
    for name, expected in {
        "logs": {"exitCode": 3, "reason": "Error", "message": "broken\n"},
        "message": {"exitCode": 1, "message": "why\n"},
        "command": {"exitCode": 128, "reason": "StartError"},
    }.items():
        state = main_of(ended(cluster, name, "Failed"))["state"]["terminated"]
        assert {key: state[key] for key in expected} == expected
    [init] = ended(cluster, "init", "Failed")["initContainerStatuses"]
    assert init["state"]["terminated"]["exitCode"] == 4
    assert ended(cluster, "late", "Failed")["reason"] == "DeadlineExceeded"

    def is_waiting_for(reason):
        return lambda status: main_of(status)["state"]["waiting"]["reason"] == reason

    cluster.wait_for_pod("config", is_waiting_for("CreateContainerConfigError"))
    cluster.wait_for_pod("image", is_waiting_for("ErrImageNeverPull"))


def test_a_container_restarts_beside_a_sidecar(cluster):
    state = {"volumeMounts": [{"name": "state", "mountPath": "/state"}]}
    script = "if [ -e /state/ran ]; then echo second; else touch /state/ran; echo first; false; fi"
    sidecar = container("trap exit TERM; sleep 999 & wait", name="side", restartPolicy="Always")
    volumes = [{"name": "state", "emptyDir": {}}]
    main = container(script, **state)
    cluster.create(
        pod("again", main, restartPolicy="OnFailure", initContainers=[sidecar], volumes=volumes)
    )
    assert output_of(cluster, "again") == "second\n"
    assert main_of(cluster.get("pod", "again")["status"])["restartCount"] == 1


def test_a_pod_outlives_the_api_server_and_stops_gracefully(cluster):
    script = "trap 'echo bye >/dev/termination-log; exit 7' TERM; echo ready; sleep 999 & wait"
    graceful = pod("graceful", container(script))
    graceful["metadata"]["finalizers"] = ["wherry.test/keep"]
    cluster.create(graceful)
    wait_for_output(cluster, "graceful", "ready")
    cluster.script("restart-apiserver")
    cluster.kubectl("delete", "pod", "graceful", "--wait=false")
    state = main_of(ended(cluster, "graceful", "Failed"))["state"]["terminated"]
    assert (state["exitCode"], state["message"]) == (7, "bye\n")
    wait_for_output(cluster, "graceful", "unable to retrieve container logs")
    cluster.kubectl("patch", "pod", "graceful", "-p", '{"metadata": {"finalizers": null}}')
    cluster.kubectl("wait", "--for=delete", "pod/graceful", "--timeout=60s")


def test_out_of_memory_and_eviction(cluster):
    memory = {"limits": {"memory": "32Mi"}}
    disk = {"limits": {"ephemeral-storage": "1Mi"}}
    fill_disk = "head -c 4M /dev/zero >/tmp/big; sleep 999"
    pods = {
        "OOMKilled": pod("oom", container("b'x' * 2**28", shell="python", resources=memory)),
        "Evicted": pod("evicted", container(fill_disk, resources=disk)),
    }
    for fault, faulty in pods.items():
        faulty["metadata"]["annotations"] = {"wherry.test/fault": fault}
    cluster.create(*pods.values())
    state = main_of(ended(cluster, "oom", "Failed"))["state"]["terminated"]
    assert (state["exitCode"], state["reason"]) == (137, "OOMKilled")
    assert ended(cluster, "evicted", "Failed")["reason"] == "Evicted"


@pytest.mark.thorough
def test_a_hundred_pods_at_once(cluster):
    if cluster.node == "kubelet":
        pytest.skip("takes the kubelet two minutes on two cores")
    pods = [pod(f"many-{index}", container(f"echo {index}")) for index in range(100)]
    cluster.create(*pods)

    def unfinished():
        names = cluster.kubectl("get", "pods", "--field-selector=status.phase!=Succeeded", "-oname")
        return [name for name in names.split() if name.startswith("pod/many-")]

    wait_until(lambda: not unfinished(), unfinished)
    assert cluster.kubectl("logs", "many-99") == "99\n"
