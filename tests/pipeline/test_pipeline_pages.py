"""The dashboard's Pipelines pages, in Chromium."""

import base64
import json
import re
import zipfile
from pathlib import Path

import pytest
import requests
from kfp import dsl
from pipeline_harness import (
    Run,
    compile_kfp1,
    compile_kfp2,
    finish_run,
    kfp_client,
    shell,
    start_run,
)

from dashboard_harness import (
    Visitor,
    expect,
    go,
    look,
    press,
    screenshot,
)
from harness import gate, until

HOSTILE = "<script>document.title='taken'</script><img src=x onerror=alert(1)><b>bold</b>"
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

train = shell(
    "train",
    """for step in $(seq "$epochs"); do echo "step=$step loss=$((90 / step))e-2"; done
    printf done > "$said"
    """,
    epochs=int,
    said=dsl.OutputPath(str),
)
note = shell("note", 'echo "noted $word"', word=str)
check = shell(
    "check",
    'test "$item" != 2 -o -e "$mend" || { echo "bad shard $item"; exit 3; }',
    item=int,
    mend=str,
)
wait = shell("wait", 'eval "$until"', until=str)
report = shell(
    "report",
    """printf %s "$text" > "$page"; echo "$png" | base64 -d > "$picture"
    seq 100000 > "$long"; mkdir "$folder"; echo inside > "$folder/a.txt"
    answer="{{$.outputs.output_file}}"
    printf '{"artifacts": {"scores": {"artifacts": [{"metadata": {"f1": 0.75}}]}}}' > "$answer"
    """,
    text=str,
    png=str,
    scores=dsl.Output[dsl.Metrics],
    page=dsl.Output[dsl.HTML],
    picture=dsl.Output[dsl.Artifact],
    long=dsl.Output[dsl.Dataset],
    folder=dsl.Output[dsl.Model],
)


@dsl.pipeline
def study(epochs: int, title: str = "first", shards: list = ["a", "b"], publish: bool = False):  # noqa: B006
    trained = train(epochs=epochs)
    with dsl.ParallelFor(shards) as shard:
        note(word=shard).after(trained)
    with dsl.If(publish == True):  # noqa: E712
        note(word=trained.output).set_display_name("publish")
    note(word=title).set_display_name("announce")


@dsl.pipeline
def checking(mend: str):
    with dsl.ParallelFor([0, 1, 2]) as item:
        checked = check(item=item, mend=mend)
    note(word="all is well").after(checked)


@dsl.pipeline
def reporting(text: str):
    report(text=text, png=PNG)


@dsl.pipeline
def waiting(until: str):
    wait(until=until)


@pytest.fixture(scope="module")
def page(server, browser):
    visitor = Visitor(browser)
    yield visitor.log_in(server)
    faults = visitor.close()
    assert not faults, "\n".join(faults)


def card(page, text):
    return page.get_by_role("group", name="Graph").get_by_role(
        "button", name=re.compile(f"^{text}")
    )


def agree(page, verb):
    press(page, verb)
    press(page.get_by_role("dialog"), verb)


def upload(page, file):
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload")


def shown_run(server, page):
    page.wait_for_url(re.compile("#/runs/"))
    return Run(server, re.search("#/runs/([^?]+)", page.url)[1])


@pytest.mark.thorough
def test_empty_lists_say_what_to_do(make_wherry, make_visitor):
    page = make_visitor().log_in(make_wherry(), "/runs")
    for title in ("Runs", "Pipelines", "Recurring runs", "Experiments"):
        page.get_by_role("navigation", name="Pipelines").get_by_role(
            "link", name=title, exact=True
        ).click()
        expect(page.get_by_role("heading", name=f"No {title.lower()} yet")).to_be_visible()
        screenshot(page, f"empty-{title.lower().replace(' ', '-')}")


