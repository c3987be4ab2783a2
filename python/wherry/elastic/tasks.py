"""What a worker does for each of the master's orders."""

from __future__ import annotations

import math
import os
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from wherry.data import Reader
from wherry.elastic import Mode, outputs
from wherry.elastic.callbacks import Callbacks
from wherry.elastic.faults import RefusedError, crash_point, watchdog
from wherry.elastic.framework import Batch, Framework
from wherry.elastic.shards import Shards
from wherry.elastic.wire import Channel, Message
from wherry.elastic.zoo import Zoo

_MODES = {"train": Mode.TRAINING, "evaluate": Mode.EVALUATION, "predict": Mode.PREDICTION}
_DATA = {Mode.TRAINING: "training", Mode.EVALUATION: "validation", Mode.PREDICTION: "prediction"}
_RECORDS_AHEAD = 256


def _wrap(model: object, zoo: Zoo, callbacks: Callbacks) -> Framework:
    """Only the framework that the model file has imported is used."""
    keras, torch = sys.modules.get("keras"), sys.modules.get("torch")
    if keras and isinstance(model, keras.Model) and hasattr(keras, "StatelessScope"):
        from wherry.elastic.keras_model import KerasModel

        return KerasModel(model, zoo, callbacks)
    if torch and isinstance(model, torch.nn.Module):
        from wherry.elastic.torch_model import TorchModel

        return TorchModel(model, zoo, callbacks)
    kind = f"{type(model).__module__}.{type(model).__name__}"
    raise RefusedError(f"--model_def gives a {kind}; it must give a Keras 3 model or an nn.Module")


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if "keras" in sys.modules:
        sys.modules["keras"].utils.set_random_seed(seed % 2**32)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _essentials(model: Message) -> list[tuple[str, str, list[int]]]:
    return [(each["name"], each["role"], each["shape"]) for each in model["tensors"]]


