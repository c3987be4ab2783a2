"""The base of a zoo's `PredictionOutputsProcessor`."""

import abc


class BasePredictionOutputsProcessor(abc.ABC):
    @abc.abstractmethod
    def process(self, predictions: object, worker_id: int) -> None:
        """Receives the model's outputs for one minibatch."""
