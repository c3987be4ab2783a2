"""Resources, and the settings of kfp-kubernetes."""

import json
import subprocess

import pytest
from kfp import dsl, kubernetes
from kfp.dsl import OutputPath
from pipeline_harness import compile_kfp2, finish_run, package_of, rehearse, shell

from harness import until

needs_mounts = pytest.mark.skipif(
    subprocess.run(["bwrap", "--dev-bind", "/", "/", "true"], check=False).returncode != 0,
    reason="bubblewrap may not make a mount namespace here",
)

idle = shell("idle", "true")


def script(name, text):
    return shell(name, f'({text}) > "$out"', out=OutputPath(str))()


@needs_mounts
def test_secrets_config_maps_and_claims_reach_a_step(server):
    server.apply(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
        | {"stringData": {"key": "secret"}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
        | {"data": {"key": "setting"}},
    )
    name = shell("name", 'printf settings > "$out"', out=OutputPath(str))

    @dsl.pipeline
    def mounts(secret: str = "keys", unset: str = None):  # noqa: RUF013
        task = script("look", "echo $A $B $TEAM $(cat /mnt/a/key) $(cat /mnt/b/key); >/mnt/c/x")
        kubernetes.use_secret_as_env(task, secret, {"key": "A"})
        kubernetes.use_config_map_as_env(task, name().output, {"key": "B"})
        kubernetes.use_secret_as_volume(task, "keys", "/mnt/a")
        kubernetes.use_config_map_as_volume(task, "settings", "/mnt/b")
        kubernetes.use_secret_as_env(task, unset, {"key": "C"})
        kubernetes.empty_dir_mount(task, "scratch", "/mnt/c")
        kubernetes.add_pod_label(task, "team", "vision")
        kubernetes.use_field_path_as_env(task, "TEAM", "metadata.labels['team']")

        claim = kubernetes.CreatePVC(
            pvc_name_suffix="-data", access_modes=["ReadWriteOnce"], size="1Gi"
        ).outputs["name"]
        with dsl.ParallelFor([1]):
            put = kubernetes.mount_pvc(script("put", "echo kept > /mnt/x"), claim, "/mnt", "part")
        get = kubernetes.mount_pvc(script("get", "cat /mnt/part/x"), claim, "/mnt").after(put)
        kubernetes.DeletePVC(pvc_name=claim).after(get)

    run = finish_run(server, mounts)
    assert run.output("look", "out") == "secret setting vision secret setting\n"
    assert run.output("get", "out") == "kept\n"
    assert run.output("createpvc", "name").endswith("-data")
    until(lambda: not server.get("pvc")["items"])


@needs_mounts
def test_a_workspace_is_shared_by_steps_and_goes_with_its_run(server):
    put = shell("put", 'echo kept > "$folder/x"', folder=str)
    get = shell("get", 'cat "$file" > "$out"', file=str, out=OutputPath(str))

    @dsl.pipeline(pipeline_config=dsl.PipelineConfig(workspace=dsl.WorkspaceConfig(size="1Gi")))
    def shared() -> str:
        first = put(folder=dsl.WORKSPACE_PATH_PLACEHOLDER)
        return get(file=f"{dsl.WORKSPACE_PATH_PLACEHOLDER}/x").after(first).output

    run = finish_run(server, shared)
    assert run.outputs == {"Output": "kept\n"}
    (claim,) = server.get("pvc")["items"]
    assert claim["spec"]["resources"]["requests"] == {"storage": "1Gi"}
    server("delete", "runs", run.name)
    until(lambda: not server.get("pvc")["items"])


def test_a_step_past_its_timeout_fails(server):
    @dsl.pipeline
    def slow():
        kubernetes.set_timeout(shell("sleeper", "exec sleep 600")(), 1)

    run = finish_run(server, slow, state="Failed")
    assert run.tasks()["sleeper"]["reason"] == "DeadlineExceeded"


def pod_of(pipeline, folder, label="idle"):
    (answer,) = rehearse([package_of(compile_kfp2(pipeline, folder / "pipeline.yaml"))])
    assert answer.get("state") == "Succeeded", answer
    return answer["pods"][label]


def test_what_only_a_cluster_heeds_is_in_the_pod(tmp_path):
    zone = {"key": "zone", "operator": "In", "values": ["a"]}

    @dsl.pipeline
    def placed(memory: str = "2Gi", gpus: int = 2, spot: dict = {"key": "spot"}):  # noqa: B006
        task = idle().set_cpu_request("500m").set_memory_limit(memory)
        task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(gpus)
        kubernetes.add_node_selector(task, "disk", "ssd")
        kubernetes.add_toleration(task, "gpu", "Exists", effect="NoExecute", toleration_seconds=9)
        kubernetes.add_toleration_json(task, spot)
        kubernetes.add_node_affinity(task, match_expressions=[zone])
        kubernetes.add_node_affinity(task, match_expressions=[zone], weight=5)
        kubernetes.set_image_pull_secrets(task, ["registry"])
        kubernetes.set_image_pull_policy(task, "Always")
        kubernetes.set_security_context(task, run_as_user=1000)
        kubernetes.add_ephemeral_volume(task, "fast", "/fast", ["ReadWriteOnce"], "5Gi")
        kubernetes.add_init_container(task, "warm", "host", ["true"], volume_mounts={"fast": "/f"})
        kubernetes.add_resource_claim(task, "accelerators")
        kubernetes.add_pod_annotation(task, "note", "text")
        task.platform_config["kubernetes"] |= {
            "enabledSharedMemory": {"size": "1Gi"},
            "podAffinity": [{"matchPodLabels": {"a": "b"}, "topologyKey": "zone", "anti": True}],
        }

    pod = pod_of(placed, tmp_path)
    spec, (container,) = pod["spec"], pod["spec"]["containers"]
    assert pod["metadata"] == {"annotations": {"note": "text"}}
    assert container["resources"] == {
        "requests": {"cpu": "500m"},
        "limits": {"memory": "2Gi", "nvidia.com/gpu": "2"},
        "claims": [{"name": "claim-0"}],
    }
    assert container["imagePullPolicy"] == "Always"
    assert container["securityContext"] == {"runAsUser": 1000}
    assert spec["nodeSelector"] == {"disk": "ssd"}
    assert spec["imagePullSecrets"] == [{"name": "registry"}]
    assert spec["tolerations"] == [
        {"key": "gpu", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9},
        {"key": "spot"},
    ]
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    term = {"matchExpressions": [zone]}
    assert spec["affinity"] == {
        "nodeAffinity": {
            required: {"nodeSelectorTerms": [term]},
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 5, "preference": term}],
        },
        "podAntiAffinity": {
            required: [{"labelSelector": {"matchLabels": {"a": "b"}}, "topologyKey": "zone"}]
        },
    }
    fast, memory = spec["volumes"]
    assert fast["ephemeral"]["volumeClaimTemplate"]["spec"] == {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "5Gi"}},
    }
    assert memory["emptyDir"] == {"medium": "Memory", "sizeLimit": "1Gi"}
    assert spec["initContainers"][0]["volumeMounts"] == [{"name": "fast", "mountPath": "/f"}]


