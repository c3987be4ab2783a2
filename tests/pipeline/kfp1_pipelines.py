"""The pipelines of test_argo.py. Only kfp 1.8 can run this."""

import json
from typing import NamedTuple

from kfp import components, dsl
from kubernetes import client as k8s


def sh(name, script, *arguments, outputs=(), **options):
    """A step whose outputs are the files /tmp/NAME."""
    files = {output: f"/tmp/{output}" for output in outputs}
    command = ["sh", "-ec", script, name]
    return dsl.ContainerOp(name, "host", command, list(arguments), file_outputs=files, **options)


def echo(name, value):
    return sh(name, r'printf "%s\n" "$1" > /tmp/said', value, outputs=["said"])


def meet(folder, me, count):
    """Shell that waits until `count` steps are at this point."""
    return f'touch {folder}/{me}; until [ "$(ls {folder} | wc -l)" = {count} ]; do sleep .02; done'


JOIN = components.load_component_from_text("""
name: join
inputs: [{name: first}, {name: second}]
outputs: [{name: both}]
implementation:
  container:
    image: host
    command: [sh, -ec, 'cat "$0" "$1" > "$2"',
              {inputPath: first}, {inputPath: second}, {outputPath: both}]
""")

TWIN = components.load_component_from_text(f"""
name: twin
inputs: [{{name: me}}, {{name: folder}}]
outputs: [{{name: out}}]
implementation:
  container:
    image: host
    command:
    - sh
    - -ec
    - echo $0 > $2; echo $0 > /tmp/file; {meet("$1", "$0", 2)}; cat /tmp/file >> $2
    - {{inputValue: me}}
    - {{inputValue: folder}}
    - {{outputPath: out}}
""")


def measure(
    loss: int,
) -> NamedTuple("Outputs", [("half", float), ("mlpipeline_metrics", "Metrics")]):  # noqa: F821
    import json

    return loss / 2, json.dumps({"metrics": [{"name": "loss", "numberValue": loss}]})


def values(text: str, folder: str, count: int = 2, place: str = "at/" + dsl.RUN_ID_PLACEHOLDER):
    said = echo("first", text).output
    price = echo("price", "$").output
    sh("nested", f"echo $(echo '{price}') '${price}(HOME)' > /tmp/said", outputs=["said"])
    sh("variable", 'printf %s "$V" > /tmp/said', outputs=["said"]).container.add_env_variable(
        k8s.V1EnvVar("V", f"<{said}>")
    )
    echo("names", "{{workflow.name}} {{pod.name}} {{plain}} " + str(place)).set_display_name("Hi")
    with dsl.Condition(said == "other"):
        skipped = echo("wrong", "")
    with dsl.Condition(said != 'a "b"'), dsl.Condition(count < 10):
        echo("right", "")
    echo("later", "").after(skipped)
    left, right = TWIN("a", folder), TWIN("b", folder)
    echo("joined", JOIN(JOIN(left.output, right.output).output, "raw {{x}}").output)
    sh("quiet", "true", output_artifact_paths={"mlpipeline-ui-metadata": "/tmp/none.json"})
    components.create_component_from_func(measure, base_image="host")(count)


@dsl.graph_component
def count_down(number):
    less = sh("less", "echo $(($1 - 1)) > /tmp/left", number, outputs=["left"])
    with dsl.Condition(less.output > 0):
        count_down(less.output)


def loops(folder: str, word: str = "w"):
    with dsl.ParallelFor([{"a": 1, "b": word}, {"a": 2, "b": "x"}]) as item:
        echo("pair", f"{item.a}{item.b}")
    with dsl.ParallelFor(echo("list", '["p", 3, {"k": "{{x}}"}]').output) as item:
        echo("each", item)
    with dsl.ParallelFor(echo("none", "[]").output) as item:
        echo("never", item)
    with dsl.SubGraph(parallelism=1), dsl.ParallelFor([1, 2, 3]) as item:
        sh("alone", "mkdir $1/lock; sleep .05; rmdir $1/lock", folder, item)
    count_down(echo("start", 3).output)


def pods(folder: str, memory: str = "64Mi"):
    claim = dsl.VolumeOp(name="claim", resource_name="data", size="1Gi")
    write = sh("write", "echo kept > /data/file", pvolumes={"/data": claim.volume})
    script = f"cat /data/file /data/init > /tmp/said; {meet('$1', 'main', 3)}"
    read = sh("read", script, folder, outputs=["said"], pvolumes={"/data": write.pvolume})
    first = ["sh", "-c", "echo init > /data/init"]
    read.add_init_container(dsl.UserContainer("first", "host", first, mirror_volume_mounts=True))
    read.add_sidecar(dsl.Sidecar("side", "host", ["sh", "-c", f"touch {folder}/side; sleep 999"]))
    read.container.set_memory_request(memory)
    read.add_pod_label("team", "a").add_toleration(k8s.V1Toleration(key="k", operator="Exists"))
    read.add_node_selector_constraint("kubernetes.io/os", "linux")
    claim.delete().after(read)


def faults(folder: str):
    report = sh("report", 'printf "%s\\n%s" "$2" "$3" > $1/report', folder)
    report.arguments += ["{{workflow.status}}", "{{workflow.failures}}"]
    with dsl.ExitHandler(report):
        sh("flaky", "echo >> $1/tries; [ $(wc -l < $1/tries) = 3 ]", folder).set_retry(
            5, backoff_duration="10ms", backoff_factor=2
        )
        sh("forgetful", "true", outputs=["model"])
        sh("slow", "sleep 999").set_timeout(1)
        echo("large", sh("big", "printf %0200000d 0 > /tmp/text", outputs=["text"]).output)
        with dsl.Condition(echo("word", "many").output > 1):
            echo("unreached", "")


def caching():
    echo("reused", "a")
    echo("uncached", "b").set_caching_options(False)
    echo("stale", "c").execution_options.caching_strategy.max_cache_staleness = "P0D"
    echo("fresh", "d").execution_options.caching_strategy.max_cache_staleness = "P1DT2H"


def training(script: str):
    container = {"name": "tensorflow", "image": "host", "command": ["sh", "-c", str(script)]}
    worker = {"replicas": 2, "template": {"spec": {"containers": [container]}}}
    job = dsl.ResourceOp(
        name="train",
        k8s_resource={
            "apiVersion": "kubeflow.org/v1",
            "kind": "TFJob",
            "metadata": {"name": "{{workflow.name}}-job"},
            "spec": {"tfReplicaSpecs": {"Worker": {**worker, "restartPolicy": "Never"}}},
        },
        success_condition='status.conditions.#(type=="Succeeded").status == True',
        set_owner_reference=True,
        attribute_outputs={"state": "{.status.conditions[-1].type}"},
    )
    echo("after", json.dumps([str(job.outputs["name"]), str(job.outputs["state"])]))
