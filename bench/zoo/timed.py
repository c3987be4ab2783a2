"""The models that the elastic benchmarks train, with plain SGD. They run under tf-keras too."""

import os
import sys
import time
from pathlib import Path

import tensorflow as tf

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples" / "model_zoo"))

from mnist_subclass import mnist_subclass
from recommender import recommender

mnist = mnist_subclass.CustomModel
clicks = recommender.CustomModel
mnist_loss, mnist_input = mnist_subclass.loss, mnist_subclass.dataset_fn
dense_loss, dense_input = mnist_loss, mnist_input
clicks_loss, clicks_input = recommender.loss, recommender.dataset_fn


class Dense(tf.keras.Model):
    """10.07 million parameters."""

    def __init__(self) -> None:
        super().__init__()
        self.first = tf.keras.layers.Dense(2800, activation="relu")
        self.second = tf.keras.layers.Dense(2800, activation="relu")
        self.head = tf.keras.layers.Dense(10)

    def call(self, features: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        return self.head(self.second(self.first(tf.reshape(features["image"], [-1, 784]))))


dense = Dense


class FixedTable(tf.keras.layers.Layer):
    """For the peers, which have no table that grows."""

    ROWS = 100_000

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = tf.keras.layers.Embedding(self.ROWS, width)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return self.table(ids % self.ROWS)


def optimizer() -> tf.keras.optimizers.Optimizer:
    return tf.keras.optimizers.SGD(0.005)


class StepClock:
    """Writes the time of each step to a file for this process."""

    def __init__(self) -> None:
        self.file = Path(os.environ["STEP_TIMES"], str(os.getpid())).open("w", buffering=1)  # noqa: SIM115

    def on_train_batch_begin(self, version: int) -> None:
        print(time.monotonic(), file=self.file)


def step_clock() -> list[StepClock]:
    return [StepClock()]
