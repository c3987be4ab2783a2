"""A Keras model, called on weights that lie in the parameter servers' memory."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from wherry.data import Reader
from wherry.elastic import Mode
from wherry.elastic.framework import (
    Batch,
    Framework,
    Step,
    refuse_change,
    refuse_type,
    refuse_unlabelled,
)
from wherry.elastic.keras_checks import check_model
from wherry.elastic.keras_compile import Compiled
from wherry.elastic.keras_embedding import Embedding
from wherry.elastic.keras_export import export_keras
from wherry.elastic.keras_input import Input
from wherry.elastic.keras_metrics import KerasMetrics
from wherry.elastic.keras_optimizer import describe_optimizer, optimizer_groups
from wherry.elastic.shards import Piece, Product, Push, Rows, Shards
from wherry.elastic.wire import Message

# A product is worth the parameter server's time only if it is large, and of few examples.
_LEAST_SIDE, _MOST_RANK = 256, 64


def _unique(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        unique.append(f"{seen[name]}/{name}" if seen[name] else name)
        seen[name] += 1
    return unique


def _in_place(array: np.ndarray, dtype: str) -> tf.Tensor | None:
    """A tensor over the array's own memory, if one can be."""
    if dtype != "float32" or not array.size or not hasattr(array, "__dlpack__"):
        return None
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


def _smallest_form(gradient: tf.Tensor | tf.IndexedSlices, may_factor: bool) -> object:
    if isinstance(gradient, tf.IndexedSlices):
        return Rows(gradient.indices, gradient.values)
    source = gradient.op
    is_product = source.type == "MatMul" and not source.get_attr("transpose_b")
    if is_product and source.get_attr("transpose_a") and may_factor:
        return Product(*source.inputs)
    return gradient


def _to_arrays(piece: object) -> Piece:
    if isinstance(piece, (Rows, Product)):
        return type(piece)(*map(np.asarray, piece))
    return np.asarray(piece)


def _mask_of(outputs: object) -> tf.Tensor | tuple[()]:
    mask = getattr(outputs, "_keras_mask", None)
    return () if mask is None else tf.cast(mask, tf.float32)


def _mean_loss(values: tf.Tensor, mask: tf.Tensor | tuple[()] = ()) -> tf.Tensor:
    values = tf.cast(values, tf.float32)
    if isinstance(mask, tuple) or mask.shape.rank != values.shape.rank:
        return tf.reduce_mean(values)
    return tf.math.divide_no_nan(tf.reduce_sum(values * mask), tf.reduce_sum(mask))


def _has_one_core() -> bool:
    is_narrow = os.environ.get("TF_NUM_INTRAOP_THREADS") == "1"
    return is_narrow and not tf.config.list_logical_devices("GPU")


