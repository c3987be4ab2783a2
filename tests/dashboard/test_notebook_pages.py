"""The Notebook Servers and Capacity pages, in Chromium, with real JupyterLab and TensorBoard."""

import pytest

from dashboard_harness import (
    expect,
    expect_note,
    field,
    follow,
    go,
    look,
    press,
)
from harness import job, role, until
from notebook_harness import jupyter_settings, notebook
from notebook_pages import connect, expect_state, row
from service_harness import running_service

pytestmark = pytest.mark.slow

SMALL_MACHINE = {"capacity": {"cpu": 4, "memory": "8Gi", "nvidia.com/gpu": 0}}


def run_a_cell(lab, code, printed):
    lab.locator('.jp-LauncherCard[data-category="Notebook"]').first.click()
    expect(lab.get_by_text("| Idle")).to_be_visible()
    lab.locator(".jp-Cell .cm-content").click()
    lab.keyboard.insert_text(code)
    lab.keyboard.press("Shift+Enter")
    expect(lab.locator(".jp-OutputArea-output")).to_have_text(printed)


def type_in_a_terminal(lab, line):
    lab.locator('.jp-FileBrowser-toolbar [data-command="launcher:create"]').click()
    frames = []
    lab.on("websocket", lambda socket: socket.on("framereceived", lambda text: frames.append(text)))
    lab.locator('.jp-LauncherCard[title="Start a new terminal session"]').click()
    # What is typed before the prompt may be lost. Only a call to the page lets frames in.
    until(lambda: lab.title() and any(str(frame).startswith('["stdout"') for frame in frames))
    lab.locator(".jp-Terminal .xterm-screen").click()
    lab.keyboard.type(line + "\n")


@pytest.mark.thorough
@pytest.mark.timeout(300)
def test_from_logging_in_to_finding_the_files_again(tmp_path, make_wherry, make_visitor):
    """kubeflow#5763: all of it is over plain HTTP on loopback."""
    wherry = make_wherry(SMALL_MACHINE)
    wherry.env |= jupyter_settings(tmp_path) | {"HOME": str(tmp_path)}
    wherry.write("train.sh", "for loss in 4 2 1 0.125; do echo loss=$loss; done")
    page = make_visitor().log_in(wherry, "/notebooks")
    assert page.url.startswith("http://127.0.0.1:")
    expect(page.get_by_text("No notebooks yet")).to_be_visible()
    look(page, "notebooks-empty")

    follow(page, "New notebook")
    expect_note(page, "Environment", "kfp 2.")
    field(page, "CPUs").fill("1")
    field(page, "Folder").fill(str(wherry.folder))
    look(page, "notebook-form")
    field(page, "Folder").press("Enter")
    lab = connect(page, "lab")
    assert lab.evaluate("window.opener") is None
    run_a_cell(lab, "open('kept.txt', 'w').write('x' * 42)", "42")
    type_in_a_terminal(lab, "wherry run --name fit -- sh train.sh")
    until(lambda: wherry.get("jobs")["items"])
    lab.close()

    go(page, "/jobs")
    follow(page, "fit")
    page.get_by_role("tab", name="Curves").click()
    expect(page.get_by_role("figure", name="loss")).to_contain_text("0.125")

    follow(page, "Notebooks")
    press(page, "Stop lab")
    expect_state(page, "lab", "Stopped")
    assert not wherry.processes("lab-0")
    lab = connect(page, "lab")
    expect(lab.locator(".jp-DirListing-content")).to_contain_text("kept.txt")
    lab.close()
    expect_state(page, "lab", "Running")
    follow(page, "lab")
    expect(page.get_by_role("tabpanel")).to_contain_text("ServerApp]")
    look(page, "notebook-details")


def check_the_form_refuses(page, wherry):
    follow(page, "New notebook")
    typed = {
        "Name": ("<b>My Lab</b>", "lower-case letters"),
        "CPUs": ("1000", "This machine has 4 CPUs"),
        "Memory": ("4", "with its unit"),
        "GPUs": ("1", "This machine has no GPU"),
        "Folder": ("/no/such/folder", "is not a folder that you can open"),
    }
    for label, (text, _) in typed.items():
        field(page, label).fill(text)
    field(page, "Environment").select_option(label="Another environment…")
    field(page, "Environment's folder").fill(str(wherry.folder))
    press(page, "Create")
    expect(field(page, "Name")).to_be_focused()
    expect_note(page, "Environment's folder", "has no bin/python3")
    for label, (text, words) in typed.items():
        expect_note(page, label, words)
        expect(field(page, label)).to_have_value(text)
    look(page, "notebook-form-refused")
    follow(page, "Cancel")


def check_the_capacity_page(page, wherry):
    follow(page, "Capacity")
    waiting = page.get_by_role("table", name="Waiting")
    expect(waiting).to_contain_text("Never fits")
    for name in ("first", "second"):
        wherry.apply(job(name, Worker=role("sleep 600", resources={"requests": {"cpu": 3}})))
        expect(page.get_by_role("link", name=name)).to_be_visible()
    expect(waiting.get_by_role("link")).to_have_text(["second", "huge"])
    expect(waiting).to_contain_text("It asks for 3 CPUs, and other jobs leave 1 CPU.")
    expect(page.get_by_text("1 CPU free")).to_be_visible()
    look(page, "capacity")
    follow(page, "huge")
    expect(page.locator(".why")).to_contain_text("can never start here")
    page.get_by_role("tab", name="Events").click()
    look(page, "notebook-stuck")


