"""A PyTorch module, whose parameters lie in the parameter servers' memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from wherry.data import Reader
from wherry.elastic import Mode
from wherry.elastic.faults import RefusedError
from wherry.elastic.framework import (
    MOST_EXAMPLES_OF_A_RECORD,
    Batch,
    Framework,
    Metric,
    Step,
    list_metrics,
    refuse_change,
    refuse_flood,
    refuse_type,
    refuse_unlabelled,
)
from wherry.elastic.shards import Push, Rows, Shards
from wherry.elastic.torch_embedding import Embedding
from wherry.elastic.torch_optimizer import describe_optimizer
from wherry.elastic.wire import Message


def _moved(value: Any, device: str) -> Any:  # noqa: ANN401
    if isinstance(value, Mapping):
        return {key: _moved(each, device) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_moved(each, device) for each in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value


def _array(tensor: torch.Tensor) -> np.ndarray:
    return (
        tensor.detach()
        .to("cpu", torch.float32 if tensor.is_floating_point() else torch.int64)
        .numpy()
    )


def _gradient(gradient: torch.Tensor) -> np.ndarray | Rows:
    if gradient.is_sparse and gradient.sparse_dim() == 1:
        return Rows(_array(gradient._indices()[0]), _array(gradient._values()))
    return _array(gradient.to_dense())


class TorchModel(Framework):
    """The tensors are the module's parameters, then its saved buffers, then its tables."""

    @cached_property
    def _device(self) -> str:
        return "cuda" if torch.cuda.is_available() else "cpu"

    def make_batch(self, records: list[Any], mode: str, reader: Reader) -> Batch | None:
        most = len(records) * MOST_EXAMPLES_OF_A_RECORD
        examples = list(
            islice(self.zoo.need("datasetFn")(records, mode, reader.metadata), most + 1)
        )
        if not examples:
            return None
        if len(examples) > most:
            raise refuse_flood()
        is_pair = isinstance(examples[0], (tuple, list)) and len(examples[0]) == 2
        if mode != Mode.PREDICTION and not is_pair:
            raise refuse_unlabelled()
        return _moved(torch.utils.data.default_collate(examples), self._device)

    def build(self, sample: Batch, mode: str) -> Message:
        self.model.to(self._device).eval()
        # Lazy modules make their parameters on the first call.
        with torch.no_grad():
            self.model(sample if mode == Mode.PREDICTION else sample[0])
        self._tables = {n: m for n, m in self.model.named_modules() if isinstance(m, Embedding)}
        of_tables = {
            id(each) for table in self._tables.values() for each in (table.weight, table.ids)
        }
        saved = self.model.state_dict(keep_vars=True)
        self._parameters = {
            n: p for n, p in self.model.named_parameters() if id(p) not in of_tables
        }
        self._buffers = [
            name
            for name, each in self.model.named_buffers()
            if name in saved and id(each) not in of_tables
        ]
        groups: dict[int, int] = {}
        description: Message = {}
        if mode == Mode.TRAINING:
            self._optimizer = self.zoo.need("optimizer")(self.model.parameters())
            description["optimizers"] = describe_optimizer(self._optimizer)
            for index, group in enumerate(self._optimizer.param_groups):
                groups.update({id(each): index for each in group["params"] if each.requires_grad})
        self._tensors = self._describe_tensors(groups)
        return {"tensors": self._tensors, **description}

    def _dense(self) -> list[torch.Tensor]:
        # A module may put a new tensor in a buffer's place.
        return [*self._parameters.values(), *map(self.model.get_buffer, self._buffers)]

    def _describe_tensors(self, groups: dict[int, int]) -> list[Message]:
        tensors: list[Message] = []
        for name, tensor in zip([*self._parameters, *self._buffers], self._dense()):
            dtype = str(tensor.dtype).removeprefix("torch.")
            if id(tensor) in groups and dtype != "float32":
                raise refuse_type(name, dtype)
            role = "trained" if id(tensor) in groups else self.state_role(name, dtype)
            tensors.append({"name": name, "role": role, "shape": list(tensor.shape)})
        for name, table in self._tables.items():
            start = {"normal": True, "scale": 1}
            tensors.append(
                {"name": name, "role": "table", "shape": [table.output_dim], "start": start}
            )
        held = [*self._dense(), *(table.weight for table in self._tables.values())]
        for description, tensor in zip(tensors, held):
            if id(tensor) in groups:
                description["optimizer"] = groups[id(tensor)]
        return tensors

    def first_weights(self) -> Push:
        return dict(enumerate(map(_array, self._first)))

    def use(self, shards: Shards) -> None:
        if not hasattr(self, "_shards"):
            self._first = [each.detach().to("cpu", copy=True) for each in self._dense()]
        self._shards = shards
        self._sources = {index: torch.from_numpy(each) for index, each in shards.weights.items()}
        self._in_place = set()
        for index, parameter in enumerate(self._parameters.values()):
            if self._device == "cpu" and parameter.dtype == torch.float32:
                parameter.data = self._sources[index]
                self._in_place.add(index)
        self._used: list[tuple[int, torch.Tensor, torch.Tensor]] = []
        for index, table in enumerate(self._tables.values(), len(self._sources)):
            table.look_up = partial(self._fetch_rows, index)

    def _fetch_rows(self, index: int, ids: torch.Tensor) -> torch.Tensor:
        trains = self._is_training and "optimizer" in self._tensors[index]
        rows = torch.from_numpy(self._shards.look_up(index, _array(ids), not trains))
        if trains:
            self._used.append((index, ids, rows.requires_grad_()))
        return rows.to(self._device)

    def _refresh(self, training: bool) -> None:
        if training != getattr(self, "_is_training", None):
            self._is_training = training
            self.model.train(training)
        with torch.no_grad():
            for index, tensor in enumerate(self._dense()):
                if index not in self._in_place:
                    tensor.copy_(self._sources[index])

    def _check_untouched(self, versions: list[int]) -> None:
        for (name, parameter), version in zip(self._parameters.items(), versions):
            if parameter._version != version:
                raise refuse_change(name)

    def _gradients(self) -> Push:
        push: Push = {}
        for index, parameter in enumerate(self._parameters.values()):
            if parameter.grad is not None and self._tensors[index]["role"] == "trained":
                push[index] = _gradient(parameter.grad)
            parameter.grad = None
        for table in {index for index, _, _ in self._used}:
            uses = [(i, r.grad) for t, i, r in self._used if t == table and r.grad is not None]
            if uses:
                push[table] = Rows(*(_array(torch.cat(each)) for each in zip(*uses)))
        return push

    def _loss(self, labels: object, outputs: object) -> torch.Tensor:
        loss = self.zoo.need("loss")
        # PyTorch's own take their arguments in the other order.
        is_torchs = getattr(loss, "__module__", "").startswith("torch.nn.")
        return loss(outputs, labels) if is_torchs else loss(labels, outputs)

    def _forward(self, features: object) -> object:
        try:
            return self.model(features)
        except ValueError as error:
            if "Expected more than 1 value per channel" not in str(error):
                raise
            raise RefusedError(
                "batch normalisation cannot train on a minibatch of one example, as the last of a "
                "file can be; change --minibatch_size"
            ) from error

    def train(self, batch: Batch, version: int) -> Step:
        self._refresh(training=True)
        self._used.clear()
        first_buffer = len(self._parameters)
        before = [_array(each).copy() for each in self._dense()[first_buffer:]]
        versions = [each._version for each in self._parameters.values()]
        loss = self._loss(batch[1], self._forward(batch[0])).mean()
        self._check_untouched(versions)
        loss.backward()
        push = self._gradients()
        after = map(_array, self._dense()[first_buffer:])
        for index, (old, new) in enumerate(zip(before, after), first_buffer):
            # A mask of infinities would otherwise change by NaN.
            if not np.array_equal(old, new):
                push[index] = new if self._tensors[index]["role"] == "mean" else new - old
        schedule = self.callbacks.schedule
        rates = [schedule(version) if schedule else g["lr"] for g in self._optimizer.param_groups]
        return Step(loss.item(), [float(rate) for rate in rates], push)

    @cached_property
    def _metrics(self) -> list[Metric]:
        metrics = list(list_metrics(self.zoo))
        for metric in metrics:
            if hasattr(metric.measure, "compute"):
                raise RefusedError(
                    f"the metric {metric.name} keeps a state, which workers cannot add up; give a "
                    "function of (labels, predictions), whose values are averaged"
                )
        return metrics

    def evaluate(self, batches: Iterable[Batch]) -> np.ndarray:
        state = np.zeros((len(self._metrics), 2))
        for features, labels in batches:
            outputs = self.predict(features)
            for sums, metric in zip(state, self._metrics):
                values = torch.as_tensor(
                    metric.measure(*metric.choose(_moved(labels, "cpu"), outputs))
                )
                sums += values.double().sum().item(), values.numel()
        return state.reshape(-1)

    def summarize(self, state: np.ndarray) -> dict[str, np.ndarray]:
        pairs = state.reshape(-1, 2)
        return {each.name: total / count for each, (total, count) in zip(self._metrics, pairs)}

    def write_summary(self, folder: str, version: int, metrics: dict[str, float]) -> None:
        try:
            from torch.utils.tensorboard import SummaryWriter
        except ImportError as error:
            raise RefusedError("--tensorboard_log_dir needs `pip install tensorboard`") from error
        with SummaryWriter(folder) as writer:
            for name, value in metrics.items():
                writer.add_scalar(name, value, version)

    def predict(self, batch: Batch) -> object:
        self._refresh(training=False)
        with torch.no_grad():
            return _moved(self.model(batch), "cpu")

    def export(self, folder: Path) -> None:
        self._refresh(training=False)
        state = {name: _moved(each, "cpu") for name, each in self.model.state_dict().items()}
        for index, name in enumerate(self._tables, len(self._sources)):
            table = self._shards.whole_table(index)
            prefix = f"{name}." if name else ""
            state[prefix + "ids"] = torch.from_numpy(table.ids)
            state[prefix + "weight"] = torch.from_numpy(table.values)
        torch.save(state, folder / "model.pt")