class KerasModel(Framework):
    """The tensors are the model's weights and then its tables."""

    @cached_property
    def _inputs(self) -> dict[str, Input]:
        return {}

    def make_batch(self, records: list[Any], mode: str, reader: Reader) -> Batch | None:
        if mode not in self._inputs:
            self._inputs[mode] = Input(self.zoo.need("datasetFn"), mode, reader)
        batch = self._inputs[mode].make_batch(records)
        is_pair = isinstance(batch, tuple) and len(batch) == 2
        if batch is not None and mode != Mode.PREDICTION and not is_pair:
            raise refuse_unlabelled()
        return batch

    def build(self, sample: Batch, mode: str) -> Message:
        check_model(self.model)
        self.model(sample if mode == Mode.PREDICTION else sample[0], training=False)
        self._weights: list[keras.Variable] = self.model.weights
        layers = self.model._flatten_layers()
        self._tables = [layer for layer in layers if isinstance(layer, Embedding)]
        shared = {id(variable) for variable in self._weights}
        # The states of random generators, which each worker keeps for itself.
        self._private = [v for v in self.model.non_trainable_variables if id(v) not in shared]
        self._private_values = [self._first_private_value(v) for v in self._private]
        trained = {id(variable) for variable in self.model.trainable_weights}
        self._trained = [i for i, each in enumerate(self._weights) if id(each) in trained]
        self._tensors = self._describe_tensors()
        self._factored = {
            i for i in self._trained if min(self._weights[i].shape, default=0) >= _LEAST_SIDE
        }
        self._steps: dict[str, Compiled] = {}
        if mode != Mode.TRAINING:
            return {"tensors": self._tensors}
        self._optimizer = self.zoo.need("optimizer")()
        optimizers = describe_optimizer(self._optimizer)
        groups = optimizer_groups(self._optimizer, [self._weights[i] for i in self._trained])
        for index, group in zip(self._trained, groups):
            self._tensors[index]["optimizer"] = group
        if self.callbacks.own:
            self.model.optimizer = self._optimizer
        return {"tensors": self._tensors, "optimizers": optimizers}

    @staticmethod
    def _first_private_value(variable: keras.Variable) -> tf.Tensor:
        value = variable.numpy()
        if "seed" in variable.name:
            value[0] += int(os.environ.get("WHERRY_INDEX", "0"))
        return tf.convert_to_tensor(value)

    def _describe_tensors(self) -> list[Message]:
        names = _unique([each.path or each.name for each in (*self._weights, *self._tables)])
        trained = set(self._trained)
        tensors: list[Message] = []
        for index, (name, variable) in enumerate(zip(names, self._weights)):
            if index in trained and variable.dtype != "float32":
                raise refuse_type(name, variable.dtype)
            role = "trained" if index in trained else self.state_role(name, variable.dtype)
            tensors.append({"name": name, "role": role, "shape": list(variable.shape)})
        for name, table in zip(names[len(tensors) :], self._tables):
            row = {"shape": [table.output_dim], "start": table.describe_start()}
            group = {"optimizer": 0} if table.trainable else {}
            tensors.append({"name": name, "role": "table", **group, **row})
        return tensors

    def first_weights(self) -> Push:
        return {index: variable.numpy() for index, variable in enumerate(self._weights)}

    def use(self, shards: Shards) -> None:
        self._shards = shards
        self._in_place = [
            _in_place(shards.weights[index], variable.dtype)
            for index, variable in enumerate(self._weights)
        ]

    def _values(self, copied: Iterable[int] = ()) -> list[tf.Tensor]:
        values = self._in_place.copy()
        for index in (*copied, *(i for i, value in enumerate(values) if value is None)):
            array = self._shards.weights[index].copy()
            values[index] = tf.cast(array, self._weights[index].dtype)
        return values

    def _fetch_rows(self, index: int, only_known: bool, ids: tf.Tensor) -> tf.Tensor:
        def fetch(given: np.ndarray) -> np.ndarray:
            return self._shards.look_up(index, given, only_known)

        rows = tf.numpy_function(fetch, [ids], tf.float32)
        rows.set_shape([None, self._tensors[index]["shape"][0]])
        return rows

    def _scope(self, values: list[tf.Tensor], private: list[tf.Tensor]) -> keras.StatelessScope:
        mapping = [*zip(self._weights, values), *zip(self._private, private)]
        return keras.StatelessScope(state_mapping=mapping, collect_losses=True)

    def _differentiate(
        self, values: list[tf.Tensor], private: list[tf.Tensor], batch: Batch
    ) -> Any:  # noqa: ANN401
        """Traced once. Gives the loss, the private values, and what goes to each tensor."""
        used: list[tuple[int, tf.Tensor, tf.Tensor]] = []
        tape = tf.GradientTape()

        def watched_rows(index: int, table: Embedding, ids: tf.Tensor) -> tf.Tensor:
            rows = self._fetch_rows(index, not table.trainable, ids)
            if table.trainable:
                tape.watch(rows)
                used.append((index, ids, rows))
            return rows

        for index, table in enumerate(self._tables, len(self._weights)):
            table.look_up = partial(watched_rows, index, table)
        trained = [values[index] for index in self._trained]
        with tape, self._scope(values, private) as scope:
            tape.watch(trained)
            outputs = self.model(batch[0], training=True)
            loss = _mean_loss(self._loss(batch[1], outputs), _mask_of(outputs))
            loss = tf.add_n([loss, *map(_mean_loss, self.model.losses)])
        of_weights, of_rows = tape.gradient(loss, (trained, [rows for _, _, rows in used]))

        given = {i: each for i, each in zip(self._trained, of_weights) if each is not None}
        for index in {index for index, _, _ in used}:
            uses = [(u[1], g) for u, g in zip(used, of_rows) if u[0] == index and g is not None]
            if uses:
                ids, gradients = zip(*uses)
                given[index] = tf.IndexedSlices(tf.concat(gradients, 0), tf.concat(ids, 0))
        flat = {i: _smallest_form(each, i in self._factored) for i, each in given.items()}
        for index, variable in enumerate(self._weights):
            new = scope.get_current_value(variable)
            if new is not values[index]:
                flat[index] = self._change(index, values[index], new)
        return loss, [scope.get_current_value(each) for each in self._private], flat

    def _change(self, index: int, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
        role = self._tensors[index]["role"]
        if role == "trained":
            raise refuse_change(self._tensors[index]["name"])
        dtype = tf.int64 if role == "count" else tf.float32
        return tf.cast(new, dtype) if role == "mean" else tf.cast(new, dtype) - tf.cast(old, dtype)

    @cached_property
    def _loss(self) -> Callable[..., tf.Tensor]:
        return self.zoo.need("loss")  # type: ignore[no-any-return]

    def _refresh_adapted_layers(self) -> None:
        """Normalization computes with constants that it made from its own weights."""
        places = {id(variable): index for index, variable in enumerate(self._weights)}
        for layer in self.model._flatten_layers():
            if hasattr(layer, "finalize_state") and layer.weights:
                for variable in layer.weights:
                    variable.assign(self._shards.weights[places[id(variable)]].copy())
                layer.finalize_state()

    def _compiled(self, mode: str, function: Callable[..., Any], spec: object) -> Compiled:
        if mode not in self._steps:
            self._refresh_adapted_layers()
            specs = [
                [tf.TensorSpec(each.shape, each.dtype) for each in variables]
                for variables in (self._weights, self._private)
            ]
            self._steps[mode] = Compiled(function, [*specs, spec], _has_one_core())
        return self._steps[mode]

    def _rate(self, version: int) -> float:
        if self.callbacks.schedule:
            return float(self.callbacks.schedule(version))
        if not isinstance(self._optimizer.learning_rate, keras.Variable):
            self._optimizer.iterations.assign(version)
        elif not self.callbacks.own:
            return self._steady_rate
        return float(self._optimizer.learning_rate)

    @cached_property
    def _steady_rate(self) -> float:
        return float(self._optimizer.learning_rate)

    def train(self, batch: Batch, version: int) -> Step:
        mode = Mode.TRAINING
        step = self._compiled(mode, self._differentiate, self._inputs[mode].spec)
        # A change is reckoned from a value that stands still meanwhile.
        changing = [i for i in step.outputs[2] if self._tensors[i]["role"] == "sum"]
        loss, self._private_values, given = step(
            self._values(changing), self._private_values, batch
        )
        push = {index: _to_arrays(each) for index, each in given.items()}
        wide = {
            index
            for index, each in push.items()
            if isinstance(each, Product) and not 0 < len(each.left) <= _MOST_RANK
        }
        if wide:
            self._factored -= wide
            del self._steps[mode]
            return self.train(batch, version)
        return Step(float(np.asarray(loss)), [self._rate(version)] * 2, push)

    def _infer(self, values: list[tf.Tensor], private: list[tf.Tensor], features: object) -> object:
        for index, table in enumerate(self._tables, len(self._weights)):
            table.look_up = partial(self._fetch_rows, index, True)
        with self._scope(values, private):
            outputs = self.model(features, training=False)
        return outputs, _mask_of(outputs)

    def _outputs(self, mode: str, features: object) -> Any:  # noqa: ANN401
        """The outputs, and their mask or ()."""
        spec = self._inputs[mode].spec
        infer = self._compiled(mode, self._infer, spec if mode == Mode.PREDICTION else spec[0])
        return infer(self._values(), self._private_values, features)

    @cached_property
    def _metrics(self) -> KerasMetrics:
        return KerasMetrics(self.zoo, getattr(self.model, "output_names", []))

    def evaluate(self, batches: Iterable[Batch]) -> np.ndarray:
        results = ((labels, *self._outputs(Mode.EVALUATION, given)) for given, labels in batches)
        return self._metrics.measure(results)

    def summarize(self, state: np.ndarray) -> dict[str, np.ndarray]:
        return self._metrics.summarize(state)

    def write_summary(self, folder: str, version: int, metrics: dict[str, float]) -> None:
        writer = tf.summary.create_file_writer(folder)
        with writer.as_default():
            for name, value in metrics.items():
                # tf.summary.scalar would need TensorBoard to be installed.
                event = tf.compat.v1.Summary(value=[{"tag": name, "simple_value": value}])
                tf.summary.experimental.write_raw_pb(event.SerializeToString(), version)
        writer.close()

    def predict(self, batch: Batch) -> object:
        return self._outputs(Mode.PREDICTION, batch)[0]

    def export(self, folder: Path) -> None:
        self._refresh_adapted_layers()
        for variable, value in zip(self._weights, self._values()):
            variable.assign(tf.identity(value.numpy()))
        first = len(self._weights)
        tables = [(each, self._shards.whole_table(i)) for i, each in enumerate(self._tables, first)]
        export_keras(self.model, self._inputs[Mode.TRAINING].spec[0], tables, folder)
