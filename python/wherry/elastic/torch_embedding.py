"""A PyTorch embedding whose rows are made on demand, on the parameter servers."""

from __future__ import annotations

from collections.abc import Callable

import torch


class Embedding(torch.nn.Module):
    """Maps any 64-bit ids to rows of `output_dim`, which start as torch.nn.Embedding's do."""

    def __init__(self, output_dim: int) -> None:
        super().__init__()
        self.output_dim = output_dim
        # It has no numbers. The rows are trained by whichever group of the optimizer it is put in.
        self.weight = torch.nn.Parameter(torch.empty(0, output_dim))
        # The worker puts the parameter servers here.
        self.look_up: Callable[[torch.Tensor], torch.Tensor] = self._stored_rows
        self.ids: torch.Tensor
        self.register_buffer("ids", torch.empty(0, dtype=torch.int64))

    def _stored_rows(self, ids: torch.Tensor) -> torch.Tensor:
        """From an exported model's own rows. Unknown ids give zeros."""
        if not len(self.ids):
            return self.weight.new_zeros(len(ids), self.output_dim)
        places = torch.searchsorted(self.ids, ids).clamp(max=len(self.ids) - 1)
        return self.weight[places] * (self.ids[places] == ids)[:, None]

    def _load_from_state_dict(
        self, state: dict[str, torch.Tensor], prefix: str, *rest: object
    ) -> None:
        if prefix + "ids" in state:
            self.ids = self.ids.new_empty(state[prefix + "ids"].shape)
            self.weight.data = self.weight.new_empty(len(self.ids), self.output_dim)
        super()._load_from_state_dict(state, prefix, *rest)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.look_up(ids.reshape(-1).long()).reshape(*ids.shape, self.output_dim)
