"""A Keras model whose gradient depends on its weights and the step, but not on the records."""

import keras
import numpy as np
import tensorflow as tf

options = {}
# Not a multiple of any vector's width. The first is large enough to be shared among threads.
SIZES = (600_001, 37)


class Descent(keras.Model):
    def __init__(self, optimizer, sizes=SIZES):
        super().__init__(name="descent")
        options["optimizer"] = optimizer
        chance = np.random.default_rng(1)

        def weight(name, *shape):
            made = self.add_weight(shape=shape, name=name)
            made.assign(chance.uniform(-1, 1, shape))
            return made

        self.parts = [weight(f"part{i}", size) for i, size in enumerate(sizes)]
        self.rows = weight("rows", 11, 3)
        self.step = self.add_weight(shape=(), initializer="zeros", trainable=False, name="step")

    def call(self, features, training=False):
        if training:
            self.step.assign_add(1.0)
        target = 3 + tf.sin(self.step)
        rows = tf.gather(self.rows, tf.cast([self.step % 11, self.step % 4, 2], tf.int32))
        return tf.add_n([tf.reduce_sum((each - target) ** 2) for each in (*self.parts, rows)]) / 8


def without_decay(optimizer, name):
    optimizer.exclude_from_weight_decay(var_names=[name])
    return optimizer


def optimizer():
    names = {"without_decay": without_decay, **vars(keras.optimizers)}
    return eval(options["optimizer"], names)


def loss(labels, predictions):
    return predictions


def dataset_fn(dataset, mode, metadata):
    return dataset.map(lambda row: (0.0, 0.0))


def train_plainly(text, steps, path):
    model, plain = Descent(text), optimizer()

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            value = model(tf.zeros(1), training=True)
        # Given rows, Keras 3 would square each use of a repeated one instead of their sum.
        gradients = map(tf.convert_to_tensor, tape.gradient(value, model.trainable_weights))
        plain.apply(list(gradients), model.trainable_weights)

    for _ in range(steps):
        step()
    np.savez(path, **{each.name: each.numpy() for each in model.weights})
