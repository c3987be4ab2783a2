"""kfp's REST API, through kfp 2's client and plain HTTP."""

import io
import json
import os
import tarfile
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml
from kfp import dsl
from kfp_server_api import ApiException
from pipeline_harness import Run, compile_kfp2, finish_run, kfp_client, shell

from harness import Wherry, until

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

sh = shell("sh", 'eval "$script"', script=str)
repeat = shell("repeat", 'echo "$y $n"', y=str, n=int)


@dsl.pipeline
def greet(y: str = "1e3", n: int = 2):
    """PyYAML writes `y`, `n` and `1e3` without quotes."""
    repeat(y=y, n=n)


@dsl.pipeline
def two_steps(first: str, second: str):
    before = sh(script=first).set_display_name("first").set_caching_options(False)
    sh(script=second).set_display_name("second").set_caching_options(False).after(before)


@dsl.pipeline
def guarded(script: str, farewell: str):
    with dsl.ExitHandler(sh(script=farewell).set_display_name("farewell")):
        sh(script=script).set_display_name("long").set_retry(10)


class Api:
    """Plain requests under /apis."""

    def __init__(self, wherry):
        self.status = wherry.status()

    def __call__(self, method, path, expect=200, token=None, root="/apis/", **options):
        with requests.Session() as http:
            http.trust_env = False
            token = self.status["token"] if token is None else token
            http.headers["Authorization"] = f"Bearer {token}"
            reply = http.request(method, self.status["url"] + root + path, timeout=60, **options)
        assert expect in (None, reply.status_code), reply.text
        return reply.json() if expect else reply

    def upload(self, content, expect=200, version="v2beta1", **query):
        query.setdefault("name", uuid.uuid4().hex)
        files = {"uploadfile": ("sent", content)}
        return self("POST", f"{version}/pipelines/upload", expect, params=query, files=files)


@pytest.fixture
def client(server):
    return kfp_client(server)


@pytest.fixture
def api(server):
    return Api(server)


@pytest.fixture
def namespace(server):
    name = f"space-{uuid.uuid4().hex[:8]}"
    server("create", "namespace", name)
    return name


@pytest.fixture(scope="module")
def file(server):
    return compile_kfp2(greet, server.folder / "greet.yaml")


def finish(client, run):
    return client.wait_for_run_completion(run.run_id, timeout=100, sleep_duration=0.05)


def own_run(server, run):
    found = [each for each in server.get("runs")["items"] if each["metadata"]["uid"] == run.run_id]
    return Run(server, found[0]["metadata"]["name"])


def states(run):
    return {task.display_name: task.state for task in run.run_details.task_details}


def refusal(call, *args, **options):
    with pytest.raises(ApiException) as raised:
        call(*args, **options)
    return raised.value.status, raised.value.body


def where(key, operation, **value):
    return json.dumps({"predicates": [{"key": key, "operation": operation, **value}]})


