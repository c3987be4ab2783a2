"""`cp` and `delete --outputs` on a cluster."""

import os
import signal

import pytest

from harness import until

WRITES_OUTPUTS = """
    cd $WHERRY_OUTPUT; mkdir -p model/empty
    echo weights > 'model/a $(b)&c.pt'; echo '{"loss": 1}' > result.json; chmod 600 result.json
    echo true > model/serve; chmod 755 model/serve; ln -s model latest; ln -s /etc outside
"""


@pytest.fixture
def trained(wherry, cluster):
    wherry("run", "--name", "a", "sh", "-c", WRITES_OUTPUTS)
    cluster.kubectl("delete", "pods", "--all", "-n", wherry.namespace)
    return wherry


def make_claim(wherry, **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    wherry.apply({**claim, "spec": spec})


def assert_nothing_is_left(wherry):
    def leftovers():
        names = wherry.server.cluster.kubectl(
            "get", "pods,secrets", "-oname", "-n", wherry.namespace
        )
        return "wherry-files" in names or "parcel" in names

    until(lambda: not leftovers())
    assert list(wherry.server.home.glob("blobs/1/*/parcel-*")) == []


def test_outputs_outlive_pods_and_come_as_cp_would_copy_them(trained):
    assert "copied 3 files" in trained("cp", "a:", "all").stderr
    copy = trained.folder / "all"
    assert (copy / "result.json").read_text() == '{"loss": 1}\n'
    assert (copy / "model/empty").is_dir()
    assert os.access(copy / "model/serve", os.X_OK)
    assert os.readlink(copy / "latest") == "model"

    trained("cp", "a:model", ".")
    trained("cp", "a:result.json", "renamed.json")
    assert (trained.folder / "model/serve").is_file()
    assert (trained.folder / "renamed.json").is_file()
    assert trained("cp", "a:latest/a $(b)&c.pt", "-").stdout == "weights\n"
    assert_nothing_is_left(trained)


@pytest.mark.thorough
def test_what_cannot_be_copied_is_named(trained):
    assert "missing: No such file" in trained("cp", "a:missing", ".", status=1).stderr
    assert "leads outside" in trained("cp", "a:outside/passwd", ".", status=1).stderr
    assert "cannot read absent" in trained("cp", "absent", "a:", status=1).stderr
    trained.write("notes", "read me")
    assert "is a link or a file" in trained("cp", "notes", "a:outside/", status=1).stderr

    elsewhere = trained.root / "elsewhere"
    elsewhere.mkdir()
    (trained.folder / "model").symlink_to(elsewhere)
    assert "is a link or a file" in trained("cp", "a:", ".", status=1).stderr
    assert list(elsewhere.iterdir()) == []
    assert_nothing_is_left(trained)


@pytest.mark.parametrize("policy", ["baseline", "restricted"])
def test_a_folder_goes_to_a_claim_and_back(wherry, cluster, policy):
    label = f"pod-security.kubernetes.io/enforce={policy}"
    cluster.kubectl("label", "namespace", wherry.namespace, label)
    make_claim(wherry)
    larger_than_an_object = os.urandom(5 << 20)
    wherry.write("corpus/deep/empty", "")
    (wherry.folder / "corpus/large").write_bytes(larger_than_an_object)
    assert "copied 2 files" in wherry("cp", "corpus", "pvc/data:").stderr
    wherry("cp", "corpus/deep/empty", "pvc/data:corpus/new/name")
    wherry("cp", "pvc/data:corpus", "back")
    assert (wherry.folder / "back/large").read_bytes() == larger_than_an_object
    assert (wherry.folder / "back/new/name").read_bytes() == b""


def test_a_running_job_is_handed_a_file(wherry):
    script = "echo waiting; until [ -e $WHERRY_OUTPUT/notes ]; do sleep 0.1; done"
    run = wherry.start("run", "--name", "a", "sh", "-c", f"{script}; cat $WHERRY_OUTPUT/notes")
    run.expect("waiting\n")
    wherry("cp", wherry.write("notes", "read me\n"), "a:")
    assert run.wait() == 0 and run.stdout == "waiting\nread me\n"


def test_delete_keeps_outputs_unless_told(trained):
    trained("run", "--name", "b", "sh", "-c", WRITES_OUTPUTS)
    kept = trained("delete", "a").stderr.partition("are kept in ")[2].strip()
    trained("delete", "b", "--outputs")
    trained("cp", "pvc/wherry-outputs:", "all")
    assert [f"pvc/wherry-outputs:{name}" for name in os.listdir(trained.folder / "all")] == [kept]


@pytest.mark.thorough
def test_a_pod_that_does_not_start_is_told(wherry, cluster):
    make_claim(wherry, storageClassName="absent")
    said = wherry("cp", "pvc/data:", ".", "--timeout", "2s", status=1).stderr
    assert "did not start in 2s" in said and "unbound" in said
    assert_nothing_is_left(wherry)

    copy = wherry.start("cp", "pvc/data:", ".")
    until(lambda: cluster.get("pods", "-n", wherry.namespace)["items"])
    copy.signal(signal.SIGINT)
    assert copy.wait() != 0
    assert_nothing_is_left(wherry)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"image": "absent:1"}, "absent:1"),
        ({"advertiseUrl": "https://127.0.0.1:1"}, "cannot reach"),
    ],
    ids=["image", "address"],
)
@pytest.mark.thorough
def test_a_server_that_is_set_up_wrongly_is_told(
    make_server, make_user, namespace, settings, complaint
):
    server = make_server(**settings)
    server.serve()
    wherry = make_user(server, namespace)
    make_claim(wherry)
    assert complaint in wherry("cp", "pvc/data:", ".", status=1).stderr


def test_a_viewer_cannot_read_a_claim(wherry, server, make_user):
    make_claim(wherry)
    viewer = make_user(server, wherry.namespace, "view")
    assert "create" in viewer("cp", "pvc/data:", ".", status=1).stderr
