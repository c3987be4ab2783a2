"""Prepares a text, trains on it with two workers, evaluates, and publishes a good enough model.

Run this file to compile it. The model is that of ../shakespeare.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from kfp import compiler, dsl, kubernetes

TRAINER = Path(__file__).resolve().parent.parent / "shakespeare"
WORK = "/mnt/shared"  # where the steps and the workers see the claim that they share


def prepare(
    source: str, work: str, code: dsl.EmbeddedInput[dsl.Dataset], text: dsl.Output[dsl.Dataset]
) -> None:
    """Leaves the text and the trainer's code where the workers will find them."""
    import re
    import shutil
    import urllib.request
    from pathlib import Path
    from pydoc_data.topics import topics

    if not source:
        raw = "\n".join(topics[name] for name in sorted(topics))
    elif "://" in source:
        raw = urllib.request.urlopen(source, timeout=60).read().decode("utf-8-sig")
    else:
        raw = Path(source).read_text("utf-8-sig")
    clean = re.sub(r"[ \t]+", " ", raw)
    Path(text.path).write_text(clean, "utf-8")
    text.metadata["characters"] = len(clean)
    shutil.copyfile(text.path, Path(work, "text.txt"))
    for file in Path(code.path).glob("*.py"):
        shutil.copyfile(file, Path(work, file.name))


def training_job(image: str, claim: str, steps: int) -> str:
    container = {
        "name": "tensorflow",
        "image": image,
        "workingDir": WORK,
        "command": ["env", f"WHERRY_OUTPUT={WORK}", "python", "train.py"],
        "args": ["--text=text.txt", f"--steps={steps}"],
        "volumeMounts": [{"name": "work", "mountPath": WORK}],
    }
    volume = {"name": "work", "persistentVolumeClaim": {"claimName": f"{claim}"}}
    template = {"spec": {"containers": [container], "volumes": [volume]}}
    workers = {"replicas": 2, "restartPolicy": "Never", "template": template}
    return json.dumps(
        {
            "apiVersion": "kubeflow.org/v1",
            "kind": "TFJob",
            "metadata": {"generateName": "text-model-"},
            # Finished pods would keep the claim from being deleted.
            "spec": {"tfReplicaSpecs": {"Worker": workers}, "runPolicy": {"cleanPodPolicy": "All"}},
        }
    )


def evaluate(work: str, model: dsl.Output[dsl.Model]) -> float:
    """Returns the loss on the held-out tenth of the text."""
    import shutil
    import sys
    from pathlib import Path

    sys.path.insert(0, work)
    from checkpoint import Checkpoint
    from corpus import Corpus, read_text
    from trainers import join_cluster

    corpus = Corpus(read_text(f"{work}/text.txt"))
    trainer = join_cluster(corpus)
    saved = Path(work, "checkpoint.npz")
    steps = Checkpoint(saved, trainer.optimizer.variables, corpus.fingerprint).restore()
    loss = trainer.held_out_loss()
    shutil.copyfile(saved, model.path)
    model.metadata.update(steps=steps, held_out_loss=loss)
    print(f"held_out_loss={loss:.4f}")
    return loss


@dsl.component(base_image="python:3.11")
def publish(model: dsl.Input[dsl.Model], release: dsl.Output[dsl.Model]) -> None:
    """Stands where a real pipeline would push to its registry of models."""
    import json
    import shutil
    from pathlib import Path

    Path(release.path).mkdir()
    shutil.copyfile(model.path, Path(release.path, "checkpoint.npz"))
    Path(release.path, "card.json").write_text(json.dumps(model.metadata))
    print("published")


def build(image: str) -> dsl.base_component.BaseComponent:
    """`image` has TensorFlow."""
    with tempfile.TemporaryDirectory() as code:
        for file in TRAINER.glob("*.py"):
            shutil.copy(file, code)
        prepare_text = dsl.component(prepare, base_image="python:3.11", embedded_artifact_path=code)

    @dsl.container_component
    def train(claim: str, steps: int):  # type: ignore[no-untyped-def]  # noqa: ANN202
        # kfp would read a return type as an output.
        command = ["wherry", "resource", "create", "--wait", "--manifest"]
        return dsl.ContainerSpec("wherry", command, [training_job(image, claim, steps)])

    @dsl.pipeline(name="text-model")
    def text_model(text: str = "", steps: int = 800, max_loss: float = 2.0) -> None:
        claim = kubernetes.CreatePVC(
            pvc_name_suffix="-text-model", access_modes=["ReadWriteOnce"], size="1Gi"
        ).outputs["name"]
        prepared = prepare_text(source=text, work=WORK)
        trained = train(claim=claim, steps=steps).after(prepared)
        evaluated = dsl.component(evaluate, base_image=image)(work=WORK).after(trained)
        for task in (prepared, evaluated):
            kubernetes.mount_pvc(task, pvc_name=claim, mount_path=WORK)
        kubernetes.DeletePVC(pvc_name=claim).after(evaluated)
        with dsl.If(evaluated.outputs["Output"] <= max_loss, name="good-enough"):
            publish(model=evaluated.outputs["model"])

    return text_model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", default="host", help="one with TensorFlow (%(default)s)")
    parser.add_argument("-o", "--output", default="text_model.yaml", help="(%(default)s)")
    flags = parser.parse_args()
    compiler.Compiler().compile(build(flags.image), flags.output)
