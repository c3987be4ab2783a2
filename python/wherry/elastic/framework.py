"""What the worker needs of a Keras or a PyTorch model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wherry.data import Reader
from wherry.elastic.callbacks import Callbacks
from wherry.elastic.faults import RefusedError
from wherry.elastic.shards import Push, Shards
from wherry.elastic.wire import Message
from wherry.elastic.zoo import Zoo

# The framework's own: (features, labels), or for a prediction the features alone.
Batch = Any

MOST_EXAMPLES_OF_A_RECORD = 1000
# Of batch normalisation, and of PyTorch's spectral normalisation.
_AVERAGED = (
    "moving_mean",
    "moving_variance",
    "running_mean",
    "running_var",
    "._u",
    "._v",
    "weight_u",
    "weight_v",
)


class Step(NamedTuple):
    loss: float
    rates: list[float]
    push: Push


class Framework(ABC):
    def __init__(self, model: Any, zoo: Zoo, callbacks: Callbacks) -> None:  # noqa: ANN401
        self.model = model
        self.zoo = zoo
        self.callbacks = callbacks

    @abstractmethod
    def make_batch(self, records: list[Any], mode: str, reader: Reader) -> Batch | None:
        """All that the input function makes of these records alone, or None if that is nothing."""

    @abstractmethod
    def build(self, sample: Batch, mode: str) -> Message:
        """Called once. Describes the tensors, and for training the optimizers."""

    @abstractmethod
    def first_weights(self) -> Push: ...

    @abstractmethod
    def use(self, shards: Shards) -> None:
        """From now on the model's weights are those of `shards`."""

    @abstractmethod
    def train(self, batch: Batch, version: int) -> Step: ...

    @abstractmethod
    def evaluate(self, batches: Iterable[Batch]) -> np.ndarray:
        """The state of every metric, as numbers that can be added to those of other tasks."""

    @abstractmethod
    def summarize(self, state: np.ndarray) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def write_summary(self, folder: str, version: int, metrics: dict[str, float]) -> None: ...

    @abstractmethod
    def predict(self, batch: Batch) -> object:
        """The model's outputs, in their own structure."""

    @abstractmethod
    def export(self, folder: Path) -> None: ...

    def state_role(self, name: str, dtype: str) -> str:
        """How the shards merge what minibatches do to a tensor that is not trained."""
        if "int" in dtype or dtype == "bool":
            return "count"
        if dtype not in ("float32", "float16", "bfloat16"):
            raise refuse_type(name, dtype)
        averaged = (*_AVERAGED, *(self.zoo.find("averagedState") or ()))
        return "mean" if name.endswith(averaged) else "sum"


def refuse_change(name: str) -> RefusedError:
    return RefusedError(
        f"the model assigns to {name}, which only the parameter server may change; leave out what "
        "does that, such as max_norm or SpectralNormalization"
    )


def refuse_type(name: str, dtype: str) -> RefusedError:
    return RefusedError(f"{name} is {dtype}, which the parameter server lacks; make it float32")


def refuse_flood() -> RefusedError:
    return RefusedError(
        f"the input function makes over {MOST_EXAMPLES_OF_A_RECORD} examples of each record; "
        "if it repeats without end, remove that and use --num_epochs"
    )


def refuse_unlabelled() -> RefusedError:
    return RefusedError(
        "the input function must give (features, labels) unless it is predicting; put any sample "
        "weights among the labels, for the loss to use"
    )


class Metric(NamedTuple):
    name: str
    output: str | None
    measure: Any

    def choose(self, labels: Any, outputs: Any, names: Sequence[str] = ()) -> tuple[Any, Any]:  # noqa: ANN401
        """`names` are those of outputs that come as a list."""
        if self.output is None:
            return labels, outputs
        is_listed = isinstance(outputs, (list, tuple))
        key = names.index(self.output) if is_listed and self.output in names else self.output
        if isinstance(labels, Mapping) and self.output in labels:
            labels = labels[self.output]
        elif is_listed and isinstance(labels, (list, tuple)) and len(labels) == len(outputs):
            labels = labels[int(key)]
        return labels, outputs[key]


def list_metrics(zoo: Zoo) -> Iterator[Metric]:
    for key, value in zoo.need("evalMetricsFn")().items():
        if isinstance(value, Mapping):
            yield from (Metric(f"{key}_{name}", key, each) for name, each in value.items())
        else:
            yield Metric(key, None, value)
