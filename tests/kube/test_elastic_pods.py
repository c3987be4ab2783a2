"""What the Kubernetes back end does for an ElasticJob. Shell scripts stand in for the trainer."""

import json

import pytest
from kube_harness import WHERRY_IMAGE

from harness import elastic_job, role, until

pytestmark = pytest.mark.slow

IDLE = "trap 'exit 143' TERM; sleep 9999 & wait"


def test_a_job_from_kubectl_alone_grows_with_its_quota(cluster, wherry, namespace, tmp_path):
    def kubectl(*words, **options):
        return cluster.kubectl(*words, "-n", namespace, **options)

    def refusal(*words, **options):
        with pytest.raises(AssertionError) as refused:
            kubectl(*words, **options)
        return str(refused.value)

    kubectl("create", "quota", "team", "--hard=pods=4")
    until(lambda: cluster.get("quota", "team", "-n", namespace)["status"].get("used"))
    worker = role("python3 -c 'import wherry; print(wherry.__file__)'; " + IDLE, 3)
    service = {"metadata": {"labels": {"team": "a"}}, "spec": {"selector": {"other": "pod"}}}
    roles = {"Master": role(IDLE), "PS": role(IDLE), "Worker": worker}
    manifest = elastic_job("a", "/shared", spec={"service": service}, **roles)
    for key in "Master", "PS":
        del roles[key]["template"]["spec"]["containers"][0]["image"]
    assert "/shared/checkpoints is on no shared volume" in wherry.apply(manifest, status=1).stderr
    kubectl("apply", "-f", "-", stdin=json.dumps(manifest))
    until(lambda: wherry.why("a").get("cause") == "InvalidSpec")

    pod = worker["template"]["spec"]
    pod["volumes"] = [{"name": "shared", "hostPath": {"path": str(tmp_path)}}]
    pod["containers"][0]["volumeMounts"] = [{"name": "shared", "mountPath": "/shared"}]
    kubectl("apply", "-f", "-", stdin=json.dumps(manifest))
    until(lambda: "1 of its 3 workers waits" in str(wherry.why("a")["notes"]))
    until(lambda: "/wherry-python/wherry/__init__.py" in wherry.logs("a"))
    (master,) = wherry.pods("a")["elasticdl-a-master"]["spec"]["containers"]
    variables = {each["name"]: each.get("value") for each in master["env"]}
    assert master["image"] == WHERRY_IMAGE
    assert variables["WHERRY_MASTER"] == f"elasticdl-a-master.{namespace}.svc:50001"
    assert variables["WHERRY_OUTPUT"] == "/shared/checkpoints"
    made = cluster.get("service", "elasticdl-a-master", "-n", namespace)
    assert made["metadata"]["labels"]["team"] == "a"
    assert made["spec"]["selector"]["wherry.dev/pod"] == "elasticdl-a-master"

    kubectl("patch", "quota", "team", "-p", '{"spec": {"hard": {"pods": 9}}}')
    until(lambda: len(wherry.pods("a")) == 5)
    kubectl("scale", "elasticjob", "a", "--replicas=1")
    until(lambda: len(wherry.pods("a")) == 3)
    for change in {"settings": {"epochs": 2}}, {"replicaSpecs": {"PS": {"replicas": 2}}}:
        patch = json.dumps({"spec": change})
        assert "cannot be changed" in refusal("patch", "elasticjob/a", "--type=merge", "-p", patch)
    wherry("delete", "a")
    until(lambda: not cluster.get("secrets", "-n", namespace)["items"])
