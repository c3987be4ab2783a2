"""What a user reads about a step: its own output, its own traceback, and a fix that suits it."""

import http.server
import json
import socketserver
import threading

import pytest
from kfp import dsl
from pipeline_harness import compile_kfp2, finish_run, shell


@dsl.component(base_image="host", install_kfp_package=False, artifact_previews=False)
def evaluate(code: str, model: dsl.Output[dsl.Model]):
    import logging
    import os  # noqa: F401 (for the code)

    logging.info("mine")
    print("{")
    exec(code)


@dsl.container_component
def forget(size: dsl.OutputPath(int), data: dsl.Output[dsl.Dataset]):
    return dsl.ContainerSpec("alpine", ["sh", "-c", 'echo 7 > "$0"', size])


@dsl.pipeline
def pythonic(code: str):
    evaluate(code=code)


@dsl.pipeline
def forgetful():
    shell("read", 'cat "$data"', data=dsl.Input[dsl.Dataset])(data=forget().outputs["data"])


@pytest.fixture(scope="module")
def file(server):
    return compile_kfp2(pythonic, server.folder / "pythonic.yaml")


def test_an_attached_run_leaves_the_executors_words_to_the_log(server, file):
    long = "os._exit(3) # " + "x" * 100_000
    failed = server("pipeline", "run", file, "--name=quiet", f"-pcode={long}", status=1)
    assert failed.stdout.splitlines()[0].endswith("INFO]: mine")
    assert "executor_input" not in failed.stdout + failed.stderr
    assert "xxx" not in failed.stdout
    assert "Got executor_input" in server.logs("quiet")


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ("1 / 0", "then compile and run it again"),
        ("pandas", "only what is inside its function"),
        ("os.environ['ABSENT']", "set_env_variable"),
        ("open('absent.csv')", "starts in an empty folder"),
        ("open('file:///data.csv')", "Nothing fetches that URI"),
        ("open(model.path + '/weights', 'w')", "os.makedirs(model.path)"),
    ],
)
def test_why_shows_the_components_own_frames_and_fix(server, file, code, fix):
    why = server.why(finish_run(server, file, parameters={"code": code}, state="Failed").name)
    assert why["evidence"][0].endswith("in evaluate")
    assert fix in why["fix"]


def test_an_artifact_that_was_never_written_is_named(server):
    file = compile_kfp2(forgetful, server.folder / "forgetful.yaml")
    told = server("pipeline", "run", file, "--name=forgetful", status=1).stderr
    assert told.count("warning: the image alpine is not used") == 1
    assert told.count("warning: forget wrote no file for its output data") == 1
    assert "Fix: forget wrote no file for its output data" in told
    assert "Steps' outputs:\n  forget/size: 7\n" in server("describe", "forgetful").stdout


class OlderServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        is_status = self.path == "/wherry/v1/status"
        missing = {"kind": "Status", "reason": "NotFound", "code": 404, "message": "not found"}
        body = json.dumps(
            {"version": "0.2.0", "backEnd": "local"} if is_status else missing
        ).encode()
        self.send_response(200 if is_status else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_server_without_pipelines_is_said_to_be_older(wherry, file, monkeypatch):
    monkeypatch.chdir(wherry.home)  # a socket's path must be short
    with socketserver.ThreadingUnixStreamServer("wherry.sock", OlderServer) as older:
        threading.Thread(target=older.serve_forever, args=[0.01]).start()
        try:
            for words in (
                ["pipeline", "run", file, "-pcode=1"],
                ["pipeline", "upload", file],
                ["pipeline", "retry", "a"],
                ["get", "runs"],
            ):
                assert "has no pipelines; run `wherry stop`" in wherry(*words, status=1).stderr
        finally:
            older.shutdown()
            (wherry.home / "wherry.sock").unlink()
