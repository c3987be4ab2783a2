"""A model that learns nothing but how often it has seen each record, in every kind of weight.

`hook` names a file whose text is run before each step, for a test to raise or wait in.
"""

import os
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from wherry.elastic.keras_embedding import Embedding

options = {}


class Counter(keras.Model):
    def __init__(self, records, group=1, hook=None, pipeline="dataset"):
        super().__init__(name="counter")
        options.update(group=group, hook=hook, pipeline=pipeline)
        self.records = records
        self.table = Embedding(1, embeddings_initializer="zeros", name="table")

    def build(self, shape):
        def counts(name, **more):
            return self.add_weight(shape=(self.records,), initializer="zeros", name=name, **more)

        self.dense = [counts(f"dense{i}") for i in range(3)]
        self.sparse = counts("sparse")
        self.state = counts("state", trainable=False)
        self.whole = counts("whole", trainable=False, dtype="int64")

    def call(self, ids, training=False):
        seen = tf.one_hot(ids, self.records)
        if training:
            self.state.assign_add(tf.reduce_sum(seen, 0))
            self.whole.assign_add(tf.cast(tf.reduce_sum(seen, 0), tf.int64))
        dense = [tf.linalg.matvec(seen, each) for each in self.dense]
        return tf.stack([*dense, tf.gather(self.sparse, ids), self.table(ids * 1_000_003)[:, 0]], 1)


def run_hook(ids):
    names = {"ids": ids, "os": os, "time": time, "here": Path(options["hook"]).parent}
    exec(Path(options["hook"]).read_text(), names)
    return np.float32(names.get("extra", 0))


def loss(labels, predictions):
    extra = tf.numpy_function(run_hook, [labels], tf.float32) if options["hook"] else 0
    return extra - tf.reduce_sum(predictions)


def optimizer():
    return keras.optimizers.SGD(float(options["group"]))


def dataset_fn(dataset, mode, metadata):
    dataset = dataset.map(lambda row: tf.strings.to_number(row[0], tf.int64))
    dataset = eval(options["pipeline"], {"dataset": dataset, "tf": tf})
    if mode == "prediction":
        return dataset
    return dataset.shuffle(100).map(lambda number: (number, number))


def eval_metrics_fn():
    return {"mean": lambda labels, predictions: predictions, "id": lambda labels, _: labels}


class Recorder:
    calls = 0

    def process(self, predictions, worker_id):
        print("processed")
        self.calls += 1
        if self.calls == 10:
            Path("halfway").touch()
        while Path("halfway").exists():
            time.sleep(0.01)
