"""A zoo's metrics under Keras. Their variables add up across tasks, as across replicas."""

from __future__ import annotations

from collections.abc import Iterable

import keras
import numpy as np
import tensorflow as tf

from wherry.elastic.framework import list_metrics
from wherry.elastic.zoo import Zoo

# Labels, outputs, and their mask or ().
Result = tuple[object, object, object]


def _joined(results: list[Result]) -> list[Result]:
    """As one batch where their shapes allow, since an update takes as long for few as for many."""
    try:
        return [tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), *results)]
    except (TypeError, ValueError, tf.errors.InvalidArgumentError):
        return results


class KerasMetrics:
    def __init__(self, zoo: Zoo, output_names: list[str]) -> None:
        self._output_names = output_names
        self._metrics = [
            (each, each.measure if isinstance(each.measure, keras.Metric) else keras.metrics.Mean())
            for each in list_metrics(zoo)
        ]

    def _variables(self) -> list[keras.Variable]:
        return [variable for _, keeper in self._metrics for variable in keeper.variables]

    def measure(self, results: Iterable[Result]) -> np.ndarray:
        """The state is empty if there are none."""
        for _, keeper in self._metrics:
            keeper.reset_state()
        batches = _joined(list(results))
        for labels, outputs, mask in batches:
            for metric, keeper in self._metrics:
                pair = metric.choose(labels, outputs, self._output_names)
                if keeper is metric.measure:
                    keeper.update_state(
                        *pair, **{"sample_weight": mask} if tf.is_tensor(mask) else {}
                    )
                    continue
                values = tf.cast(metric.measure(*pair), tf.float32)
                if tf.is_tensor(mask) and values.shape.rank >= tf.rank(mask):
                    values = tf.boolean_mask(values, tf.cast(mask, tf.bool))
                keeper.update_state(tf.reshape(values, [-1]))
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