def tar_of(*entries):
    """Each entry is a name, and its bytes or the text of a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in entries:
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def zip_of(*entries):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return packed.getvalue()


def test_upload_run_wait_list_archive_and_delete(server, client, api, file):
    pipeline = client.upload_pipeline(str(file), "Grüße / 1", description="says hello")
    assert client.get_pipeline_id("Grüße / 1") == pipeline.pipeline_id
    assert client.pipelines.pipeline_service_get_pipeline_by_name("Grüße / 1") == pipeline
    newest = client.upload_pipeline_version(str(file), "second", pipeline.pipeline_id)
    assert newest.pipeline_spec == yaml.safe_load(file.read_text())
    versions = client.list_pipeline_versions(pipeline.pipeline_id).pipeline_versions
    assert [version.display_name for version in versions] == ["Grüße / 1", "second"]

    started = client.run_pipeline(
        job_name="A run", pipeline_id=pipeline.pipeline_id, params={"n": 3}
    )
    run = finish(client, started)
    assert (run.state, run.display_name, run.error) == ("SUCCEEDED", "A run", None)
    assert run.pipeline_version_reference.pipeline_version_id == newest.pipeline_version_id
    assert run.runtime_config.parameters == {"n": 3}
    assert run.state_history[-1].state == states(run)["repeat"] == "SUCCEEDED"
    assert run.created_at <= run.finished_at
    assert "1e3 3" in server.logs(own_run(server, run).name)
    experiment = client.get_experiment(run.experiment_id)
    assert experiment.display_name == "Default" and experiment.last_run_created_at
    assert run.run_id in [each.run_id for each in client.list_runs(page_size=200).runs]
    assert api("GET", f"v1beta1/runs/{run.run_id}")["run"]["status"] == "Succeeded"
    for verb in (client.terminate_run, client.runs.run_service_retry_run):
        assert refusal(verb, run.run_id)[0] == 400

    client.archive_run(run.run_id)
    archived = client.list_runs(filter=where("storage_state", 1, stringValue="ARCHIVED"))
    assert run.run_id in [each.run_id for each in archived.runs]
    client.unarchive_run(run.run_id)
    assert client.get_run(run.run_id).storage_state == "AVAILABLE"
    client.delete_run(run.run_id)
    assert refusal(client.get_run, run.run_id)[0] == 404

    spared = api("DELETE", f"v2beta1/pipelines/{pipeline.pipeline_id}?cascade=False", 400)
    assert "has versions" in spared["message"]
    client.delete_pipeline(pipeline.pipeline_id)
    api("GET", f"v1beta1/pipeline_versions/{newest.pipeline_version_id}", 404)


def test_a_retry_repeats_only_the_failed_step(client, tmp_path):
    """pipelines#11248"""
    scripts = {"first": f"echo ran >> {tmp_path}/count", "second": f"test -e {tmp_path}/flag"}
    started = client.create_run_from_pipeline_func(two_steps, scripts, experiment_name="Retries")
    failed = finish(client, started)
    assert (failed.state, states(failed)["second"]) == ("FAILED", "FAILED")
    assert failed.error.message and failed.state_history[-1].error == failed.error
    assert failed.pipeline_spec["pipelineInfo"]["name"] == "two-steps"
    (tmp_path / "flag").touch()
    client.runs.run_service_retry_run(started.run_id)
    assert finish(client, started).state == "SUCCEEDED"
    assert (tmp_path / "count").read_text() == "ran\n"


def test_terminate_stops_retries_runs_the_exit_handler_and_keeps_the_log(server, client, tmp_path):
    """pipelines#4692, pipelines#6101 and pipelines#11761"""
    scripts = {
        "script": f"echo last words; echo began >> {tmp_path}/attempts; exec sleep 600",
        "farewell": f"touch {tmp_path}/farewell",
    }
    started = client.create_run_from_pipeline_func(guarded, scripts)
    until(lambda: (tmp_path / "attempts").exists() and (tmp_path / "attempts").read_text())
    client.terminate_run(started.run_id)
    assert finish(client, started).state == "FAILED"
    run = own_run(server, started).finish()
    assert (tmp_path / "farewell").exists()
    assert (tmp_path / "attempts").read_text() == "began\n"
    assert not server.processes(run.name)
    server("stop")
    assert "last words" in server.logs(run.name)
    assert kfp_client(server).get_run(started.run_id).state == "FAILED"


def test_recurring_runs(client, api, file, namespace):
    experiment = client.create_experiment("Often", namespace=namespace).experiment_id
    create = client.create_recurring_run
    options = {"pipeline_package_path": str(file), "params": {"n": 1}}
    status, body = refusal(create, experiment, "five", cron_expression="* * * * *", **options)
    assert status == 400 and "cron" in body
    start = "2200-01-01T01:00:00+01:00"
    late = create(experiment, "late", cron_expression="0 0 3 * * ?", start_time=start, **options)
    assert late.trigger.cron_schedule.start_time.isoformat() == "2200-01-01T00:00:00+00:00"
    often = create(experiment, "often", interval_second=1, enabled=False, **options)
    assert (often.status, often.trigger.periodic_schedule.interval_second) == ("DISABLED", "1")

    client.enable_recurring_run(often.recurring_run_id)
    runs = until(lambda: client.list_runs(experiment_id=experiment).runs)
    client.disable_recurring_run(often.recurring_run_id)
    assert (runs[0].recurring_run_id, runs[0].namespace) == (often.recurring_run_id, namespace)
    assert api("GET", f"v1beta1/jobs/{often.recurring_run_id}")["enabled"] is False
    client.delete_recurring_run(often.recurring_run_id)

    client.archive_experiment(experiment)
    (left,) = client.list_recurring_runs(namespace=namespace).recurring_runs
    assert (left.display_name, left.status) == ("late", "DISABLED")
    assert client.get_run(runs[0].run_id).storage_state == "ARCHIVED"


