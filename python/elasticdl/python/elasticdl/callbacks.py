"""The callbacks that a zoo's `callbacks()` may return."""

from wherry.elastic.callbacks import LearningRateScheduler, MaxStepsStopping

__all__ = ["LearningRateScheduler", "MaxStepsStopping"]
