"""What a user of kfp 1.8 does with its client. test_kfp1_client.py runs it with that SDK."""

import base64
import io
import json
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import kfp
from kfp_server_api import ApiException

URL, TOKEN, OTHER_RUN = sys.argv[1:]
HERE = Path.cwd()
METRICS = json.dumps({"metrics": [{"name": "accuracy", "numberValue": 0.5, "format": "RAW"}]})

# The client sleeps for five seconds after each poll, even the last.
real_sleep = time.sleep
time.sleep = lambda seconds: real_sleep(0.05)


def step(name, script, **options):
    task = kfp.dsl.ContainerOp(name, "host", ["sh", "-ec", script], **options)
    task.execution_options.caching_strategy.max_cache_staleness = "P0D"
    return task


def train(word="none", flag="/"):
    first = step(
        "first",
        f"echo ran >> {HERE}/count; echo {word} > /tmp/word; echo '{METRICS}' > /tmp/metrics",
        file_outputs={"word": "/tmp/word", "mlpipeline-metrics": "/tmp/metrics"},
    )
    step("second", f"test -e {flag}; echo {first.outputs['word']}")


def guarded():
    with kfp.dsl.ExitHandler(step("farewell", f"touch {HERE}/farewell")):
        step("long", f"echo last words; echo began >> {HERE}/attempts; exec sleep 600").set_retry(
            10
        )


def package(pipeline, name):
    kfp.compiler.Compiler().compile(pipeline, name)
    return name


def refusal(call, *args, **options):
    try:
        call(*args, **options)
    except ApiException as error:
        return error.status, error.body
    raise AssertionError("it was not refused")


def upload():
    pipeline = client.upload_pipeline(package(train, "train.zip"))
    assert pipeline.name == pipeline.default_version.name == "train.zip"
    assert {each.name: each.value for each in pipeline.parameters} == {"word": "none", "flag": "/"}
    assert refusal(client.upload_pipeline, "train.zip")[0] == 409
    packed = package(train, "train.tar.gz")
    version = client.upload_pipeline_version(packed, "second", pipeline_name="train.zip")
    assert client.get_pipeline(pipeline.id).default_version.id == version.id
    assert client.list_pipeline_versions(pipeline.id).total_size == 2
    assert json.loads(client.pipelines.get_template(pipeline.id).template)["kind"] == "Workflow"
    return pipeline.id, version.id


def fail_and_retry(version):
    status, body = refusal(client.run_pipeline, experiment, "x", None, {"wrd": 1}, None, version)
    assert status == 400 and "word" in body, body
    given = {"word": 7, "flag": HERE / "flag"}
    run = client.run_pipeline(experiment, "twice", version_id=version, params=given)
    failed = client.wait_for_run_completion(run.id, 100).run
    assert failed.status == "Failed" and failed.error
    (HERE / "flag").touch()
    client.runs.retry_run(run.id)
    ended = client.wait_for_run_completion(run.id, 100)
    assert (ended.run.id, ended.run.status) == (run.id, "Succeeded")
    assert (HERE / "count").read_text() == "ran\n"
    return ended


def read_results(ended):
    status = json.loads(ended.pipeline_runtime.workflow_manifest)["status"]
    (first,) = (node for node in status["nodes"].values() if node["displayName"] == "first")
    assert status["phase"] == first["phase"] == "Succeeded"
    assert {"name": "first-word", "value": "7"} in first["outputs"]["parameters"]
    (metric,) = ended.run.metrics
    assert (metric.name, metric.number_value, metric.node_id) == ("accuracy", 0.5, first["id"])
    data = client.runs.read_artifact(ended.run.id, first["id"], "first-word").data
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(data))) as archive:
        assert archive.extractfile("data").read() == b"7\n"


def terminate():
    run = client.create_run_from_pipeline_func(guarded, {}, "stopped", "Old")
    subprocess.run(
        ["sh", "-c", "until [ -s attempts ]; do sleep 0.02; done"], check=True, timeout=60
    )
    client.runs.terminate_run(run.run_id)
    assert run.wait_for_run_completion(100).run.status == "Failed"


def schedule(pipeline):
    job = client.create_recurring_run(
        experiment, "yearly", interval_second=365 * 86400, pipeline_id=pipeline
    )
    assert job.enabled
    client.disable_job(job.id)
    assert [each.enabled for each in client.list_recurring_runs(experiment_id=experiment).jobs] == [
        False
    ]
    client.delete_job(job.id)
    assert refusal(client.get_recurring_run, job.id)[0] == 404


client = kfp.Client(host=URL, existing_token=TOKEN)
experiment = client.create_experiment("Old").id
pipeline_id, version_id = upload()
read_results(fail_and_retry(version_id))
terminate()
listed = client.list_runs(experiment_id=experiment, sort_by="name").runs
assert [(run.name, run.status) for run in listed] == [("stopped", "Failed"), ("twice", "Succeeded")]
assert OTHER_RUN in [run.id for run in client.list_runs().runs]
schedule(pipeline_id)
client.delete_pipeline(pipeline_id)
assert client.list_pipelines().pipelines is None