def test_paging_sorting_and_filters(client, api, namespace):
    names = [f"trial {number:02}" for number in (3, 9, 1, 7, 5, 2, 8)]
    ids = [client.create_experiment(name, namespace=namespace).experiment_id for name in names]

    def listed(**options):
        found = client.list_experiments(namespace=namespace, **options)
        return [each.display_name for each in found.experiments or []]

    assert listed() == names
    assert listed(sort_by="created_at desc") == names[::-1]
    assert listed(sort_by="name") == sorted(names)
    for condition, expected in [
        (where("display_name", "NOT_EQUALS", string_value="trial 03"), names[1:]),
        (where("display_name", 5, stringValue="trial 08"), ["trial 09", "trial 08"]),
        (where("display_name", "LESS_THAN", stringValue="trial 02"), ["trial 01"]),
        (where("display_name", 9, stringValue="al 05"), ["trial 05"]),
        (where("experiment_id", "IN", string_values={"values": ids[:2]}), names[:2]),
        (where("created_at", "GREATER_THAN", timestamp_value="2020-01-01T00:00:00Z"), names),
        (where("created_at", "LESS_THAN_EQUALS", long_value="1600000000"), []),
    ]:
        assert listed(filter=condition) == expected, condition

    first = client.list_experiments(namespace=namespace, page_size=4, sort_by="display_name desc")
    assert first.total_size == 7
    client.delete_experiment(first.experiments[0].experiment_id)
    client.delete_experiment(first.experiments[-1].experiment_id)
    rest = client.list_experiments(first.next_page_token, namespace=namespace)
    assert [each.display_name for each in rest.experiments] == sorted(names)[2::-1]
    assert not rest.next_page_token
    assert refusal(listed, page_token=first.next_page_token, sort_by="created_at")[0] == 400

    in_namespace = {
        "resource_reference_key.type": "NAMESPACE",
        "resource_reference_key.id": namespace,
    }
    old = api("GET", "v1beta1/experiments", root="/pipeline/apis/", params=in_namespace)
    assert {each["storage_state"] for each in old["experiments"]} == {"STORAGESTATE_AVAILABLE"}


