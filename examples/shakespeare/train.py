"""Trains a character-level language model: alone, on several workers or with parameter servers."""

import argparse
import os
import signal
import sys
import time
from pathlib import Path
from statistics import fmean

# TensorFlow reads this as it loads. Its notices would bury the training log; errors still show.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

from checkpoint import Checkpoint
from corpus import Corpus, read_text
from trainers import Trainer, join_cluster

WARMUP_STEPS = 30


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"got {text}; use a whole number from 1 up")
    return int(text)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    flag = parser.add_argument
    flag("--text", help="a UTF-8 file or its URL (default: Python's language reference)")
    flag("--steps", type=positive, default=800, help="steps to train for (%(default)s)")
    flag("--batch-size", type=positive, default=1024, help="over all workers (%(default)s)")
    flag("--learning-rate", type=float, default=0.012, help="at its peak (%(default)s)")
    flag("--checkpoint-every", type=positive, default=200, help="in steps (%(default)s)")
    flag("--log-every", type=positive, default=50, help="in steps (%(default)s)")
    flag("--target-loss", type=float, help="stop at a log line with a lower held-out loss")
    flag("--output", default="output", help="checkpoint folder, if $WHERRY_OUTPUT is not set")
    return parser.parse_args()


def learning_rate(step: int, flags: argparse.Namespace) -> float:
    """Rises to its peak, then falls to nothing."""
    return float(flags.learning_rate * min(step / WARMUP_STEPS, 1 - (step - 1) / flags.steps))


def train(trainer: Trainer, checkpoint: Checkpoint, flags: argparse.Namespace) -> None:
    step = checkpoint.restore()
    started = logged_at = time.monotonic()
    losses: list[float] = []
    finished = step >= flags.steps
    while not finished:
        intervals = (flags.log_every, flags.checkpoint_every, flags.steps)
        pause = min(step - step % interval + interval for interval in intervals)
        rates = {number: learning_rate(number, flags) for number in range(step + 1, pause + 1)}
        new_losses = trainer.train(rates, flags.batch_size)
        losses += new_losses
        step += len(new_losses)
        finished = step == flags.steps or trainer.interrupted

        if finished or step % flags.log_every == 0:
            speed = len(losses) * flags.batch_size / (time.monotonic() - logged_at)
            print(f"step={step} loss={fmean(losses):.4f} chars_per_second={speed:.0f}")
            # Workers hold the same weights, so they all reach the target at the same step.
            if flags.target_loss and trainer.held_out_loss() < flags.target_loss:
                print(f"reached the target loss: seconds={time.monotonic() - started:.2f}")
                finished = True
            losses, logged_at = [], time.monotonic()
        if trainer.index == 0 and (finished or step % flags.checkpoint_every == 0):
            checkpoint.save(step)


def main() -> None:
    flags = parse_flags()
    corpus = Corpus(read_text(flags.text))
    trainer = join_cluster(corpus)
    print(
        f"reading part {trainer.index + 1} of {trainer.count}: "
        f"characters {trainer.part.start} to {trainer.part.stop}"
    )
    folder = Path(os.environ.get("WHERRY_OUTPUT") or flags.output)
    variables = trainer.optimizer.variables  # the weights are among them
    train(trainer, Checkpoint(folder / "checkpoint.npz", variables, corpus.fingerprint), flags)

    if not trainer.interrupted:
        print(f"held_out_loss={trainer.held_out_loss():.4f}")
        print(f"weights_sha256={trainer.model.sha256()}")
        if trainer.index == 0:
            print(f"sample:\n{trainer.model.sample(corpus)}")
    # The job ends with its first worker, which must not cut the others short.
    trainer.wait_for_peers()
    if trainer.interrupted:
        sys.exit(128 + signal.SIGTERM)  # not 0, which would mean that training is done


if __name__ == "__main__":
    main()