@pytest.mark.thorough
def test_an_uploaded_zip_runs_from_its_form(server, page):
    archive = server.folder / "study.zip"
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.write(compile_kfp2(study, server.folder / "study.yaml"), "pipeline.yaml")
    go(page, "/pipelines")
    press(page, "Upload a pipeline")
    page.get_by_label("Description").fill("Trains, then notes each shard")
    upload(page, server.write("junk.yaml", "a: 1"))
    expect(page.get_by_label("File")).to_have_accessible_description(re.compile("not a pipeline"))
    look(page, "upload")
    upload(page, archive)
    expect(page.get_by_role("group", name="Graph")).to_contain_text("If publish == true")
    expect(page.get_by_text("Trains, then notes each shard")).to_be_visible()
    look(page, "pipeline")

    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_label("shards").fill("[a, b")
    press(page, "Start the run")
    expect(page.get_by_label("epochs")).to_have_accessible_description(
        re.compile("give it a value")
    )
    expect(page.get_by_label("shards")).to_have_accessible_description(re.compile("takes a list"))
    expect(page.get_by_label("shards")).to_have_value("[a, b")
    look(page, "form")
    page.get_by_label("epochs").fill("3")
    page.get_by_label("shards").fill('["x", "y"]')
    page.get_by_label("Name", exact=True).fill("First try")
    page.get_by_label("Experiment").fill("Tuning")
    press(page, "Start the run")

    expect(card(page, "for-loop-1 Succeeded · 2 of 2")).to_be_visible()
    expect(card(page, "publish Skipped")).to_be_visible()
    expect(page.get_by_role("link", name="Tuning")).to_be_visible()
    run = shown_run(server, page).finish("Succeeded")
    assert run.get()["spec"]["parameters"] == {"epochs": 3, "shards": ["x", "y"]}
    screenshot(page, "run")
    page.get_by_label("Iteration of for-loop-1").fill("1")
    card(page, "note Succeeded").press("Enter")
    expect(page.get_by_role("region", name="Task")).to_contain_text("noted y")
    look(page, "step")

    go(page, "/pipelines/study")
    press(page, "Upload a version")
    page.get_by_label("Name", exact=True).fill("study")
    upload(page, compile_kfp2(waiting, server.folder / "waiting.yaml"))
    expect(page.get_by_label("Name", exact=True)).to_have_accessible_description(
        re.compile("already exists")
    )
    page.get_by_label("Name", exact=True).fill("second")
    press(page, "Upload")
    expect(page.get_by_role("group", name="Graph")).to_contain_text("wait")
    page.get_by_role("tab", name="Versions (2)").click()
    screenshot(page, "versions")
    page.get_by_role("tab", name="Runs").click()
    expect(page.get_by_role("link", name="First try")).to_be_visible()
    go(page, "/pipelines")
    expect(page.get_by_role("link", name="Run study")).to_be_visible()
    screenshot(page, "pipelines")


def test_a_failed_step_is_opened_with_its_log_and_can_be_retried(server, page):
    mend = server.folder / "mend"
    run = start_run(server, checking, name="shards", parameters={"mend": str(mend)})
    go(page, "/runs/shards")
    expect(page.locator(".why")).to_contain_text("check[2]")
    task = page.get_by_role("region", name="Task")
    expect(task.get_by_role("heading", name="check[2]")).to_be_visible()
    expect(task).to_contain_text("bad shard 2")
    expect(card(page, "note Omitted")).to_be_visible()
    run.finish("Failed")
    look(page, "failed")
    mend.touch()
    press(page, "Retry")
    expect(card(page, "note Succeeded")).to_be_visible()
    page.get_by_role("tab", name="Steps").click()
    screenshot(page, "steps")
    press(page, "check[1]")
    page.get_by_role("tab", name="Inputs and outputs").click()
    expect(task).to_contain_text("item1")


def test_artifacts_are_shown_as_text_or_pictures(server, page):
    finish_run(server, reporting, name="report", parameters={"text": HOSTILE})
    go(page, "/runs/report?step=report")
    page.get_by_role("tab", name="Inputs and outputs").click()
    task = page.get_by_role("region", name="Task")
    expect(task.locator("pre", has_text="<script>")).to_have_text(HOSTILE)
    expect(task.get_by_role("img", name="picture")).to_have_js_property("naturalWidth", 1)
    expect(task).to_contain_text("of which this is the first 64 KiB")
    expect(task.locator("pre", has_text="inside")).to_be_visible()
    expect(task.locator("b, script, iframe")).to_have_count(0)
    look(page, "artifacts")
    for name, content in ("page", HOSTILE.encode()), ("picture", base64.b64decode(PNG)):
        with page.expect_download() as saved:
            press(page, f"Download {name}")
        assert Path(saved.value.path()).read_bytes() == content
    expect(task).to_contain_text("f10.75")
    task.get_by_role("tab", name="Metrics").click()
    expect(task).to_contain_text("Single valuesf10.75")
    assert page.title() == "report · Wherry"


