"""A small convolutional network for 28 by 28 pictures of ten kinds, such as MNIST's."""

from __future__ import annotations

from collections.abc import Callable

import tensorflow as tf

from wherry.elastic import Mode


def convolution(channels: int, size: int, seed: int) -> tf.keras.layers.Layer:
    # With a seed, every run starts from the same weights, so runs can be compared.
    start = tf.keras.initializers.GlorotUniform(seed)
    return tf.keras.layers.Conv2D(
        channels, size, strides=2, padding="same", activation="relu", kernel_initializer=start
    )


class CustomModel(tf.keras.Model):
    def __init__(self, channels: int = 16, **options: object) -> None:
        super().__init__(**options)
        self.first = convolution(channels, 5, seed=1)
        self.second = convolution(2 * channels, 3, seed=2)
        self.normalise = tf.keras.layers.BatchNormalization()
        self.flatten = tf.keras.layers.Flatten()
        self.head = tf.keras.layers.Dense(10, kernel_initializer="zeros")

    def call(self, features: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        hidden = self.second(self.first(features["image"][..., tf.newaxis]))
        hidden = self.normalise(hidden, training=training)
        # The head has many inputs. Smaller ones keep it from jumping with each batch.
        return self.head(self.flatten(hidden) / 4)


def loss(labels: tf.Tensor, predictions: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, predictions))


def optimizer() -> tf.keras.optimizers.Optimizer:
    # At a steady rate, the last few batches move the accuracy by a point either way.
    return tf.keras.optimizers.SGD(tf.keras.optimizers.schedules.InverseTimeDecay(0.1, 200, 1))


def dataset_fn(dataset: tf.data.Dataset, mode: str, metadata: object) -> tf.data.Dataset:
    fields = {"image": tf.io.FixedLenFeature([28, 28], tf.float32)}
    if mode != Mode.PREDICTION:
        fields["label"] = tf.io.FixedLenFeature([], tf.int64)

    def parse(records: tf.Tensor) -> object:
        parsed = tf.io.parse_example(records, fields)
        features = {"image": parsed["image"] / 255}
        return features if mode == Mode.PREDICTION else (features, parsed["label"])

    if mode == Mode.TRAINING:
        dataset = dataset.shuffle(1024)
    # Parsing many records in one call is much quicker than one at a time.
    return dataset.batch(256).map(parse).unbatch()


def eval_metrics_fn() -> dict[str, Callable[[tf.Tensor, tf.Tensor], tf.Tensor]]:
    return {"accuracy": lambda labels, predictions: tf.equal(tf.argmax(predictions, 1), labels)}
