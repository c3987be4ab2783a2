"""`generate`, `env`, `param`, and `show`, `apply` and `delete` of an environment."""

import json
import shlex

import yaml


def shown(wherry, *args):
    return json.loads(wherry("show", *args, "-o", "json").stdout)


def containers(job):
    return {
        role["tfReplicaType"]: role["template"]["spec"]["containers"][0]
        for role in job["spec"]["replicaSpecs"]
    }


def test_tf_cnn_is_the_job_that_ksonnet_made(wherry):
    wherry("generate", "tf-cnn", "kubeflow-test", "--name=cdk-tf-cnn", "--namespace=kf-tutorial")
    wherry("env", "add", "cdk")
    text = wherry("show", "cdk", "-c", "kubeflow-test").stdout
    assert text.startswith("---\napiVersion: tensorflow.org/v1alpha1\nkind: TfJob\n")
    job = yaml.safe_load(text)
    assert job["metadata"] == {"name": "cdk-tf-cnn", "namespace": "kf-tutorial"}
    assert list(containers(job)) == ["MASTER", "WORKER", "PS"]
    assert containers(job)["WORKER"] == {
        "name": "tensorflow",
        "image": "gcr.io/kubeflow/tf-benchmarks-cpu:v20171202-bdab599-dirty-284af3",
        "workingDir": "/opt/tf-benchmarks/scripts/tf_cnn_benchmarks",
        "args": shlex.split(
            "python tf_cnn_benchmarks.py --batch_size=32 --model=resnet50 "
            "--variable_update=parameter_server --flush_stdout=true --num_gpus=1 "
            "--local_parameter_device=cpu --device=cpu --data_format=NHWC"
        ),
    }
    assert not (wherry.home / "server.log").exists()


def test_an_environment_has_values_of_its_own(wherry):
    wherry("generate", "tf-cnn", "cnn", "--batch-size", "8")
    wherry("env", "add", "lab", "--namespace", "vision")
    wherry("param", "set", "cnn", "model", "trivial")
    wherry("param", "set", "cnn", "num_gpus", "2", "--env", "lab")

    job = shown(wherry, "lab")
    assert job["metadata"] == {"name": "cnn", "namespace": "vision"}
    worker = containers(job)["WORKER"]
    assert {"--batch_size=8", "--model=trivial", "--num_gpus=2"} <= set(worker["args"])
    assert "tf-benchmarks-gpu" in worker["image"]
    assert worker["resources"] == {"limits": {"nvidia.com/gpu": 2}}
    assert "resources" not in containers(job)["PS"]
    assert "resources" not in containers(shown(wherry, "default"))["WORKER"]
    listed = wherry("param", "list", "--env", "lab").stdout.splitlines()
    assert ["cnn", "num_gpus", "2"] in [line.split() for line in listed]

    wherry("param", "unset", "cnn", "num_gpus", "--env", "lab")
    assert shown(wherry, "lab", "-n", "default") == shown(wherry, "default")


def test_environments_are_listed_changed_and_removed(wherry):
    def listed():
        return [line.split(maxsplit=2) for line in wherry("env", "list").stdout.splitlines()[1:]]

    wherry("env", "add", "lab", "--server", "https://server.invalid")
    wherry("env", "set", "lab", "-n", "vision")
    here = ["default", "-", "current context"]
    assert listed() == [here, ["lab", "vision", "https://server.invalid"]]
    wherry("env", "set", "lab", "--server", "local")
    assert listed() == [here, ["lab", "vision", "local"]]
    wherry("env", "rm", "lab")
    assert listed() == [here]


def test_components_are_applied_and_deleted(wherry):
    wherry("generate", "tf-job", "tf", "--args=echo,from,tf")
    wherry("generate", "pytorch-job", "pt", "--command=printenv", "--args=RANK", "--num_workers=2")
    wherry("env", "add", "lab", "--namespace", "vision")
    wherry("create", "namespace", "vision")
    assert len(shown(wherry, "lab")["items"]) == 2

    assert wherry("apply", "lab", "-c", "tf").stdout == "tfjob.tensorflow.org/tf created\n"
    assert wherry("apply", "lab").stdout.splitlines() == [
        "pytorchjob.kubeflow.org/pt created",
        "tfjob.tensorflow.org/tf unchanged",
    ]
    assert wherry("logs", "-f", "tf", "-n", "vision").stdout == "from tf\n"
    assert "[master-0] 0\n" in wherry("logs", "-f", "pt", "-n", "vision").stdout
    assert wherry("delete", "lab", "-c", "tf").stdout == "tfjob.tensorflow.org/tf deleted\n"
    assert [each["kind"] for each in wherry.get("jobs", "-A")["items"]] == ["PyTorchJob"]


