"""A PyTorch optimizer's settings, for the parameter server to carry out."""

from __future__ import annotations

import torch

from wherry.elastic.faults import RefusedError
from wherry.elastic.wire import Message


def _rule(kind: type, group: Message) -> Message:
    # Not issubclass: a subclass may compute anything.
    if kind is torch.optim.SGD:
        options = {key: group[key] for key in ("momentum", "dampening", "nesterov")}
        return {"rule": "momentum" if group["momentum"] else "sgd", **options}
    if kind is torch.optim.Adagrad:
        return {
            "rule": "adagrad",
            "initial": group["initial_accumulator_value"],
            "rateDecay": group["lr_decay"],
            "epsilon": group["eps"],
        }
    if kind in (torch.optim.Adam, torch.optim.AdamW):
        return {
            "rule": "amsgrad" if group["amsgrad"] else "adam",
            "beta1": float(group["betas"][0]),
            "beta2": float(group["betas"][1]),
            "epsilon": group["eps"],
        }
    raise RefusedError(
        f"the parameter server lacks the optimizer {kind.__name__}; use PyTorch's own SGD, "
        "Adagrad, Adam or AdamW"
    )


def describe_optimizer(optimizer: torch.optim.Optimizer) -> list[Message]:
    """One description for each of its groups."""
    kind = type(optimizer)
    descriptions = []
    for group in getattr(optimizer, "param_groups", [{}]):
        rule = _rule(kind, group)
        if group.get("differentiable"):
            raise RefusedError("the parameter server lacks differentiable=True; leave it out")
        is_decoupled = kind is torch.optim.AdamW or group.get("decoupled_weight_decay")
        decay = {"decay" if is_decoupled else "l2": group["weight_decay"]}
        descriptions.append({"framework": "torch", "maximize": group["maximize"], **rule, **decay})
    return descriptions
