"""Keras features that rest on more than the weights: a mask, adapted constants, a global seed."""

import keras
import numpy as np
import tensorflow as tf


def model(centre=3):
    keras.utils.set_random_seed(1)
    given = keras.Input((4,), dtype="int64")
    normal = keras.layers.Normalization(axis=None)
    normal.supports_masking = True
    normal.adapt(np.float32([centre - 1, centre + 1]))
    ones = keras.layers.Embedding(3, 1, mask_zero=True, embeddings_initializer="ones")
    return keras.Model(given, normal(ones(given)))


def loss(labels, predictions):
    return keras.losses.mean_squared_error(labels, predictions)


def optimizer():
    return keras.optimizers.SGD(0.0)


def dataset_fn(dataset, mode, metadata):
    """Under the mask, the label is one more than the output."""

    def example(row):
        with tf.control_dependencies([tf.print("drew", tf.random.uniform([], dtype=tf.float64))]):
            return tf.identity(np.int64([1, 2, 0, 0])), np.float32([[-1], [-1], [50], [50]])

    return dataset.map(example)


def eval_metrics_fn():
    return {"own": keras.metrics.MeanAbsoluteError(), "plain": lambda y, p: abs(y - p)}