def test_a_component_may_take_its_settings_for_a_job_of_its_own(tmp_path):
    @dsl.component(
        base_image="python:3.11",
        task_config_passthroughs=[
            dsl.TaskConfigField.RESOURCES,
            dsl.TaskConfigPassthrough(dsl.TaskConfigField.ENV, apply_to_task=True),
        ],
    )
    def launch(config: dsl.TaskConfig):
        pass

    @dsl.pipeline
    def launcher():
        launch().set_cpu_limit("8").set_env_variable("A", "b")

    (container,) = pod_of(launcher, tmp_path, "launch")["spec"]["containers"]
    assert json.loads(container["args"][1])["inputs"]["parameterValues"]["config"] == {
        "resources": {"limits": {"cpu": "8"}},
        "env": [{"name": "A", "value": "b"}],
    }
    assert "resources" not in container
    assert {"name": "A", "value": "b"} in container["env"]


def test_the_fields_of_earlier_compilers_are_read(tmp_path):
    @dsl.pipeline
    def older(claim: str = "data"):
        idle().platform_config["kubernetes"] = {
            "pvcMount": [{"componentInputParameter": "claim", "mountPath": "/data"}],
            "secretAsVolume": [{"secretName": "keys", "mountPath": "/keys"}],
        }

    package = package_of(compile_kfp2(older, tmp_path / "older.yaml"))
    package["pipeline_spec"]["deploymentSpec"]["executors"]["exec-idle"]["container"] |= {
        "resources": {
            "cpuLimit": 0.5,
            "memoryLimit": 2.0,
            "accelerator": {"type": "NVIDIA_TESLA_T4", "count": "1"},
        }
    }
    spec = rehearse([package])[0]["pods"]["idle"]["spec"]
    limits = spec["containers"][0]["resources"]["limits"]
    assert limits == {"cpu": "0.5", "memory": "2G", "nvidia.com/gpu": "1"}
    assert spec["volumes"] == [
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "keys", "secret": {"secretName": "keys"}},
    ]