@pytest.mark.thorough
def test_what_cannot_start_says_why_and_can_be_edited_and_deleted(make_wherry, make_visitor):
    """kubeflow#3543, #5066"""
    wherry = make_wherry(SMALL_MACHINE)
    # What stands in for Python fails at once, which is quicker than starting JupyterLab.
    wherry.write("bare/bin/python3", "#!/bin/sh\nexit 78").chmod(0o755)
    bare = {"wherry.dev/path": f"{wherry.folder}/bare/bin"}
    page = make_visitor().log_in(wherry, "/capacity")
    expect(page.get_by_text("Nobody is waiting.")).to_be_visible()
    look(page, "capacity-empty")
    follow(page, "Notebooks")
    data = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "gone"}}]}
    mounts = [{"name": "data", "mountPath": "/data"}]
    wherry.apply(
        notebook("huge", bare, resources={"limits": {"cpu": 1000}}, env=[{"name": "KEPT"}]),
        notebook("lost", bare, data, volumeMounts=mounts),
        notebook("spare", bare | {"wherry.dev/folder": "/"}, data, volumeMounts=mounts),
    )
    expect(row(page, "huge")).to_contain_text("asks for 1000 CPUs, and this machine has 4 CPUs")
    expect(row(page, "lost")).to_contain_text("gone does not exist")
    press(page, "Stop spare")
    expect_state(page, "spare", "Stopped")
    look(page, "notebooks")
    with page.context.expect_page() as opened:
        follow(page, "Connect to lost")
    with opened.value as tab:
        expect(tab.locator(".why")).to_contain_text("gone does not exist")
        look(tab, "notebook-waiting")
    check_the_form_refuses(page, wherry)
    check_the_capacity_page(page, wherry)

    follow(page, "Edit huge")
    expect_note(page, "CPUs", "This machine has 4 CPUs")
    field(page, "CPUs").fill("2")
    expect_note(page, "CPUs", "only 1 CPU now, so it will wait")
    field(page, "Memory").fill("1 GB")
    press(page, "Save")
    expect_state(page, "huge", "Queued")
    container = wherry.get("notebook", "huge")["spec"]["template"]["spec"]["containers"][0]
    assert container["resources"]["limits"] == {"cpu": "2", "memory": "1Gi"}
    assert container["env"] == [{"name": "KEPT"}]

    follow(page, "Edit lost")
    expect_note(page, "Data volume", "The volume gone does not exist")
    look(page, "notebook-edit")
    press(page, "Remove gone")
    press(page, "Save")
    expect(row(page, "lost")).to_contain_text("has no JupyterLab")
    failed = wherry.pods("lost")["lost-0"]["metadata"]["uid"]
    press(page, "Start lost")
    until(lambda: [pod for pod in wherry.pods("lost").values() if pod["metadata"]["uid"] != failed])

    follow(page, "Edit spare")
    press(page, "Remove gone")
    field(page, "Keep files in").select_option(label="A new volume")
    field(page, "Size").fill("7Gi")
    press(page, "Save")
    expect(row(page, "spare")).to_contain_text("volume spare-workspace")
    for name in ("huge", "lost", "spare"):
        press(page, f"Delete {name}")
        press(page, "Delete")
        expect(row(page, name)).to_have_count(0)
    claim = wherry.get("pvc", "spare-workspace")
    assert claim["spec"]["resources"]["requests"] == {"storage": "7Gi"}


def test_a_tensorboard_is_made_from_an_address(wherry, make_visitor):
    # TensorBoard can do without TensorFlow, which is slow to import.
    wherry.write("site/sitecustomize.py", "import sys; sys.modules['tensorflow'] = None")
    wherry.env["PYTHONPATH"] = str(wherry.folder / "site")
    wherry.apply(job("small", Worker=role("true")), job("large", Worker=role("true")))
    page = make_visitor().log_in(wherry, "/notebooks?tensorboard=tfjobs/gone")
    expect(page.get_by_role("alert")).to_contain_text("gone")
    look(page, "tensorboard-form")
    go(page, "/notebooks?tensorboard=tfjobs/small,tfjobs/large")
    expect(page.get_by_role("list", name="TensorBoards")).to_contain_text("outputs of small, large")
    (board,) = wherry.get("tensorboards")["items"]
    name = board["metadata"]["name"]
    expect(connect(page, name)).to_have_title("TensorBoard")
    assert f"/{name}/" in wherry("tensorboard", "small", "large").stdout


@pytest.mark.thorough
def test_on_a_service_only_its_maker_opens_a_notebook(make_visitor):
    with running_service() as service:
        ada, bob = service.ada, service.bob
        bob("get", "jobs")
        ada("share", "--user", "bob", "--role", "edit")
        page = make_visitor().page
        page.goto(ada("dashboard").stdout.strip() + "&next=/notebooks/new")
        expect(field(page, "Folder")).to_have_value(str(ada.root))
        field(page, "Environment").select_option(label="Another environment…")
        field(page, "Environment's folder").fill(str(service.python))
        press(page, "Create")
        expect(connect(page, "lab").locator(".jp-DirListing-content")).to_contain_text("work")

        other = make_visitor().page
        other.goto(bob("dashboard").stdout.strip() + "&next=/notebooks%3Fns=ada")
        press(other, "Stop lab")
        expect_state(page, "lab", "Stopped")
        expect(row(other, "lab").get_by_role("link")).to_have_text(["lab"])
