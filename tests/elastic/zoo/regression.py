"""An ordinary Keras model. Its middle layer is large enough to be pushed as a product."""

import keras
import numpy as np
import tensorflow as tf

from wherry.elastic.callbacks import LearningRateScheduler, MaxStepsStopping

RECORDS = 12


def model():
    keras.utils.set_random_seed(1)
    given = keras.Input((2,), name="point")
    hidden = keras.layers.Dense(301, "tanh", kernel_regularizer="l2", name="first")(given)
    hidden = keras.layers.BatchNormalization(name="normal")(hidden)
    hidden = keras.layers.Dense(2003, "tanh", name="middle")(hidden)
    return keras.Model(given, keras.layers.Dense(1, name="last")(hidden))


def loss(labels, predictions):
    return tf.reduce_mean((predictions - labels) ** 2)


def optimizer():
    return keras.optimizers.Adam(1e-4, epsilon=1e-4)


def example(number):
    return {"point": tf.stack([tf.sin(number), tf.cos(3 * number)], -1)}, number[..., None] / 10


def dataset_fn(dataset, mode, metadata):
    examples = dataset.map(lambda row: example(tf.strings.to_number(row[0])))
    return examples.map(lambda features, _: features) if mode == "prediction" else examples


def endless(dataset, mode, metadata):
    return dataset_fn(dataset, mode, metadata).repeat()


def eval_metrics_fn():
    return {
        "rmse": keras.metrics.RootMeanSquaredError(),
        "error": lambda labels, predictions: abs(predictions - labels),
    }


def broken_metrics():
    return {"broken": lambda labels, predictions: labels["missing"]}


class Reporter(keras.callbacks.Callback):
    def on_train_batch_begin(self, version, logs=None):
        print(f"begins {version}")

    def on_train_end(self, logs=None):
        print(f"ends with {self.model.count_params()} numbers")


def scheduled():
    rate = LearningRateScheduler(lambda version: 0.1 if version < 3 else 0)
    return [rate, MaxStepsStopping(6), Reporter()]


def by_epoch():
    return [keras.callbacks.EarlyStopping()]


def train_plainly(steps, path):
    plain = model()
    plain.compile(optimizer(), loss)
    features, labels = example(tf.range(RECORDS, dtype=tf.float32))
    for _ in range(steps):
        plain.train_on_batch(features["point"], labels)
    outputs = {"outputs": plain(features["point"]), "labels": labels, "points": features["point"]}
    np.savez(path, **outputs, **{each.path: each.numpy() for each in plain.weights})


def steep(labels, predictions):
    return tf.reduce_sum(tf.sqrt(0 * predictions))


def skipping(dataset, mode, metadata):
    return dataset_fn(dataset.skip(1), mode, metadata)


def adapting(dataset, mode, metadata):
    keras.layers.StringLookup().adapt(dataset)
    return dataset_fn(dataset, mode, metadata)


def with_own_step():
    class Stepper(keras.Sequential):
        def train_step(self, data):
            raise AssertionError

    return Stepper([keras.layers.Dense(1)])
