"""A Keras embedding whose rows are made on demand, on the parameter servers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from wherry.elastic.faults import RefusedError
from wherry.elastic.wire import Message

_COMBINERS = {
    "sum": tf.math.unsorted_segment_sum,
    "mean": tf.math.unsorted_segment_mean,
    "sqrtn": tf.math.unsorted_segment_sqrt_n,
}


class Embedding(keras.layers.Layer):
    """Maps any 64-bit ids to rows of `output_dim`. The arguments are ElasticDL's.

    `combiner` merges the rows of each example of a sparse or ragged input.
    """

    def __init__(
        self,
        output_dim: int,
        input_dim: int | None = None,
        embeddings_initializer: object = "uniform",
        mask_zero: bool = False,
        input_length: int | None = None,
        combiner: str | None = None,
        **options: object,
    ) -> None:
        super().__init__(**options)
        if combiner not in (None, *_COMBINERS):
            raise ValueError(f"combiner is {combiner!r}; use sum, mean or sqrtn")
        self.output_dim = output_dim
        self.embeddings_initializer = embeddings_initializer
        self.mask_zero = mask_zero
        self.combiner = combiner
        # The worker puts the parameter servers here.
        self.look_up: Callable[[tf.Tensor], tf.Tensor] = self._zeros

    def _zeros(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.zeros([tf.size(ids), self.output_dim])

    def describe_start(self) -> Message:
        """A row starts as offset + scale * x, where x is uniform from 0 to 1, or normal."""
        given = self.embeddings_initializer
        start: Any = keras.initializers.get("random_uniform" if given == "uniform" else given)
        kinds = keras.initializers
        if type(start) is kinds.RandomUniform:
            return {"offset": start.minval, "scale": start.maxval - start.minval}
        if type(start) is kinds.RandomNormal:
            return {"offset": start.mean, "scale": start.stddev, "normal": True}
        if type(start) in (kinds.Zeros, kinds.Ones, kinds.Constant):
            return {"offset": float(start(()))}
        raise RefusedError(
            f"the parameter server lacks the initializer {type(start).__name__} of {self.name}; "
            "use uniform, normal, zeros, ones or a constant"
        )

    def _rows(self, ids: tf.Tensor) -> tf.Tensor:
        rows = self.look_up(tf.reshape(tf.cast(ids, tf.int64), [-1]))
        return tf.cast(rows, self.compute_dtype)

    def call(self, ids: tf.Tensor | tf.SparseTensor | tf.RaggedTensor) -> tf.Tensor:
        if isinstance(ids, tf.RaggedTensor):
            ids = ids.to_sparse()
        if isinstance(ids, tf.SparseTensor):
            if self.combiner is None:
                raise ValueError(f"{self.name} has a sparse input; give it a combiner")
            rows = self._rows(ids.values)
            return _COMBINERS[self.combiner](rows, ids.indices[:, 0], ids.dense_shape[0])
        rows = tf.reshape(self._rows(ids), tf.concat([tf.shape(ids), [self.output_dim]], 0))
        return tf.ensure_shape(rows, ids.shape.concatenate(self.output_dim))

    def compute_output_spec(self, ids: keras.KerasTensor) -> keras.KerasTensor:
        is_combined = ids.sparse or getattr(ids, "ragged", False)
        shape = ids.shape[:1] if is_combined else ids.shape
        return keras.KerasTensor((*shape, self.output_dim), self.compute_dtype)

    def compute_mask(self, ids: tf.Tensor, mask: object = None) -> tf.Tensor | None:
        return keras.ops.not_equal(ids, 0) if self.mask_zero else None