class Tasks:
    """Outlives connections, so that a worker which joins again compiles nothing again."""

    def __init__(self, settings: Message, job: str) -> None:
        self._settings = settings
        self._job = job
        self._mode = _MODES[settings.get("mode", "train")]
        self._size: int = settings["minibatchSize"]
        self._zoo = Zoo(settings)
        if settings.get("seed"):
            _seed(settings["seed"])
        make_callbacks = self._zoo.find("callbacks") if self._mode == Mode.TRAINING else None
        self._callbacks = Callbacks(make_callbacks() if make_callbacks else ())
        self._framework = _wrap(self._zoo.make_model(), self._zoo, self._callbacks)
        self._readers: dict[str, Reader] = {}
        self._model: Message | None = None
        self._processor: Any = None
        self.shards: Shards

    def _reader(self, mode: str) -> Reader:
        if mode not in self._readers:
            origin = self._settings.get(f"{_DATA[mode]}Data", "")
            self._readers[mode] = self._zoo.open_data(origin)
        return self._readers[mode]

    def _batch(self, records: list[Any], mode: str) -> Batch | None:
        watchdog.feed()
        return self._framework.make_batch(records, mode, self._reader(mode))

    def _records(self, mode: str, task: Message) -> list[Any]:
        return self._reader(mode).read(task["source"], task["start"], task["end"])

    def _batches(self, mode: str, task: Message) -> Iterator[Batch]:
        records = self._records(mode, task)
        for start in range(0, len(records), self._size):
            batch = self._batch(records[start : start + self._size], mode)
            if batch is not None:
                yield batch

    def _find_sample(self, mode: str, sources: list[tuple[str, int, int]]) -> Message:
        for source, first, count in sources:
            for start in range(first, first + count, self._size):
                end = min(start + self._size, first + count)
                sample = {"source": source, "start": start, "end": end}
                if any(True for _ in self._batches(mode, sample)):
                    return sample
        raise RefusedError(f"the input function drops every record of the {_DATA[mode]} data")

    def _build(self, sample: Message) -> Message:
        if self._model is None:
            # A filter may be random, so this need not be the first try.
            batches = (b for _ in range(1000) for b in self._batches(self._mode, sample))
            self._model = self._framework.build(next(batches), self._mode)
            self._callbacks.call("set_model", self._framework.model)
            self._callbacks.call("on_train_begin")
        return self._model

    def _output(self) -> Path:
        name = "model" if self._mode == Mode.TRAINING else "predictions"
        return outputs.place(self._settings.get("output"), name)

    def _check_training(self, model: Message) -> None:
        self._zoo.need("loss")
        others = ("checkpointDir", "tensorboardLogDir", "initialCheckpoint")
        outputs.check_replaceable(self._output(), filter(None, map(self._settings.get, others)))
        for tensor in () if self._settings.get("initialCheckpoint") else model["tensors"]:
            if tensor["role"] == "table" and "optimizer" not in tensor:
                raise RefusedError(
                    f"the table {tensor['name']} is not trained, so it would never have a row; "
                    "train it, or give --checkpoint_dir_for_init"
                )

    def survey(self) -> Message:
        """What only Python can know. What could fail at the job's end is tried now."""
        modes = {self._mode}
        if self._mode == Mode.TRAINING and self._settings.get("validationData"):
            modes.add(Mode.EVALUATION)
        if self._mode == Mode.PREDICTION and not self._zoo.find("predictionOutputsProcessor"):
            outputs.claim_predictions(self._output(), self._job)
        data = {mode: self._reader(mode).shards() for mode in modes}
        samples = {mode: self._find_sample(mode, data[mode]) for mode in modes}
        model = self._build(samples[self._mode])
        if self._mode == Mode.TRAINING:
            self._check_training(model)
        return {
            "data": {_DATA[mode]: sources for mode, sources in data.items()},
            "sample": {_DATA[mode]: sample for mode, sample in samples.items()},
            "model": model,
            "maxSteps": self._callbacks.max_steps,
        }

    def join(self, invitation: Message, master: Channel) -> None:
        self._samples = invitation["sample"]
        model = self._build(self._samples[_DATA[self._mode]])
        if _essentials(model) != _essentials(invitation["model"]):
            raise RefusedError(
                "the model is not the one that the job began with; undo the change to its file, "
                "or start a new job"
            )
        self.shards = Shards(invitation, master)
        self._framework.use(self.shards)
        route = self.shards.describe_route()
        print(f"joined generation {invitation['generation']} over {route}")

    def initialize(self) -> None:
        self.shards.push(self._framework.first_weights())

    def _train_on(self, batch: Batch | None, version: int) -> Message:
        if batch is None:
            return {"empty": True}
        watchdog.feed()
        self._callbacks.call("on_train_batch_begin", version)
        step = self._framework.train(batch, version)
        if not all(map(math.isfinite, step.rates)):
            raise RefusedError(f"the learning rate is {step.rates[0]} at version {version}")
        self.shards.push(step.push)
        return {"loss": step.loss if math.isfinite(step.loss) else None, "rates": step.rates}

    def _minibatches(self, task: Message) -> Iterator[tuple[int, Batch | None]]:
        """Those that are not done. A few are made in a row, while the cache holds that code."""
        records = self._records(Mode.TRAINING, task)
        # NumPy promises that RandomState never changes, and checkpoints rest on that.
        seed = [self._settings.get("seed", 0) % 2**32, task["epoch"], task["task"]]
        order = np.random.RandomState(seed).permutation(len(records)).tolist()

        def make(minibatch: int) -> tuple[int, Batch | None]:
            chosen = order[minibatch * self._size : (minibatch + 1) * self._size]
            return minibatch, self._batch([records[index] for index in chosen], Mode.TRAINING)

        left = [index for index, mark in enumerate(task["done"]) if mark == "0"]
        ahead = max(_RECORDS_AHEAD // self._size, 1)
        for start in range(0, len(left), ahead):
            yield from [make(minibatch) for minibatch in left[start : start + ahead]]

    def train(self, task: Message, master: Channel) -> None:
        state = task
        for minibatch, batch in self._minibatches(task):
            while True:
                self.shards.pull(state["sequence"])
                result = self._train_on(batch, state["version"])
                crash_point("worker-before-commit")
                master.send(
                    {"op": "commit", "minibatch": minibatch, "version": state["version"], **result}
                )
                crash_point("worker-after-commit")
                state = master.receive()
                if state["counted"] or not state["goOn"]:
                    break
            if not state["goOn"]:
                break
        if state["counted"] and minibatch == task["done"].rindex("0"):
            ended = SimpleNamespace(shard_name=task["source"], start=task["start"], end=task["end"])
            self._callbacks.call("on_task_end", ended)

    def evaluate(self, task: Message) -> np.ndarray:
        return self._framework.evaluate(self._batches(Mode.EVALUATION, task))

    def _write_summary(self, task: Message, metrics: dict[str, float]) -> None:
        if folder := self._settings.get("tensorboardLogDir"):
            self._framework.write_summary(folder, task["version"], metrics)

    def rehearse(self, task: Message) -> None:
        state = self.evaluate(self._samples["validation"])
        if state.size:
            self._framework.summarize(state)
        self._write_summary(task, {})

    def summarize(self, task: Message, state: np.ndarray) -> Message:
        # Some metrics make their variables when they first see a batch.
        self.evaluate(self._samples["validation"])
        metrics = {}
        for name, values in self._framework.summarize(state).items():
            for index, value in enumerate(np.ravel(values)):
                metrics[f"{name}_{index}" if np.size(values) > 1 else name] = float(value)
        self._write_summary(task, metrics)
        return {re.sub(r"[\s=]", "_", name): f"{value:.6g}" for name, value in metrics.items()}

    def predict(self, task: Message) -> None:
        results = map(self._framework.predict, self._batches(Mode.PREDICTION, task))
        given = self._zoo.find("predictionOutputsProcessor")
        if given is None:
            outputs.write_predictions(self._output(), task["task"], list(results))
            return
        self._processor = self._processor or (given() if isinstance(given, type) else given)
        for each in results:
            self._processor.process(each, int(os.environ["WHERRY_INDEX"]))

    def export(self, task: Message) -> None:
        outputs.publish_model(self._output(), self._job, task["version"], self._framework.export)
        self._callbacks.call("on_train_end")
