"""The network of mnist_subclass, in PyTorch."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Iterator

import torch
from torch import nn

from wherry.data import parse_example
from wherry.elastic import Mode


class CustomModel(nn.Module):
    def __init__(self, channels: int = 16) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, channels, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(channels, 2 * channels, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.BatchNorm2d(2 * channels, momentum=0.01),
            nn.Flatten(),
        )
        self.head = nn.Linear(2 * channels * 7 * 7, 10)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: dict[str, torch.Tensor]) -> torch.Tensor:
        # The head has many inputs. Smaller ones keep it from jumping with each batch.
        return self.head(self.layers(features["image"].unsqueeze(1)) / 4)


def loss(labels: torch.Tensor, predictions: torch.Tensor) -> torch.Tensor:
    return nn.functional.cross_entropy(predictions, labels)


def optimizer(parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
    return torch.optim.SGD(parameters, lr=0.02)


def dataset_fn(records: list[bytes], mode: str, metadata: object) -> Iterator[object]:
    if mode == Mode.TRAINING:
        records = random.sample(records, len(records))
    for example in map(parse_example, records):
        features = {"image": torch.from_numpy(example["image"]).reshape(28, 28) / 255}
        yield features if mode == Mode.PREDICTION else (features, example["label"][0])


def eval_metrics_fn() -> dict[str, Callable[[torch.Tensor, torch.Tensor], torch.Tensor]]:
    return {"accuracy": lambda labels, predictions: predictions.argmax(1) == labels}
