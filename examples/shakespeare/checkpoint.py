"""One file that holds the step, the weights and the optimizer's state."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf


@dataclass
class Checkpoint:
    path: Path
    variables: Sequence[tf.Variable]
    text_fingerprint: str

    def save(self, step: int) -> None:
        """A crash at any moment leaves either the old file or the new one."""
        values = [variable.numpy() for variable in self.variables]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez(file, *values, step=step, text=self.text_fingerprint)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.path)
        print(f"saved step {step}")

    def restore(self) -> int:
        """Returns the number of steps already taken."""
        if not self.path.exists():
            return 0
        with np.load(self.path) as saved:
            if saved["text"] != self.text_fingerprint:
                sys.exit(f"error: {self.path} was trained on another text; delete it to start over")
            for index, variable in enumerate(self.variables):
                variable.assign(saved[f"arr_{index}"])
            step = int(saved["step"])
        print(f"resumed from step {step}")
        return step
