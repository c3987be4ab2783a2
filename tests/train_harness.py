"""A tiny model zoo and its data, for tests of `wherry train` that train little or nothing."""

import yaml

MODEL = """\
    class Net: ...
    def loss(labels, predictions): ...
    def optimizer(): ...
    def dataset_fn(dataset, mode, metadata): ...
    def eval_metrics_fn(): ...
"""
FLAGS = ("--model_zoo=zoo", "--model_def=nets.small.Net", "--training_data=data")


def write_project(wherry):
    wherry.write("zoo/nets/small.py", MODEL)
    wherry.write("data/rows.csv", "x,y\n1,2\n")
    wherry.write("saved/version-3/manifest.json", "{}")


def planned(wherry, *flags, **options):
    """The job that a dry run prints. Later flags replace those of FLAGS."""
    return yaml.safe_load(wherry("train", *FLAGS, *flags, "--dry-run", **options).stdout)


def refusal(wherry, *flags, status=1, **options):
    return wherry("train", *FLAGS, *flags, status=status, **options).stderr


def pod(job, role):
    return job["spec"]["replicaSpecs"][role]["template"]["spec"]


def container(job, role):
    return pod(job, role)["containers"][0]


def variables(job, role):
    return {each["name"]: each["value"] for each in container(job, role).get("env", [])}


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = {"name": name}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
