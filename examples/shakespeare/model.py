"""A small network that predicts the next character, and its optimizer.

Both are plain `tf.Module`s, because Keras 3 does not work under ParameterServerStrategy.
"""

import hashlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import tensorflow as tf

from corpus import CONTEXT, Corpus

EMBEDDING = 16
HIDDEN = 192


class Model(tf.Module):
    def __init__(self, alphabet_size: int) -> None:
        super().__init__()
        random = np.random.default_rng(0)

        def normal(rows: int, columns: int, deviation: float) -> tf.Variable:
            return tf.Variable(random.normal(0, deviation, (rows, columns)), dtype=tf.float32)

        widths = [CONTEXT * EMBEDDING, HIDDEN, HIDDEN, alphabet_size]
        self.embedding = normal(alphabet_size, EMBEDDING, 0.3)
        self.kernels = [normal(rows, columns, rows**-0.5) for rows, columns in pairwise(widths)]
        self.biases = [tf.Variable(tf.zeros(width)) for width in widths[1:]]

    @tf.function
    def logits(self, contexts: tf.Tensor) -> tf.Tensor:
        # Fetching the whole table from a parameter server costs less than a row a character.
        embedded = tf.gather(tf.identity(self.embedding), contexts)
        values = tf.reshape(embedded, (-1, CONTEXT * EMBEDDING))
        for kernel, bias in zip(self.kernels[:-1], self.biases[:-1], strict=True):
            values = tf.nn.relu(values @ kernel + bias)
        return values @ self.kernels[-1] + self.biases[-1]

    def loss(self, windows: tf.Tensor) -> tf.Tensor:
        """Nats a character, over the last character of each window."""
        logits = self.logits(windows[:, :-1])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(windows[:, -1], logits)
        return tf.reduce_mean(losses)

    def mean_loss(self, windows: np.ndarray) -> float:
        chunks = np.split(windows, range(4096, len(windows), 4096))
        return sum(float(self.loss(chunk)) * len(chunk) for chunk in chunks) / len(windows)

    def sample(self, corpus: Corpus, length: int = 400, temperature: float = 0.7) -> str:
        random = np.random.default_rng(0)
        codes = list(corpus.training[:CONTEXT])
        while len(codes) < length:
            logits = self.logits(np.array([codes[-CONTEXT:]], np.int32))[0].numpy()
            # The largest logit after Gumbel noise is a draw from the softmax.
            codes.append(np.argmax(logits / temperature + random.gumbel(size=len(logits))))
        return "".join(corpus.alphabet[code] for code in codes)

    def sha256(self) -> str:
        return hashlib.sha256(b"".join(v.numpy().tobytes() for v in self.variables)).hexdigest()


class Adam(tf.Module):
    def __init__(self, weights: Sequence[tf.Variable]) -> None:
        super().__init__()
        self.weights = list(weights)
        self.means = [tf.Variable(tf.zeros(weight.shape)) for weight in weights]
        self.squares = [tf.Variable(tf.zeros(weight.shape)) for weight in weights]

    def apply(
        self,
        strategy: tf.distribute.Strategy,
        gradients: Sequence[tf.Tensor],
        step: tf.Tensor,
        rate: tf.Tensor,
    ) -> None:
        def update(
            weight: tf.Variable, mean: tf.Variable, square: tf.Variable, gradient: tf.Tensor
        ) -> None:
            # One fused operation that runs beside the variables: only the gradient travels.
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=square.handle,
                grad=gradient,
                lr=rate,
                beta1=0.9,
                beta2=0.99,
                beta1_power=0.9**step,
                beta2_power=0.99**step,
                epsilon=1e-8,
                use_locking=True,
            )

        for weight, *rest in zip(self.weights, self.means, self.squares, gradients, strict=True):
            strategy.extended.update(weight, update, args=tuple(rest))
