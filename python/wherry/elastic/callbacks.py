"""What a zoo's `callbacks()` may return, beside objects of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from wherry.elastic.faults import RefusedError

# Workers see neither epochs nor whole steps.
_NEVER_CALLED = ("on_epoch_begin", "on_epoch_end", "on_train_batch_end", "on_batch_end")


class LearningRateScheduler:
    """Sets the learning rate to `schedule(version)`."""

    def __init__(self, schedule: Callable[[int], float]) -> None:
        self.schedule = schedule


class MaxStepsStopping:
    """Ends training after `max_steps` minibatches."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps = max_steps


def _defines(callback: object, hook: str) -> bool:
    """Keras' base class has every hook, and does nothing in it."""
    method = getattr(callback, hook, None)
    return method is not None and not getattr(method, "__qualname__", "").startswith("Callback.")


class Callbacks:
    def __init__(self, callbacks: Iterable[Any]) -> None:
        self.schedule: Callable[[int], float] | None = None
        self.max_steps = 0
        self.own: list[Any] = []
        for callback in callbacks:
            if isinstance(callback, LearningRateScheduler):
                self.schedule = callback.schedule
            elif isinstance(callback, MaxStepsStopping):
                self.max_steps = int(callback.max_steps)
            else:
                self.own.append(callback)
            for hook in _NEVER_CALLED:
                if _defines(callback, hook):
                    raise RefusedError(
                        f"the callback {type(callback).__name__} needs {hook}, which elastic "
                        "training never calls; use on_train_batch_begin, on_task_end or "
                        "on_train_end, or those of wherry.elastic.callbacks"
                    )

    def call(self, hook: str, *arguments: object) -> None:
        for callback in self.own:
            if hasattr(callback, hook):
                getattr(callback, hook)(*arguments)