def test_a_run_is_suspended_resumed_stopped_and_deleted(server, page):
    run = start_run(
        server, waiting, name="slow", parameters={"until": gate(server.folder / "never")}
    )
    go(page, "/runs/slow")
    expect(card(page, "wait Running")).to_be_visible()
    press(page, "Suspend")
    until(lambda: run.state == "Suspended")
    press(page, "Resume")
    until(lambda: run.state == "Running")
    agree(page, "Stop")
    assert run.finish("Failed").progress["reason"] == "Terminated"
    agree(page, "Delete")
    page.wait_for_url(re.compile(r"#/runs($|\?)"))
    until(lambda: "slow" not in server("get", "runs").stdout)


def test_a_clone_is_compared_with_its_original(server, page):
    finish_run(server, study, "--no-cache", name="sweep-short", parameters={"epochs": 3})
    go(page, "/runs/sweep-short")
    page.get_by_role("link", name="Clone").click()
    expect(page.get_by_label("epochs")).to_have_value("3")
    page.get_by_label("epochs").fill("9")
    page.get_by_label("Name", exact=True).fill("sweep-long")
    press(page, "Start the run")
    shown_run(server, page).finish("Succeeded")
    go(page, "/runs")
    expect(page.get_by_role("link", name="sweep-long")).to_be_visible()
    look(page, "runs")
    page.get_by_label("Search runs").fill("sweep")
    expect(page.get_by_text("2 runs")).to_be_visible()
    page.get_by_label("Select all").check()
    page.get_by_role("link", name="Compare").click()
    table = page.get_by_role("table", name="Comparison")
    for name, values in ("epochs", {"3", "9"}), ("loss of train", {"0.3", "0.1"}):
        row = table.get_by_role("row", name=f"{name} differs")
        expect(row).to_be_visible()
        assert set(row.get_by_role("cell").all_inner_texts()) == values
    expect(page.locator("canvas").first).to_be_visible()
    look(page, "comparison")
    expect(table).to_contain_text("title")
    page.get_by_label("Only what differs").check()
    expect(table).not_to_contain_text("title")


def test_a_recurring_run_is_made_disabled_and_deleted(server, page):
    start_run(server, waiting, name="once", parameters={"until": "true"})
    go(page, "/start/runs/once")
    page.get_by_label("On a cron schedule").check()
    cron = page.get_by_label("Cron", exact=True)
    cron.fill("30 2 * * *")
    expect(cron).to_have_accessible_description(re.compile(r"0 30 2 \* \* \*"))
    page.get_by_label("At an interval").check()
    page.get_by_label("Not before").fill("2020-01-01T00:00")
    page.get_by_label("Make up for every time").uncheck()
    page.get_by_label("Name", exact=True).fill("Daily")
    expect(page.get_by_text(re.compile("It first runs on .*2020"))).to_be_visible()
    look(page, "schedule")
    press(page, "Create the recurring run")
    expect(page.get_by_role("table", name="Runs")).to_contain_text("Succeeded")
    expect(page.get_by_text("Next run")).to_be_visible()
    look(page, "recurring-run")
    go(page, "/recurringruns")
    press(page, "Disable Daily")
    expect(page.get_by_role("row", name="Daily")).to_contain_text("Disabled")
    press(page, "Enable Daily")
    expect(page.get_by_role("row", name="Daily")).to_contain_text("Active")
    screenshot(page, "recurring-runs")
    page.get_by_role("link", name="Daily").click()
    agree(page, "Delete")
    expect(page.get_by_role("heading", name="No recurring runs yet")).to_be_visible()


