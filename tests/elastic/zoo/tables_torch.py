"""PyTorch: a table that grows, one that does not, and batch normalisation."""

import numpy as np
import torch

from wherry.elastic.torch_embedding import Embedding


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(1)
        self.table = Embedding(4)
        self.fixed = torch.nn.Embedding(2, 4, sparse=True)
        self.normal = torch.nn.BatchNorm1d(4, momentum=0.3)

    def forward(self, ids):
        return (self.table(-ids * 10**12) + self.normal(self.fixed(ids % 2))).sum(1)


# It is not symmetric, so the order of its arguments shows.
loss = torch.nn.PoissonNLLLoss()


def optimizer(parameters):
    return torch.optim.Adagrad(parameters, 0.5)


def dataset_fn(records, mode, metadata):
    ids = [int(row[0]) for row in records]
    return ids if mode == "prediction" else [(id, np.exp(np.float32(id % 3))) for id in ids]


def eval_metrics_fn():
    return {"error": lambda labels, predictions: abs(predictions - labels.log())}
