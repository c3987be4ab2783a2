"""The Create page, templates and Run again."""

import re
import shlex

import pytest
import yaml

from dashboard_harness import (
    Visitor,
    expect,
    expect_note,
    field,
    go,
    look,
    press,
    screenshot,
)
from harness import Wherry, job, role, until
from train_harness import FLAGS, MODEL, write_project

PASTED = """\
# Tuned by ada.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: pasted
  labels: {team: vision}
spec:
  tfReplicaSpecs:
    Worker:
      replicas: 2 # one for each shard
      template: &shared
        spec:
          terminationGracePeriodSeconds: 5
          containers:
          - name: tensorflow
            image: host
            command: [echo, $(HOME)]
            env:
            - {name: FIRST, value: "1"}
            # The seed.
            - {name: SECOND, value: "2"}
    PS:
      template: *shared
"""


@pytest.fixture(scope="module")
def wherry(tmp_path_factory):
    wherry = Wherry(tmp_path_factory.mktemp("create"))
    yield wherry
    faults = wherry.close()
    assert not faults, "\n".join(faults)


@pytest.fixture(scope="module")
def visitor(browser, wherry):
    visitor = Visitor(browser)
    visitor.log_in(wherry)
    yield visitor
    faults = visitor.close()
    assert not faults, "\n".join(faults)


@pytest.fixture
def page(visitor):
    """An empty form."""
    page = visitor.page
    go(page, "/create/templates")
    expect(page.get_by_role("heading", name="Templates", exact=True)).to_be_visible()
    page.evaluate("Object.keys(localStorage).map(k => /draft/.test(k) && delete localStorage[k])")
    go(page, "/create")
    expect(page.get_by_role("heading", name="Create a job")).to_be_visible()
    return page


def fill(page, values):
    for label, value in values.items():
        if label in ("Framework", "Environment"):
            field(page, label).select_option(value)
        else:
            field(page, label).fill(value)


def shown(page):
    return yaml.safe_load(field(page, "YAML").input_value())


def problems(page):
    return page.get_by_role("status", name="Problems")


def deployed(page):
    """The name of the job whose page a deployment leads to."""
    expect(page).to_have_url(re.compile("#/jobs/"))
    return re.search(r"#/jobs/\w+/([\w-]+)", page.url)[1]


def run_again(page, wherry, plural, name):
    """Deploys a copy, deletes the original and its Secrets, and then lets the copy start."""
    go(page, f"/create?from={plural}/{name}")
    expect(page.get_by_role("heading", name=f"Run {name} again")).to_be_visible()
    expect(problems(page)).not_to_have_text("Checking…")
    manifest = shown(page)
    if plural in ("jobs", "trainjobs"):
        manifest["spec"]["suspend"] = True
    else:
        manifest["spec"].setdefault("runPolicy", {})["suspend"] = True
    field(page, "YAML").fill(yaml.safe_dump(manifest))
    press(page, "Deploy")
    copy = deployed(page)
    assert copy != name
    wherry("delete", name)
    wherry("resume", "-d", copy)
    return wherry.finish(copy)


@pytest.mark.thorough
def test_junk_gets_readable_errors_and_is_kept(wherry, visitor, page):
    screenshot(page, "create-empty")
    fill(page, {"Name": "only-a-name"})
    press(page, "Deploy")
    expect_note(page, "Command", re.compile(r"There is no command; give one.*\(line \d+\)"))
    expect(field(page, "Command")).to_be_focused()

    junk = {
        "Name": "<b>My Job!",
        "Folder": "/no/such/folder",
        "Command": "python 'train.py",
        "Workers": "many",
        "CPUs each": "lots",
        "Memory each": "4",
        "GPUs each": "-1",
        "Mount path of volume 1": "data",
    }
    fill(page, junk)
    visitor.context.clear_cookies()
    # A check that is under way may already have led to the login, which hides the button.
    page.get_by_role("button", name="Deploy", include_hidden=True).dispatch_event("click")
    expect(field(page, "YAML")).to_be_hidden()
    visitor.log_in(wherry, "/create")
    for label, value in junk.items():
        expect(field(page, label)).to_have_value(value)
        if "volume" not in label:
            expect_note(page, label, re.compile(r"; .*\(line \d+\)"))
    expect(page.get_by_role("group", name="Volumes")).to_contain_text("(line")
    expect(problems(page)).to_contain_text("a quote is not closed")
    look(page, "create-junk")
    problems(page).get_by_role("listitem").filter(has_text="cpu").get_by_role("button").click()
    selected = "area => area.value.slice(area.selectionStart, area.selectionEnd)"
    assert field(page, "YAML").evaluate(selected).strip() == "cpu: lots"

    for text, complaint in {
        "just words": "Line 1 This is not a job",
        "kind: TFJob\nspec:\n\treplicas: 1": "Line 3 .*tab",
        "a: &a [*a]": "Line 1 ",
        "apiVersion: v1\nkind: Pod": "Line 2 kind Pod is not a job",
        "apiVersion: kubeflow.org/v9\nkind: TFJob": "Line 1 apiVersion .*write kubeflow.org/v1",
        PASTED + "---\nkind: Secret": "Line 25 A second object",
        PASTED.replace("replicas", "replica"): "Line 10 .*did you mean replicas",
        PASTED.split("spec:", maxsplit=1)[0]: "Line 2 spec is missing",
    }.items():
        field(page, "YAML").fill(text)
        press(page, "Deploy")
        expect(problems(page)).to_contain_text(re.compile(complaint))
        expect(field(page, "YAML")).to_have_value(text)

    fill(page, {"Command": "true", "CPUs each": "1000"})
    press(page, "Deploy")
    expect_note(page, "CPUs each", "can never start here: it asks for 1000 CPUs")
    fill(page, {"CPUs each": "", "Environment": "other", "Image": "tensorflow/tensorflow:2-gpu"})
    expect_note(page, "Image", "made for GPUs, and the job asks for none")
    assert "pasted" not in wherry("get", "jobs").stdout


