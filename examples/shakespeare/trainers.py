"""The two ways to take training steps, and the choice between them by TF_CONFIG."""

import signal
import sys
from abc import ABC, abstractmethod

import numpy as np
import tensorflow as tf

from corpus import Corpus
from model import Adam, Model


class Trainer(ABC):
    """Owns the model, and trains it on part `index` of `count` parts of the text."""

    def __init__(self, strategy: tf.distribute.Strategy, corpus: Corpus, index: int, count: int):
        self.strategy = strategy
        self.corpus = corpus
        self.index = index
        self.count = count
        self.part = corpus.part(index, count)
        self.interrupted = False
        with strategy.scope():
            self.model = Model(len(corpus.alphabet))
            self.optimizer = Adam(self.model.variables)

    def gradients(self, windows: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        with tf.GradientTape() as tape:
            loss = self.model.loss(windows)
        gradients = tape.gradient(loss, self.model.variables)
        # The embedding's gradient is sparse until it is converted.
        return loss, [tf.convert_to_tensor(gradient) for gradient in gradients]

    def held_out_loss(self) -> float:
        return self.model.mean_loss(self.corpus.held_out_windows())

    @abstractmethod
    def train(self, rates: dict[int, float], batch_size: int) -> list[float]:
        """Takes each step at its learning rate, unless interrupted, and returns the losses."""

    @abstractmethod
    def wait_for_peers(self) -> None:
        """Returns once it is safe to exit."""


class AllReduceTrainer(Trainer):
    """One worker or several, in lockstep. Each applies the mean of everyone's gradients."""

    def __init__(self, strategy: tf.distribute.Strategy, corpus: Corpus, index: int, count: int):
        super().__init__(strategy, corpus, index, count)
        self.wants_to_stop = False
        signal.signal(signal.SIGTERM, self.ask_to_stop)

    def ask_to_stop(self, *_: object) -> None:
        self.wants_to_stop = True

    @tf.function
    def step(
        self, windows: tf.Tensor, step: tf.Tensor, rate: tf.Tensor, stop: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        def average_over_workers() -> list[tf.Tensor]:
            loss, gradients = self.gradients(windows)
            # One message a step. It carries the votes to stop, so all stop at the same step.
            parts = [loss, stop, *gradients]
            packed = tf.concat([tf.reshape(part, [-1]) for part in parts], 0)
            mean = tf.distribute.get_replica_context().all_reduce("MEAN", packed)
            pieces = tf.split(mean, [tf.size(part) for part in parts])
            return [tf.reshape(new, tf.shape(old)) for new, old in zip(pieces, parts, strict=True)]

        means = self.strategy.run(average_over_workers)
        loss, votes, *gradients = self.strategy.experimental_local_results(means)[0]
        self.optimizer.apply(self.strategy, gradients, step, rate)
        return loss, votes

    def train(self, rates: dict[int, float], batch_size: int) -> list[float]:
        losses = []
        for step, rate in rates.items():
            windows = self.corpus.batch(self.part, step, max(1, batch_size // self.count))
            loss, votes = self.step(windows, *np.float32([step, rate, self.wants_to_stop]))
            losses.append(float(loss))
            if float(votes) > 0:
                self.interrupted = True
                break
        return losses

    def wait_for_peers(self) -> None:
        self.strategy.reduce("SUM", self.strategy.run(tf.function(lambda: tf.ones([]))), axis=None)


class ParameterServerTrainer(Trainer):
    """The chief, which hands steps to whichever worker is free.

    SIGTERM ends it at once. The servers that hold the variables are stopping at the same
    moment, so the last periodic checkpoint is the newest that is safe.
    """

    def __init__(self, strategy: tf.distribute.Strategy, corpus: Corpus):
        super().__init__(strategy, corpus, index=0, count=1)
        self.coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)

    @tf.function
    def step(self, windows: tf.Tensor, step: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        loss, gradients = self.strategy.run(self.gradients, (windows,))
        self.optimizer.apply(self.strategy, gradients, step, rate)
        return loss

    def train(self, rates: dict[int, float], batch_size: int) -> list[float]:
        losses = []
        for step, rate in rates.items():
            windows = self.corpus.batch(self.part, step, batch_size)
            arguments = tuple(map(tf.constant, (windows, float(step), rate)))
            losses.append(self.coordinator.schedule(self.step, arguments))
        self.coordinator.join()
        return [float(loss) for loss in self.coordinator.fetch(losses)]

    def wait_for_peers(self) -> None:
        """Workers and parameter servers have nothing of their own to finish."""


def join_cluster(corpus: Corpus) -> Trainer:
    """Takes the role that TF_CONFIG gives. A plain server never returns from here."""
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver(rpc_layer="grpc")
    cluster = resolver.cluster_spec().as_dict()
    role, index = resolver.task_type, resolver.task_id
    if not cluster:
        return AllReduceTrainer(tf.distribute.get_strategy(), corpus, index=0, count=1)
    if unknown := {*cluster, role} - {"chief", "worker", "ps"}:
        sys.exit(f"error: this example has no role {unknown.pop()}; use chief, worker and ps")

    if "ps" not in cluster:
        chiefs = len(cluster.get("chief", []))
        count = chiefs + len(cluster.get("worker", []))
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
        return AllReduceTrainer(strategy, corpus, index + chiefs * (role == "worker"), count)

    if "chief" not in cluster or "worker" not in cluster:
        sys.exit("error: parameter servers need a chief and a worker; add the missing role")
    if role != "chief":
        print(f"serving as {role} {index} until the job ends")
        tf.distribute.Server(cluster, job_name=role, task_index=index, protocol="grpc").join()
    return ParameterServerTrainer(tf.distribute.ParameterServerStrategy(resolver), corpus)
