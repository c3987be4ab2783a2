"""Writes Argo workflows whose steps are shell scripts, since those can name any path."""

import json
import textwrap
import uuid

from pipeline_harness import start_run


def step(script, image="host", after=(), takes=None, parameters=None, artifacts=None, **more):
    """`parameters` and `artifacts` are {name: path}. `takes` is {path: "STEP.ARTIFACT"}."""
    inputs = {f"in{i}": pair for i, pair in enumerate((takes or {}).items())}
    sources = {name: source.split(".") for name, (_, source) in inputs.items()}
    command = [*more.pop("prelude", ()), "sh", "-ec", textwrap.dedent(script)]
    template = {
        "container": {"image": image, "command": command, **more},
        "inputs": {"artifacts": [{"name": n, "path": path} for n, (path, _) in inputs.items()]},
        "outputs": {
            "parameters": [
                {"name": n, "valueFrom": {"path": path}} for n, path in (parameters or {}).items()
            ],
            "artifacts": [{"name": n, "path": path} for n, path in (artifacts or {}).items()],
        },
    }
    arguments = [
        {"name": name, "from": f"{{{{tasks.{task}.outputs.artifacts.{artifact}}}}}"}
        for name, (task, artifact) in sources.items()
    ]
    needed = sorted({*after, *(task for task, _ in sources.values())})
    return template, {"dependencies": needed, "arguments": {"artifacts": arguments}}


def start_steps(wherry, *flags, volumes=(), **steps):
    tasks = [{"name": name, "template": name, **task} for name, (_, task) in steps.items()]
    templates = [{"name": name, **template} for name, (template, _) in steps.items()]
    workflow = {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"generateName": "steps-"},
        "spec": {
            "entrypoint": "all",
            "volumes": list(volumes),
            "templates": [{"name": "all", "dag": {"tasks": tasks}}, *templates],
        },
    }
    file = wherry.write(f"{uuid.uuid4().hex}.yaml", json.dumps(workflow))
    return start_run(wherry, file, "--no-cache", *flags)