def test_an_environment_can_name_another_server(make_wherry):
    here, there = make_wherry(), make_wherry()
    # GCC 12's leak checker crashes on the thread-local storage of GIO's TLS module otherwise.
    here.env["ASAN_OPTIONS"] += ":intercept_tls_get_addr=0"
    status = there.status()
    here("generate", "tf-job", "a", "--args=echo,far away")
    here("env", "add", "far", "--server", status["tlsUrl"])
    trust = {"WHERRY_CA_FILE": str(here.write("ca.pem", status["certificate"]))}
    token = {"WHERRY_TOKEN_FILE": str(here.write("token", status["token"] + "\n"))}

    assert "needs a token" in here("apply", "far", env=trust, status=1).stderr
    assert "set WHERRY_CA_FILE" in here("apply", "far", env=token, status=1).stderr
    mistyped = {**trust, "WHERRY_TOKEN": "mistyped"}
    assert "refused the token" in here("apply", "far", env=mistyped, status=1).stderr

    here("apply", "far", env=trust | token)
    assert there("logs", "-f", "a").stdout == "far away\n"
    here("delete", "far", "-c", "a", env=trust | token)
    assert there.get("jobs")["items"] == []
    assert not (here.home / "server.log").exists()


def test_bad_input_is_refused_and_changes_no_file(wherry):
    def files():
        return {path: path.read_text() for path in wherry.folder.rglob("*.yaml")}

    wherry("generate", "tf-cnn", "resnet")
    wherry("env", "add", "lab")
    before = files()
    for line, status, advice in [
        ("generate tf-cn a", 2, "did you mean tf-cnn?"),
        ("generate tf-cnn ../a", 2, "no component can be named"),
        ("generate tf-cnn a --batchsize=2", 2, "did you mean batch_size?"),
        ("generate tf-cnn a --num_ps=0", 2, "1 or more"),
        ("generate tf-cnn a --name=Not_Legal", 2, "the parameter name"),
        ("generate tf-job resnet", 1, "already exists"),
        ("param set resnet batch_size lots", 2, "a whole number"),
        ("param set resnt batch_size 1", 1, "did you mean resnet?"),
        ("param set resnet batch_size 1 --env moon", 1, "`wherry env add moon` makes it"),
        ("param unset resnet model --env lab", 1, "does not set model"),
        ("env add lab", 1, "already exists"),
        ("env add a --server server.invalid", 2, "not a server's address"),
        ("env add a --server http://server.invalid", 2, "unencrypted"),
        ("env add a --server https://me:secret@server.invalid", 2, "set WHERRY_TOKEN"),
        ("env add a --namespace Not_Legal", 2, "--namespace:"),
        ("show lab -c other", 1, 'no component "other"'),
    ]:
        assert advice in wherry(*shlex.split(line), status=status).stderr, line
    assert files() == before


def test_faults_in_edited_files_come_with_their_lines(wherry):
    wherry.write(
        "components/a.yaml",
        """\
        version: 1
        prototype: tf-cnn
        parameters:
          batch_size: many
          modle: resnet50
        """,
    )
    message = wherry("show", "default", status=1).stderr
    assert "components/a.yaml:4: batch_size is" in message
    assert 'components/a.yaml:5: tf-cnn has no parameter "modle"; did you mean model?' in message

    wherry.write("environments/lab.yaml", "version: 1\nnamspace: x\nparameters:\n  b: {}\n")
    message = wherry("show", "lab", status=1).stderr
    assert 'environments/lab.yaml:2: unknown field "namspace"' in message
    assert 'environments/lab.yaml:4: there is no component "b"' in message

    wherry.write("environments/lab.yaml", "version: 1\nnamespace: My Lab\n")
    assert "environments/lab.yaml:2: namespace:" in wherry("show", "lab", status=1).stderr

    wherry.write("components/a.yaml", "version: 1\nprototype: tf-job\nparameters: {args: [3.10]}")
    assert "quotes around each number" in wherry("show", "default", status=1).stderr

    wherry.write("components/a.yaml", "version: 2\n")
    assert "a newer Wherry" in wherry("show", "default", status=1).stderr


def test_a_component_may_be_saved_as_windows_saves_it(wherry):
    wherry("generate", "tf-job", "a", "--args=echo,é")
    before = shown(wherry, "default")
    path = wherry.folder / "components/a.yaml"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert shown(wherry, "default") == before