def test_a_name_is_given_once_when_uploads_race(api, file, namespace):
    with ThreadPoolExecutor(6) as pool:
        query = {"name": "The same", "namespace": namespace, "tags": '{"team": "a", "old": "b"}'}
        replies = list(pool.map(lambda _: api.upload(file.read_bytes(), None, **query), range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    (pipeline,) = api("GET", f"v2beta1/pipelines?namespace={namespace}")["pipelines"]
    path = f"v2beta1/pipelines/{pipeline['pipeline_id']}"
    version = {"name": "The same", "pipeline_spec": yaml.safe_load(file.read_text())}
    api("POST", f"{path}/versions", 409, json=version)

    edited = api("PATCH", path, json={"displayName": "Other", "tags": {"team": "c"}})
    assert edited == {**pipeline, "display_name": "Other", "tags": {"team": "c"}}
    tagged = {"namespace": namespace, "filter": where("tags.team", "EQUALS", stringValue="c")}
    assert api("GET", "v2beta1/pipelines", params=tagged)["pipelines"] == [edited]


def test_archives(server, api, file):
    text = file.read_bytes()
    platform = {"platforms": {"kubernetes": {"deploymentSpec": {"executors": {}}}}}
    both = text + b"---\n" + yaml.safe_dump(platform).encode()
    for content in [
        zip_of(("notes.yaml", b"a: b"), ("pipeline.yaml", both)),
        tar_of(("README", b"x"), ("link.yaml", "README"), ("folder/any.yaml", both)),
    ]:
        template = api("GET", f"v1beta1/pipelines/{api.upload(content)['pipeline_id']}/templates")
        expected = {"pipeline_spec": yaml.safe_load(text), "platform_spec": platform}
        assert json.loads(template["template"]) == expected

    vast = bytes(33 << 20)
    for content, status, complaint in [
        (zip_of(("../../escaped.yaml", text)), 400, "outside its folder"),
        (
            tar_of(("pipeline.yaml", text), (f"{server.root}/escaped", b"")),
            400,
            "outside its folder",
        ),
        (tar_of(("pipeline.yaml", str(file))), 400, "links are not followed"),
        (zip_of(("pipeline.yaml", vast)), 413, "limits.manifestBytes"),
        (tar_of(("padding", vast), ("pipeline.yaml", text)), 413, "limits.manifestBytes"),
        (tar_of(("pipeline.yaml", text))[:-40], 400, "not a whole"),
        (zip_of(("pipeline.yaml", text))[:-40], 400, "not a whole"),
        (zip_of(("pipeline.yaml", b"a: b\nc: [\n")), 400, "sent/pipeline.yaml:"),
        (b"a: b\n\tc: d\n", 400, "sent:2:"),
        (b"a: b\n", 400, "kfp"),
        (b"- a\n", 400, "kfp's compiler"),
        (vast, 413, "limits.manifestBytes"),
    ]:
        assert complaint in api.upload(content, status)["error_message"]
    assert not [*server.root.glob("escaped*"), *server.root.parent.glob("escaped*")]


def test_a_pipeline_may_be_larger_than_an_object(tmp_path, file):
    wherry = Wherry(tmp_path, {"limits": {"objectBytes": "20Ki"}})
    try:
        spec = yaml.safe_load(file.read_text())
        spec["pipelineInfo"]["description"] = "x" * 100_000
        api = Api(wherry)
        api.upload(yaml.safe_dump(spec))
        assert api("POST", "v2beta1/runs", json={"pipeline_spec": spec})["pipeline_spec"] == spec
    finally:
        assert not wherry.close()


def test_bad_requests_make_nothing(api, file, namespace):
    run = {"namespace": namespace, "pipeline_spec": yaml.safe_load(file.read_text())}
    hourly = {**run, "mode": "ENABLE", "trigger": {"periodic_schedule": {"interval_second": 3600}}}
    nobody = str(uuid.uuid4())
    for path, body, status, complaint in [
        ("runs", {**run, "runtime_config": {"parameters": {"nn": 1}}}, 400, "no parameter nn"),
        ("runs", {**run, "runtime_config": {"parameters": {"n": "two"}}}, 400, "two"),
        ("runs", {**run, "runtime_config": {"parameters": [1]}}, 400, "send an object"),
        ("runs", {**run, "runtime_config": 5}, 400, "runtime_config is 5"),
        ("runs", {**run, "display_name": 5}, 400, "send a string"),
        ("runs", {**run, "pipeline_spec": None}, 400, "has no pipeline"),
        ("runs", {**run, "experiment_id": nobody}, 404, "no Experiment"),
        ("runs", {**run, "pipeline_version_reference": {"pipeline_id": "x"}}, 404, "no Pipeline"),
        ("runs", {**run, "namespace": "../up"}, 400, "namespace's name"),
        ("runs", {**run, "namespace": "absent"}, 404, "create namespace"),
        ("runs", [], 400, "no object"),
        (f"runs/{nobody}:terminate", {}, 404, "no Run"),
        (f"runs/{nobody}", {}, 405, "POST"),
        (f"runs/{nobody}:explode", {}, 404, "not served"),
        ("recurringruns", {**hourly, "max_concurrency": "11"}, 400, "maxConcurrency"),
        ("recurringruns", {**hourly, "mode": None}, 400, "ENABLE or DISABLE"),
        ("recurringruns", {**hourly, "trigger": {"cron_schedule": {"end_time": "x"}}}, 400, "zone"),
        ("experiments", {"namespace": namespace}, 400, "no name"),
        ("pipelines/create", {"pipeline_version": {"package_url": {}}}, 400, "from a URL"),
    ]:
        reply = api("POST", f"v2beta1/{path}", status, json=body)
        assert complaint in reply["message"] and reply["code"] < 17, reply
    for kind in ("runs", "recurringruns"):
        assert api("GET", f"v2beta1/{kind}?namespace={namespace}") == {"total_size": 0}

    for query, complaint in [
        ({"page_size": "-1"}, "whole number"),
        ({"page_token": "x"}, "list again"),
        ({"sort_by": "colour"}, "created_at"),
        ({"sort_by": "name sideways"}, "asc or desc"),
        ({"filter": "{"}, "cannot be read"),
        ({"filter": where("name", 4, stringValue="a")}, "no known operation"),
        ({"filter": where("created_at", 1, stringValue="a")}, "timestamp_value"),
        ({"resource_reference_key.id": "a"}, "EXPERIMENT"),
    ]:
        assert complaint in api("GET", "v1beta1/runs", 400, params=query)["error"]
    assert "not valid JSON" in api("POST", "v2beta1/runs", 400, data=b"{")["message"]
    for form in ({"json": {}}, {"files": {"other": b"x"}}, {"files": [("uploadfile", b"x")] * 2}):
        assert "uploadfile" in api("POST", "v2beta1/pipelines/upload", 400, **form)["error_message"]


def test_every_route_needs_the_token(api):
    for token in ("", "wrong"):
        for path in ("v2beta1/healthz", "v1beta1/runs", "v2beta1/unknown"):
            assert api("GET", path, 401, token)["code"] == 16
        upload = api("POST", "v1beta1/pipelines/upload", 401, token, files={"uploadfile": b"x"})
        assert "token" in upload["error_message"]


def test_a_package_is_kept_while_something_names_it(server, api, file, namespace):
    def spec(word):
        read = yaml.safe_load(file.read_text())
        return {**read, "pipelineInfo": {"name": word}}

    kept, dropped = (api.upload(json.dumps(spec(word)), namespace=namespace) for word in "ab")
    api("POST", "v2beta1/runs", json={"namespace": namespace, "pipeline_spec": spec("c")})
    schedule = {"mode": "DISABLE", "trigger": {"periodic_schedule": {"interval_second": 60}}}
    schedule.update(namespace=namespace, pipeline_spec=spec("d"))
    api("POST", "v2beta1/recurringruns", json=schedule)
    folder = server.home / "blobs/1" / namespace
    for blob in folder.iterdir():
        os.utime(blob, (0, 0))
    api("DELETE", f"v1beta1/pipelines/{dropped['pipeline_id']}")
    until(lambda: len(os.listdir(folder)) < 4)
    assert api("GET", f"v1beta1/pipelines/{kept['pipeline_id']}/templates")["template"]
    packages = [json.loads(blob.read_text())["package"] for blob in folder.iterdir()]
    assert {each["pipeline_spec"]["pipelineInfo"]["name"] for each in packages} == set("acd")


def test_only_what_is_in_a_steps_folder_is_read_as_an_artifact(server, api, tmp_path):
    (tmp_path / "other").write_text("not the run's")
    output = dsl.Output[dsl.Dataset]
    script = f'echo kept > "$plain"; ln -s {tmp_path}/other "$link"'
    make = shell("make", script, plain=output, link=output)

    @dsl.pipeline
    def mixed():
        make()
        dsl.importer(str(tmp_path / "other"), dsl.Dataset)

    run = finish_run(server, mixed)
    for task, name, status in [
        ("make", "plain", 200),
        ("make", "link", 400),
        ("importer", "artifact", 400),
        ("make", "none", 404),
    ]:
        node = f"{run.get()['metadata']['uid']}/nodes/{run.tasks()[task]['id']}"
        api("GET", f"v2beta1/runs/{node}/artifacts/{name}:read", status)
