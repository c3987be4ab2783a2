"""Fits a small network to a curve with JAX. Each process holds a share of every batch."""

import argparse
import hashlib
import os
import signal
import traceback

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

Weights = dict[str, jax.Array]

HIDDEN = 64
ROWS_PER_DEVICE = 128
LEARNING_RATE = 0.02


def join_cluster() -> None:
    processes = int(os.environ.get("NUM_PROCESSES", "1"))
    if processes > 1:
        jax.config.update("jax_cpu_collectives_implementation", "gloo")
        address = f"{os.environ['COORDINATOR_ADDRESS']}:{os.environ['COORDINATOR_PORT']}"
        jax.distributed.initialize(address, processes, int(os.environ["PROCESS_ID"]))
        # JAX has just made SIGTERM a mere notice, for scripts that checkpoint. This one does not.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def squared_error(weights: Weights, x: jax.Array) -> jax.Array:
    predicted = jnp.tanh(x * weights["slope"] + weights["offset"]) @ weights["output"]
    return jnp.mean((predicted - jnp.sin(x)) ** 2)


@jax.jit
def train_step(weights: Weights, x: jax.Array) -> tuple[Weights, jax.Array]:
    # `x` is spread over the processes, so the compiler adds the all-reduce.
    loss, gradients = jax.value_and_grad(squared_error)(weights, x)
    return {name: weights[name] - LEARNING_RATE * gradients[name] for name in weights}, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="steps to train for (%(default)s)")
    steps = parser.parse_args().steps

    join_cluster()
    print(f"process {jax.process_index()} of {jax.process_count()}")
    by_rows = NamedSharding(jax.sharding.Mesh(jax.devices(), ("rows",)), PartitionSpec("rows"))

    slope, offset = np.random.default_rng(0).normal(size=(2, HIDDEN))
    weights = {"slope": slope, "offset": offset, "output": np.zeros((HIDDEN, 1))}
    own_data = np.random.default_rng(1 + jax.process_index())
    for step in range(1, steps + 1):
        own_rows = own_data.uniform(-3, 3, (ROWS_PER_DEVICE * jax.local_device_count(), 1))
        x = jax.make_array_from_process_local_data(by_rows, own_rows)
        weights, loss = jax.block_until_ready(train_step(weights, x))
        if step % 100 == 0 or step == steps:
            print(f"step={step} loss={float(loss):.4f}")

    content = b"".join(np.asarray(weight).tobytes() for weight in jax.tree.leaves(weights))
    print(f"weights_sha256={hashlib.sha256(content).hexdigest()}")


if __name__ == "__main__":
    try:
        main()
    except Exception:
        # On a normal exit JAX waits minutes for its peers, which are waiting for this process.
        traceback.print_exc()
        os._exit(1)
