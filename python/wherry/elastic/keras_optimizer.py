"""A Keras optimizer's settings, for the parameter server to carry out."""

from __future__ import annotations

import keras

from wherry.elastic.faults import RefusedError
from wherry.elastic.wire import Message

_LACKING = (
    "clipnorm",
    "global_clipnorm",
    "use_ema",
    "loss_scale_factor",
    "gradient_accumulation_steps",
)


def _rule(optimizer: keras.Optimizer) -> Message:
    # Not isinstance: a subclass may compute anything.
    kind = type(optimizer)
    if kind is keras.optimizers.SGD:
        rule = "momentum" if optimizer.momentum else "sgd"
        return {"rule": rule, "momentum": optimizer.momentum, "nesterov": bool(optimizer.nesterov)}
    if kind is keras.optimizers.Adagrad:
        initial = optimizer.initial_accumulator_value
        return {"rule": "adagrad", "initial": initial, "epsilon": optimizer.epsilon}
    if kind in (keras.optimizers.Adam, keras.optimizers.AdamW):
        return {
            "rule": "amsgrad" if optimizer.amsgrad else "adam",
            "beta1": float(optimizer.beta_1),
            "beta2": float(optimizer.beta_2),
            "epsilon": optimizer.epsilon,
        }
    raise RefusedError(
        f"the parameter server lacks the optimizer {kind.__name__}; use Keras' own SGD, Adagrad, "
        "Adam or AdamW"
    )


def describe_optimizer(optimizer: keras.Optimizer) -> list[Message]:
    """Two descriptions: for the weights that decay, and for those that do not."""
    rule = _rule(optimizer)
    for option in _LACKING:
        if getattr(optimizer, option, None):
            raise RefusedError(
                f"the parameter server lacks {option}, which {type(optimizer).__name__} was given; "
                "leave it out (it has clipvalue, weight_decay and --grads_to_wait)"
            )
    plain = {"framework": "keras", "clip": min(optimizer.clipvalue or 0, 1e38), **rule}
    return [{**plain, "decay": optimizer.weight_decay or 0}, plain]


def optimizer_groups(optimizer: keras.Optimizer, variables: list[keras.Variable]) -> list[int]:
    for variable in variables:
        for option in "constraint", "overwrite_with_gradient":
            if getattr(variable, option, None):
                raise RefusedError(
                    f"{variable.path} has a {option}, which the parameter server lacks; remove it"
                )
    if not optimizer.weight_decay:
        return [0] * len(variables)
    optimizer.build(variables)
    return [0 if optimizer._use_weight_decay(variable) else 1 for variable in variables]