def test_the_form_makes_what_wherry_run_makes(wherry, page):
    flags = {"Workers": "--workers", "Parameter servers": "--ps", "GPUs each": "--gpu"}
    choices = {"Name": "same", "Folder": str(wherry.folder), "Environment": "other", "Image": "i"}
    choices |= {"CPUs each": "2", "Memory each": "1Gi"}
    choices |= {"Name of variable 1": "A", "Value of variable 1": "$(B) $$"}
    usual = ["--name=same", "--image=i", "--cpu=2", "--memory=1Gi", "-e", "A=$(B) $$"]
    for changes in (
        {"Framework": "pytorch", "Command": "python train.py --title 'a $(b)'", "Workers": "1"},
        {"Command": "torchrun train.py", "Workers": "3", "GPUs each": "2"},
        {"Command": "uv run torchrun --nproc-per-node 4 train.py"},
        {"Command": "accelerate launch --mixed_precision fp16 train.py"},
        {"GPUs each": "1"},
        {"Workers": "1", "Command": "deepspeed --num_gpus=2 train.py"},
        {"Command": "python -m train", "Framework": "jax", "Workers": "2"},
        {"Framework": "tensorflow", "Parameter servers": "2"},
        {"Parameter servers": "0"},
        {"Framework": "xgboost"},
    ):
        fill(page, changes if "Command" in choices else choices | changes)
        choices |= changes
        given = [f"{flags[label]}={choices[label]}" for label in flags if label in choices]
        given += [f"--framework={choices['Framework']}", "--", *shlex.split(choices["Command"])]
        expected = yaml.safe_load(wherry("run", "--dry-run", *usual, *given).stdout)
        del expected["metadata"]["namespace"]
        assert shown(page) == expected, changes
        expect(field(page, "Command")).to_have_value(choices["Command"])


def test_the_form_and_the_yaml_follow_each_other_and_lose_nothing(page):
    field(page, "YAML").fill(PASTED)
    expect(field(page, "Workers")).to_have_value("2")
    expect(field(page, "Framework")).to_have_value("tensorflow")
    expect(field(page, "Value of variable 2")).to_have_value("2")
    field(page, "Workers").fill("")
    field(page, "Workers").press_sequentially("012")
    press(page, "Remove variable 1")
    field(page, "Command").fill("echo '$(HOME)' yes")
    expected = (
        PASTED.replace("replicas: 2", "replicas: 12")
        .replace('            - {name: FIRST, value: "1"}\n', "")
        .replace("$(HOME)]", '$(HOME), "yes"]')
    )
    expect(field(page, "YAML")).to_have_value(expected)
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == "pasted.yaml"
    assert download.value.path().read_text() == expected

    fill(page, {"GPUs each": "1", "Claim or /folder of volume 1": "absent"})
    fill(page, {"Mount path of volume 1": "/data"})
    roles = shown(page)["spec"]["tfReplicaSpecs"]
    assert "resources" not in roles["PS"]["template"]["spec"]["containers"][0]
    assert roles["PS"]["template"]["spec"]["volumes"][0]["persistentVolumeClaim"]
    expect_note(page, "Claim or /folder of volume 1", "no claim absent")
    fill(page, {"Framework": "pytorch"})
    assert list(shown(page)["spec"]["pytorchReplicaSpecs"]) == ["Worker", "Master"]
    assert "replicas: 11 # one for each shard" in field(page, "YAML").input_value()


