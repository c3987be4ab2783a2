"""A zoo's metrics under Keras. Their variables add up across tasks, as across replicas."""

from __future__ import annotations

from collections.abc import Iterable

import keras
import numpy as np
import tensorflow as tf

from wherry.elastic.framework import list_metrics
from wherry.elastic.zoo import Zoo


def _joined(results: list[tuple[object, object]]) -> list[tuple[object, object]]:
    """As one batch where their shapes allow, since an update takes as long for few as for many."""
    try:
        return [tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *results)]
    except (TypeError, ValueError, tf.errors.InvalidArgumentError):
        return results


class KerasMetrics:
    def __init__(self, zoo: Zoo) -> None:
        self._metrics = [
            (each, each.measure if isinstance(each.measure, keras.Metric) else keras.metrics.Mean())
            for each in list_metrics(zoo)
        ]

    def _variables(self) -> list[keras.Variable]:
        return [variable for _, keeper in self._metrics for variable in keeper.variables]

    def measure(self, results: Iterable[tuple[object, object]]) -> np.ndarray:
        """Takes (labels, outputs). The state is empty if there are none."""
        for _, keeper in self._metrics:
            keeper.reset_state()
        batches = _joined(list(results))
        for result in batches:
            for metric, keeper in self._metrics:
                if keeper is metric.measure:
                    keeper.update_state(*metric.choose(*result))
                else:
                    values = metric.measure(*metric.choose(*result))
                    keeper.update_state(tf.reshape(tf.cast(values, tf.float32), [-1]))
        state = [np.ravel(variable.numpy()) for variable in self._variables() if batches]
        return np.concatenate([np.empty(0), *state])

    def summarize(self, state: np.ndarray) -> dict[str, np.ndarray]:
        for variable in self._variables():
            part, state = np.split(state, [int(np.prod(variable.shape))])
            variable.assign(part.reshape(variable.shape))
        summary = {}
        for metric, keeper in self._metrics:
            result = keeper.result()
            if isinstance(result, dict):
                summary.update({f"{metric.name}_{k}": np.asarray(v) for k, v in result.items()})
            else:
                summary[metric.name] = np.asarray(result)
        return summary
