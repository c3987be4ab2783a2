"""Predicts a click from four ids and two numbers, read from the CSV that make_clicks.py writes.

The ids are any 64-bit numbers. A table makes the row for an id when it first meets it.
"""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from wherry.data import Metadata
from wherry.elastic import Mode
from wherry.elastic.keras_embedding import Embedding

IDS = ("user", "item", "category", "site")
NUMBERS = ("price", "position")
LABEL = "clicked"


class CustomModel(tf.keras.Model):
    """`make_table(width)` gives a layer that turns each id into so many numbers."""

    def __init__(
        self,
        width: int = 16,
        make_table: Callable[[int], tf.keras.layers.Layer] = Embedding,
        **options: object,
    ) -> None:
        super().__init__(**options)
        self.tables = [make_table(width) for _ in IDS]
        self.hidden = tf.keras.layers.Dense(64, activation="relu")
        self.head = tf.keras.layers.Dense(1)

    def call(self, features: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        vectors = [self.tables[at](features[name]) for at, name in enumerate(IDS)]
        return self.head(self.hidden(tf.concat([*vectors, features["numbers"]], axis=1)))[:, 0]


def loss(labels: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels, predictions))


def optimizer() -> tf.keras.optimizers.Optimizer:
    return tf.keras.optimizers.Adagrad(0.1)


def dataset_fn(dataset: tf.data.Dataset, mode: str, metadata: Metadata) -> tf.data.Dataset:
    columns = metadata.column_names or [*IDS, *NUMBERS, LABEL]

    def parse(rows: tf.Tensor) -> object:
        def column(name: str, dtype: tf.DType = tf.float32) -> tf.Tensor:
            return tf.strings.to_number(rows[:, columns.index(name)], dtype)

        features = {name: column(name, tf.int64) for name in IDS}
        features["numbers"] = (
            tf.math.log1p(tf.stack([column(name) for name in NUMBERS], axis=1)) - 2
        )
        return features if mode == Mode.PREDICTION else (features, column(LABEL))

    # Parsing many rows in one call is much quicker than one at a time.
    return dataset.batch(1024).map(parse).unbatch()


def eval_metrics_fn() -> dict[str, object]:
    return {
        "accuracy": tf.keras.metrics.BinaryAccuracy(threshold=0),
        "auc": tf.keras.metrics.AUC(from_logits=True),
    }
