"""Grows one set of boosted trees over rows that are spread across the workers."""

import argparse
import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import xgboost
from xgboost import collective
from xgboost.tracker import RabitTracker

ROWS_PER_WORKER = 20_000


@contextmanager
def cluster(rank: int, world_size: int) -> Iterator[None]:
    """Joins the other workers. Rank 0 also runs the tracker that introduces them."""
    if world_size == 1:
        yield
        return
    host, port = socket.gethostbyname(os.environ["MASTER_ADDR"]), int(os.environ["MASTER_PORT"])
    if rank == 0:
        tracker = RabitTracker(world_size, host_ip=host, port=port, sortby="task")
        tracker.start()
    with collective.CommunicatorContext(
        dmlc_tracker_uri=host,
        dmlc_tracker_port=port,
        dmlc_task_id=f"{rank:05}",  # padded, because the tracker sorts these as text
        dmlc_retry=8,  # rank 0 may start late
    ):
        yield
    if rank == 0:
        tracker.wait_for()


def make_rows(seed: int) -> xgboost.DMatrix:
    """Points in a cube, labelled by whether they are inside a ball."""
    points = np.random.default_rng(seed).uniform(-1, 1, (ROWS_PER_WORKER, 3))
    return xgboost.DMatrix(points, label=np.linalg.norm(points, axis=1) < 1)


class PrintLoss(xgboost.callback.TrainingCallback):
    def after_iteration(
        self, model: xgboost.Booster, epoch: int, evals_log: dict[str, dict[str, list[float]]]
    ) -> bool:
        if (epoch + 1) % 10 == 0:
            print(f"step={epoch + 1} loss={evals_log['held_out']['logloss'][-1]:.4f}")
        return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="trees to grow (%(default)s)")
    steps = parser.parse_args().steps

    rank, world_size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    with cluster(rank, world_size):
        print(f"rank {collective.get_rank()} of {collective.get_world_size()}")
        model = xgboost.train(
            {"objective": "binary:logistic", "max_depth": 5},
            make_rows(seed=rank),
            num_boost_round=steps,
            evals=[(make_rows(seed=world_size + rank), "held_out")],
            verbose_eval=False,
            callbacks=[PrintLoss()],
        )
        print(f"weights_sha256={hashlib.sha256(model.save_raw()).hexdigest()}")


if __name__ == "__main__":
    main()
