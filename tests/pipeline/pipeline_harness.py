"""Compiles pipelines with the real SDKs, runs them with the real program, and reads the results."""

import inspect
import json
import os
import subprocess
import textwrap
import uuid
from functools import cached_property
from pathlib import Path

import kfp
import requests
import yaml
from kfp import dsl

from harness import PROGRAM, ROOT, until

KFP1_PYTHON = ROOT / ".venv" / "kfp1" / "bin" / "python"

# Commits of kubeflow/pipelines: the releases 2.17.0 and 1.8.22.
UPSTREAM_V2 = "4a3592cb2dd0a91a4652ab93893ec8beda1f3158"
UPSTREAM_V1 = "f5ba0212fc316aff38d4a3129bc6f2a7b54f97b5"


def shell(name, script, /, **ports):
    """A container component that runs `sh -e`, with each input and output in a variable.

        shell("add", 'echo $((a + b)) > "$sum"', a=int, b=(int, 1), sum=dsl.OutputPath(int))

    A port is a type, or a type and a default. An artifact's variable holds its path.
    """
    names = "".join(f'{port}="${{{i}}}"; ' for i, port in enumerate(ports, 1))
    command = ["sh", "-ec", names + textwrap.dedent(script).replace("$$", "$$$$"), name]

    def component(*values):
        args = [getattr(value, "path", value) for value in values]
        return dsl.ContainerSpec(image="host", command=command, args=args)

    def parameter(port, declared):
        kind, default = declared if isinstance(declared, tuple) else (declared, inspect._empty)
        return inspect.Parameter(
            port, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default
        )

    component.__name__ = name
    component.__signature__ = inspect.Signature([parameter(*port) for port in ports.items()])
    return dsl.container_component(component)


def compile_kfp2(pipeline, path):
    kfp.compiler.Compiler().compile(pipeline, str(path))
    return path


def compile_kfp1(wherry, source, *functions, suffix=".yaml"):
    """Compiles these functions of `source` in one process, and returns {function: its file}."""
    stem = f"kfp1_{uuid.uuid4().hex[:8]}"
    files = {name: wherry.folder / f"{stem}_{name}{suffix}" for name in functions}
    calls = [f"Compiler().compile({name}, {str(path)!r})" for name, path in files.items()]
    text = "\n".join([textwrap.dedent(source), "from kfp.compiler import Compiler", *calls])
    wherry.execute([KFP1_PYTHON, wherry.write(f"{stem}.py", text)])
    return files


def package_of(file):
    """A compiled kfp 2 file, as the server holds it."""
    return dict(
        zip(["pipeline_spec", "platform_spec"], yaml.safe_load_all(file.read_text()), strict=False)
    )


def rehearse(packages):
    """What rehearse.c, which starts no step, makes of each."""
    # Jansson is not instrumented, so its use of a freed value shows only if that is overwritten.
    checks = {"ASAN_OPTIONS": "max_free_fill_size=256", "G_DEBUG": "fatal-criticals"}
    result = subprocess.run(
        [PROGRAM.parent / "tests" / "pipeline" / "rehearse"],
        input="".join(json.dumps(package) + "\n" for package in packages),
        env=os.environ | checks | {"G_SLICE": "always-malloc"},
        capture_output=True,
        text=True,
        check=False,
    )
    answers = [json.loads(line) for line in result.stdout.split("\n")[:-1]]
    assert (result.returncode, result.stderr) == (0, ""), f"after {len(answers)} packages"
    return answers


def kfp_client(wherry):
    status = wherry.status()
    return kfp.Client(host=status["url"], existing_token=status["token"])


class Run:
    """A run that has been submitted. It is read over HTTP, which is cheaper than a command."""

    def __init__(self, wherry, name, namespace="default"):
        self.wherry = wherry
        self.name = name
        self.path = f"namespaces/{namespace}/runs/{name}"

    @cached_property
    def server(self):
        return self.wherry.status()

    def read(self, path):
        with requests.Session() as http:
            http.trust_env = False
            token = {"Authorization": f"Bearer {self.server['token']}"}
            response = http.get(self.server["url"] + path, headers=token, timeout=30)
        assert response.status_code == 200, response.text
        return response.json()

    def reconnect(self):
        """Call after the server was killed or stopped."""
        self.server = self.wherry.status()

    def get(self):
        return self.read(f"/apis/wherry.dev/v1/{self.path}")

    @property
    def progress(self):
        return self.get().get("status", {}).get("progress", {})

    @property
    def state(self):
        return self.progress.get("state")

    @property
    def outputs(self):
        """The pipeline's own output parameters."""
        return self.get()["status"].get("outputs", {}).get("parameters", {})

    def finish(self, state=None, timeout=100):
        """Waits until it has ended and has no step left, and checks its state if one is given."""

        def stopped():
            run = self.get()
            progress = run.get("status", {}).get("progress", {})
            is_latest = progress.get("retries", 0) >= run["spec"].get("retries", 0)
            return is_latest and progress.get("stopped") and "completionTime" in progress

        until(stopped, timeout)
        assert state in (None, self.state), f"{self.progress}\n{self.wherry.logs(self.name)}"
        return self

    def records(self):
        return self.read(f"/wherry/v1/{self.path}/tasks")["items"]

    def tasks(self):
        """{label: record}. Of tasks that share a label, only one is here."""
        return {record["label"]: record for record in self.records()}

    def output(self, label, name="Output"):
        return self.tasks()[label]["outputs"]["parameters"][name]

    def artifact(self, label, name):
        (artifact,) = self.tasks()[label]["outputs"]["artifacts"][name]
        return artifact


def submit(wherry, pipeline, *flags, name=None, parameters=None, status=0):
    """Runs `wherry pipeline run -d` on a file or a kfp 2 pipeline, and returns the result."""
    name = name or f"run-{uuid.uuid4().hex[:8]}"
    if not isinstance(pipeline, (str, Path)):
        pipeline = compile_kfp2(pipeline, wherry.folder / f"{name}.yaml")
    for key, value in (parameters or {}).items():
        flags += ("-p", f"{key}={value if isinstance(value, str) else json.dumps(value)}")
    return wherry("pipeline", "run", pipeline, "--name", name, "-d", *flags, status=status)


def start_run(wherry, pipeline, *flags, name=None, parameters=None):
    name = name or f"run-{uuid.uuid4().hex[:8]}"
    submit(wherry, pipeline, *flags, name=name, parameters=parameters)
    return Run(wherry, name)


def finish_run(wherry, pipeline, *flags, state="Succeeded", **options):
    """Runs it to its end, which must be `state`."""
    return start_run(wherry, pipeline, *flags, **options).finish(state)
