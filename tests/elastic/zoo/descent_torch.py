"""The same in PyTorch, with a group of the optimizer for each set of options."""

import numpy as np
import torch

options = {}


class Descent(torch.nn.Module):
    def __init__(self, optimizer, groups):
        super().__init__()
        options.update(optimizer=optimizer, groups=groups)
        chance = torch.Generator().manual_seed(1)
        self.parts = torch.nn.ParameterList(torch.rand(1003, generator=chance) for _ in groups)
        self.seldom = torch.nn.Parameter(torch.rand(5, generator=chance))
        self.register_buffer("step", torch.zeros((), dtype=torch.int64))

    def forward(self, features):
        self.step += self.training
        used = [*self.parts, self.seldom] if self.step % 3 == 0 else self.parts
        return sum(((each - 3 - torch.sin(self.step)) ** 2).sum() for each in used) / 8


def optimizer(parameters):
    seldom, *parts = parameters
    groups = [{"params": [p], **each} for p, each in zip(parts, options["groups"], strict=True)]
    groups[0]["params"].append(seldom)
    return getattr(torch.optim, options["optimizer"])(groups, lr=0.01)


def loss(labels, predictions):
    return predictions


def dataset_fn(records, mode, metadata):
    return [(0.0, 0.0) for _ in records]


def train_plainly(kind, groups, steps, path):
    model = Descent(kind, groups)
    plain = optimizer(model.parameters())
    for _ in range(steps):
        plain.zero_grad()
        model(None).backward()
        plain.step()
    np.savez(path, **{name: each.numpy() for name, each in model.state_dict().items()})
