"""Learns to tell spiral arms apart with DistributedDataParallel, on points that it makes.

Runs alone, with RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT set, or under torchrun.
"""

import argparse
import hashlib
import math
import os
from pathlib import Path

import torch
from torch import distributed, nn

ARMS = 3
BATCH_SIZE = 256


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--steps", type=int, default=500, help="steps to train for (%(default)s)")
    flag("--checkpoint-every", type=int, default=100, help="in steps (%(default)s)")
    flag("--log-every", type=int, default=100, help="in steps (%(default)s)")
    flag("--output", default="output", help="checkpoint folder, if $WHERRY_OUTPUT is not set")
    flags = parser.parse_args()
    if min(flags.steps, flags.checkpoint_every, flags.log_every) < 1:
        parser.error("--steps, --checkpoint-every and --log-every must be 1 or more")
    return flags


def make_batch(seed: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    random = torch.Generator().manual_seed(seed)
    arm = torch.randint(ARMS, (BATCH_SIZE,), generator=random)
    radius = torch.rand(BATCH_SIZE, generator=random)
    noise = torch.randn(BATCH_SIZE, generator=random)
    angle = 2 * math.pi * (arm / ARMS + radius) + 0.25 * noise
    points = torch.stack([radius * angle.cos(), radius * angle.sin()], dim=1)
    return points.to(device), arm.to(device)


def pick_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")))
    return torch.device("cuda", torch.cuda.current_device())


def save(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    """A crash at any moment leaves either the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
    with partial.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    print(f"saved step {step}")


def restore(path: Path, model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Returns the number of steps already taken."""
    if not path.exists():
        return 0
    state = torch.load(path, map_location="cpu")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    print(f"resumed from step {state['step']}")
    return int(state["step"])


def main() -> None:
    flags = parse_flags()
    rank, world_size = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    device = pick_device()
    print(f"rank {rank} of {world_size} on {device}")

    torch.manual_seed(0)
    layers = nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, ARMS)
    model = nn.Sequential(*layers).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    checkpoint = Path(os.environ.get("WHERRY_OUTPUT") or flags.output) / "checkpoint.pt"
    steps_taken = restore(checkpoint, model, optimizer)

    forward = model
    if world_size > 1:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        forward = nn.parallel.DistributedDataParallel(model)

    for step in range(steps_taken + 1, flags.steps + 1):
        # The step and the rank decide the data, so a resumed run carries on where it stopped.
        points, arms = make_batch(step * world_size + rank, device)
        loss = nn.functional.cross_entropy(forward(points), arms)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % flags.log_every == 0 or step == flags.steps:
            print(f"step={step} loss={loss.item():.4f}")
        if rank == 0 and (step % flags.checkpoint_every == 0 or step == flags.steps):
            save(checkpoint, model, optimizer, step)

    weights = nn.utils.parameters_to_vector(model.parameters()).detach().cpu().numpy()
    print(f"weights_sha256={hashlib.sha256(weights.tobytes()).hexdigest()}")
    if world_size > 1:
        distributed.barrier()  # the job ends with rank 0, which must not cut the others short
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