def call(server, path, body):
    status = server.status()
    headers = {"Authorization": f"Bearer {status['token']}"}
    reply = requests.post(status["url"] + path, json=body, headers=headers, timeout=60)
    assert reply.ok, reply.text
    return reply.json()


def test_the_links_of_kfp_find_their_namespace(server, page, capsys):
    call(server, "/api/v1/namespaces", {"metadata": {"name": "vision"}})
    client = kfp_client(server)
    file = str(compile_kfp2(waiting, server.folder / "linked.yaml"))
    experiment = client.create_experiment("Far away", namespace="vision")
    client.run_pipeline(experiment.experiment_id, "Linked run", file, {"until": "true"})
    pipeline = client.upload_pipeline(file, "Linked pipeline", namespace="vision")
    client.upload_pipeline_version(file, "Linked version", pipeline.pipeline_id)
    links = re.findall(r"/#(/\S+)", capsys.readouterr().out)
    titles = ["Far away", "Linked run", "Linked pipeline", "Version Linked version"]
    for link, title in zip(links, titles, strict=True):
        go(page, "/runs?ns=default")
        expect(page.get_by_label("Namespace")).to_have_value("default")
        go(page, link)
        expect(page.locator(".page-head")).to_contain_text(title)
        expect(page.get_by_label("Namespace")).to_have_value("vision")
    go(page, "/experiments")
    press(page, "New experiment")
    page.get_by_label("Name", exact=True).fill("Nearby")
    press(page, "Create")
    expect(page.get_by_role("link", name="Nearby")).to_be_visible()
    screenshot(page, "experiments")
    page.get_by_role("link", name="Far away").click()
    expect(page.get_by_role("link", name="Linked run")).to_be_visible()
    screenshot(page, "experiment")
    go(page, "/runs/details/no-such-id?ns=default")
    expect(page.get_by_text("This link leads to nothing")).to_be_visible()


COIN = """
from kfp import dsl

def op(name, script, **options):
    return dsl.ContainerOp(name=name, image="host", command=["sh", "-c", script], **options)

@dsl.graph_component
def again(last):
    with dsl.Condition(last == "tails"):
        again(op("flip", "echo heads > /tmp/side", file_outputs={"side": "/tmp/side"}).output)

def coin(times: int = 2, loud: bool = True):
    with dsl.ExitHandler(op("tidy", f"echo tidied {times} {loud}")):
        again(op("first", "echo tails > /tmp/side", file_outputs={"side": "/tmp/side"}).output)
"""


@pytest.mark.thorough
def test_a_recursive_pipeline_of_kfp_1_runs_from_a_tar_file(server, page, kfp1):
    go(page, "/pipelines")
    press(page, "Upload a pipeline")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Coin")
    upload(page, compile_kfp1(server, COIN, "coin", suffix=".tar.gz")["coin"])
    expect(page.get_by_role("group", name="Graph")).to_contain_text("tails")
    page.get_by_role("link", name="Run", exact=True).click()
    page.get_by_label("times").fill("many")
    expect(page.get_by_label("times")).to_have_accessible_description(re.compile("whole number"))
    page.get_by_label("times").fill("5")
    page.get_by_label("loud").select_option("false")
    press(page, "Start the run")
    card(page, "tidy Succeeded").click()
    expect(page.get_by_role("region", name="Task")).to_contain_text("tidied 5 False")
    look(page, "kfp1")


@dsl.pipeline
def many(items: list):
    with dsl.ParallelFor(items) as item, dsl.If(item == 9876):
        check(item=2, mend="/absent")


@pytest.mark.thorough
def test_a_loop_of_ten_thousand_draws_one_iteration(server, page):
    items = json.dumps(list(range(10_000)))
    finish_run(server, many, name="many", parameters={"items": items}, state="Failed")
    go(page, "/runs/many")
    expect(card(page, "for-loop-1 Failed · 9,999 of 10,000")).to_be_visible()
    expect(page.get_by_label("Iteration of")).to_have_value("9876")
    page.get_by_label("Iteration of").fill("5")
    expect(card(page, "check Skipped")).to_be_visible()
    press(page, "1 failed; show the next")
    expect(card(page, "check Failed")).to_be_visible()
    assert page.locator("main *").count() < 1000