def test_a_template_is_saved_deployed_twice_and_deleted(wherry, page):
    fill(page, {"Name": "greet", "Folder": str(wherry.folder), "Workers": "2"})
    fill(page, {"Command": 'echo "$WORD" from $PWD', "Name of variable 1": "WORD"})
    fill(page, {"Value of variable 1": "hello"})
    expect(problems(page)).to_contain_text("Ready to deploy")
    screenshot(page, "create-full")
    press(page, "Save as template")
    fill(page, {"Template's name": "Not A Name"})
    press(page, "Save")
    expect_note(page, "Template's name", "lower-case letters")
    fill(page, {"Template's name": "greeting"})
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert "greet" not in wherry("get", "jobs").stdout

    page.get_by_role("link", name="Templates").click()
    expect(page.get_by_role("table")).to_contain_text("PyTorchJob")
    look(page, "templates-full")
    press(page, "Deploy greeting")
    names = {deployed(page)}
    go(page, "/create/templates")
    page.get_by_role("link", name="greeting").click()
    expect(field(page, "Workers")).to_have_value("2")
    press(page, "Deploy")
    names.add(deployed(page))
    assert len(names) == 2
    for name in names:
        assert re.fullmatch(r"greet-\w{5}", name)
        wherry.finish(name)
        assert wherry.logs(name).count(f"hello from {wherry.folder}") == 2

    wherry.kubectl("patch", "configmap", "job-template-greeting", "-p", '{"data":{"format":"2"}}')
    go(page, "/create?template=greeting")
    expect(page.get_by_role("alert")).to_contain_text("A newer Wherry saved this template")
    go(page, "/create/templates")
    press(page, "Delete greeting")
    press(page, "Delete")
    expect(page.get_by_role("heading", name="No templates yet")).to_be_visible()
    screenshot(page, "templates-empty")


def test_a_copy_and_a_template_outlive_the_job_that_wherry_run_made(wherry, page):
    wherry("run", "--name", "first", "--", "sh", "-c", "echo $WORD", env={"WORD": "exported"})
    secret = wherry.get("jobs", "first")["metadata"]["annotations"]["wherry.dev/environment"]
    go(page, "/create?from=pytorchjobs/first")
    expect(field(page, "Command")).to_have_value("echo $WORD")
    expect(field(page, "Environment").locator(":checked")).to_contain_text("the shell that ran")
    fill(page, {"Name": "first"})
    expect_note(page, "Name", "A job named first exists")
    fill(page, {"Name": ""})
    stale = field(page, "YAML").input_value()
    press(page, "Save as template")
    fill(page, {"Template's name": "kept"})
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_be_hidden()

    copy = run_again(page, wherry, "pytorchjobs", "first")["metadata"]["name"]
    assert secret not in wherry("get", "secrets").stdout
    go(page, "/create/templates")
    press(page, "Deploy kept")
    third = deployed(page)
    wherry.finish(third)
    assert wherry.logs(copy) == wherry.logs(third) == "exported\n"

    go(page, "/create")
    field(page, "YAML").fill(stale)
    expect(problems(page)).to_contain_text(f"the Secret {secret} was deleted with its job")
    wherry("delete", copy, third)
    wherry("delete", "configmap", "job-template-kept")
    until(lambda: not wherry.get("secrets")["items"])


@pytest.mark.thorough
def test_every_other_kind_of_job_runs_again(wherry, page):
    template = role("echo again", name="tensorflow")["template"]
    template["spec"]["restartPolicy"] = "Never"
    trainer = {"command": ["echo", "again"]}
    specs = {
        "jobs": ("batch/v1", "Job", {"template": template}),
        "tfjobs": ("tensorflow.org/v1alpha1", "TfJob", {"replicaSpecs": [{"template": template}]}),
        "trainjobs": (
            "trainer.kubeflow.org/v1alpha1",
            "TrainJob",
            {"runtimeRef": {"name": "torch-distributed"}, "trainer": trainer},
        ),
    }
    for plural, (version, kind, spec) in specs.items():
        wherry.apply({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})
        copy = run_again(page, wherry, plural, "a")
        assert copy["status"]["progress"]["state"] == "Succeeded"
        assert "again\n" in wherry.logs(copy["metadata"]["name"])

    wherry.apply(job("twin", Worker=role("true")))
    go(page, "/create")
    fill(page, {"Name": "twin", "Command": "true"})
    press(page, "Deploy")
    expect_note(page, "Name", "A job named twin exists")
    go(page, "/create?from=tfjobs/absent")
    expect(page.get_by_role("alert")).to_contain_text("not found")


@pytest.mark.thorough
def test_a_job_of_wherry_train_runs_again(wherry, page):
    write_project(wherry)
    wherry.write("zoo/nets/small.py", MODEL + "    import os; raise OSError(os.environ['WHY'])")
    flags = ("--job_name=elastic", "--num_workers=1", "-d")
    wherry("train", *FLAGS, *flags, env={"WHY": "from the old shell"})
    copy = run_again(page, wherry, "elasticjobs", "elastic")
    assert "from the old shell" in wherry.logs(copy["metadata"]["name"])
