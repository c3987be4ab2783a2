"""Upstream's own kfp 2 test pipelines end as they do there. They need $KFP_SOURCE."""

from pathlib import Path

import pytest
from pipeline_harness import finish_run, submit

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

FOLDER = "test_data/sdk_compiled_pipelines"

SUCCEEDING = {
    "essential": """
        pipeline_with_after pipeline_with_condition pipeline_with_nested_conditions_yaml
        pipeline_with_outputs pipeline_with_metrics_outputs pipeline_with_params_containing_format
        pipeline_with_reused_component placeholder_with_if_placeholder_none_input_value""",
    "critical": """
        flip_coin if_else_with_oneof_artifacts collected_parameters parallel_for_after_dependency
        artifact_cache component_with_optional_inputs multiple_parameters_namedtuple
        pythonic_artifacts_test_pipeline pipeline_with_env pipeline_with_placeholders
        pipeline_with_input_status_state producer_consumer_param_pipeline
        two_step_pipeline_containerized""",
    "parallel_and_nested": """
        pipeline_in_pipeline pipeline_with_loops nested_pipeline_opt_inputs_nil_compiled""",
    "": "pipeline_with_nested_loops if_elif_else_with_oneof_parameters",
}


@pytest.fixture
def run(python_server, public_file):
    def run(name, state="Succeeded", **parameters):
        file = public_file(f"{FOLDER}/valid/{name}.yaml")
        return finish_run(python_server, file, state=state, parameters=parameters)

    return run


@pytest.mark.parametrize(
    "name",
    [str(Path(folder, name)) for folder, names in SUCCEEDING.items() for name in names.split()],
)
def test_it_succeeds(run, name):
    run(name)


def test_lightweight_python_functions_pipeline(run):
    run("essential/lightweight_python_functions_pipeline", message="hello")


def test_add_numbers(run):
    assert run("critical/add_numbers", a=2, b=3).outputs == {"Output": 5}


def test_pipeline_with_collected_artifacts(run):
    assert run("local_execution/pipeline_with_collected_artifacts").outputs == {"Output": "0,1,2"}


def test_local_execution_pipeline_with_retry(run, python_server):
    counter = str(python_server.folder / "counter")
    ended = run("local_execution/local_execution_pipeline_with_retry", counter_path=counter)
    assert ended.outputs == {"Output": "attempt=2"}


def test_parameters_complex(run):
    assert run("parameters_complex").outputs == {"Output": 306}


def test_artifacts_complex(run):
    (total,) = run("artifacts_complex").get()["status"]["outputs"]["artifacts"]["sum"]
    assert Path(total["uri"]).read_text() == "42"


@pytest.mark.parametrize(
    ("name", "failed", "handler"),
    [
        ("failing/fail_v2", "fail", None),
        ("failing/pipeline_with_exit_handler", "fail-op", "print-op"),
        ("pipeline_as_exit_task", "fail-op", "print-op"),
    ],
)
def test_it_fails(run, name, failed, handler):
    ended = run(name, state="Failed")
    steps = [task for task in ended.records() if task["kind"] == "step"]
    assert [task["name"] for task in steps if task["state"] != "Succeeded"] == [failed]
    assert not handler or handler in [task["name"] for task in steps]


@pytest.mark.parametrize(
    "name",
    ["empty_file.yaml", "empty_zip.zip", "invalid-zip.zip", "invalid_yaml.yaml", "no_name.yaml"],
)
def test_an_invalid_file_is_refused(python_server, public_file, name):
    result = submit(python_server, public_file(f"{FOLDER}/invalid/{name}"), status=None)
    assert result.returncode != 0
    assert ";" in result.stderr
