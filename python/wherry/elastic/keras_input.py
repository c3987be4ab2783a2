"""Runs a tf.data input function over one minibatch of records at a time.

Whatever it shuffles, drops or repeats then stays within that minibatch, which therefore means the
same records on every attempt.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from wherry.data import Reader
from wherry.elastic.faults import RefusedError
from wherry.elastic.framework import MOST_EXAMPLES_OF_A_RECORD, Batch, refuse_flood
from wherry.elastic.keras_compile import Compiled


def _to_tensors(records: list[Any], types: object) -> object:
    if isinstance(types, dict):
        return {key: _to_tensors([each[key] for each in records], types[key]) for key in types}
    if isinstance(types, (tuple, list)):
        return tuple(_to_tensors(list(column), kind) for column, kind in zip(zip(*records), types))
    return tf.constant(records, types)


def _any_length(tensor: tf.Tensor) -> tf.TensorSpec:
    return tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype)


def _length(batch: Batch) -> tf.Tensor:
    first = tf.nest.flatten(batch)[0]
    return first.nrows() if isinstance(first, tf.RaggedTensor) else tf.shape(first)[0]


def _check_suits_minibatches(graph: tf.Graph) -> None:
    whole = graph.as_graph_def()
    if any(node.op in ("SkipDataset", "TakeDataset") for node in whole.node):
        raise RefusedError(
            "the input function uses skip or take, which would act on every minibatch; remove it, "
            "and for a CSV file's header see --data_reader_params"
        )
    for node in (node for function in whole.library.function for node in function.node_def):
        if "seed2" in node.attr and (node.attr["seed"].i or node.attr["seed2"].i):
            raise RefusedError(
                f"the input function gives {node.op} a seed, so every minibatch would get the same "
                "numbers; remove the seed"
            )


class Input:
    def __init__(self, function: Callable[..., tf.data.Dataset], mode: str, reader: Reader) -> None:
        self._function = function
        self._mode = mode
        self._reader = reader
        self._run: Callable[[object], tuple[Batch, tf.Tensor]] | None = None
        self.spec: Any = None

    def _examples(self, records: object) -> tf.data.Dataset:
        source = tf.data.Dataset.from_tensor_slices(records)
        return self._function(source, self._mode, self._reader.metadata)

    def _apply(self, records: object) -> tuple[Batch, tf.Tensor]:
        graph = tf.compat.v1.get_default_graph()
        # Random operations start afresh on each call, so a global seed would repeat their numbers.
        graph.seed = None
        examples = self._examples(records)
        _check_suits_minibatches(graph)
        most = tf.cast(_length(records), tf.int64) * MOST_EXAMPLES_OF_A_RECORD
        batches = examples.batch(most + 1).take(1)
        self.spec = batches.element_spec
        batch = batches.get_single_element()
        return batch, tf.cast(_length(batch), tf.int64) > most

    def _compile(self, records: object) -> Callable[[object], tuple[Batch, tf.Tensor]]:
        try:
            spec = tf.nest.map_structure(_any_length, records)
            return Compiled(self._apply, [spec], in_one_thread=True, autograph=False)
        except RefusedError:
            raise
        except Exception:
            pass
        # If the fault is the function's own, it shows here with a plainer traceback.
        self._examples(records).batch(1)
        raise RefusedError(
            "the input function makes variables or reads its data, as a new layer or adapt does, "
            "but it runs anew on every minibatch; do that outside it, such as in the model"
        )

    def make_batch(self, records: list[Any]) -> Batch | None:
        tensors = _to_tensors(records, self._reader.output_types)
        try:
            with tf.device("CPU"):
                self._run = self._run or self._compile(tensors)
                batch, is_flood = self._run(tensors)
        except tf.errors.InvalidArgumentError as error:
            if "Dataset was empty" in error.message:
                return None
            if "Cannot batch tensors with different shapes" in error.message:
                raise RefusedError(
                    "the input function gives examples of different shapes; pad them to one "
                    "length or make them ragged, and leave batching to Wherry"
                ) from error
            raise
        if is_flood:
            raise refuse_flood()
        return batch
