"""Keras: a table that grows, under a sparse input, and dropout."""

import keras
import tensorflow as tf

from wherry.elastic.keras_embedding import Embedding


class Model(keras.Model):
    def __init__(self):
        super().__init__()
        self.table = Embedding(4, combiner="mean")
        self.dropout = keras.layers.Dropout(0.1)

    def call(self, ids, training=False):
        pairs = tf.RaggedTensor.from_tensor(tf.stack([-ids * 10**12, ids % 2 + 1], 1))
        return tf.reduce_sum(self.dropout(self.table(pairs), training=training), 1)


def loss(labels, predictions):
    return tf.reduce_mean((predictions - labels) ** 2)


def optimizer():
    return keras.optimizers.Adagrad(0.5)


def dataset_fn(dataset, mode, metadata):
    ids = dataset.map(lambda row: tf.strings.to_number(row[0], tf.int64))
    return ids if mode == "prediction" else ids.map(lambda id: (id, tf.cast(id % 3, tf.float32)))


def eval_metrics_fn():
    return {"error": lambda labels, predictions: abs(predictions - labels)}
