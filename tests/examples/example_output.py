"""Reads what the examples print."""

import re

from harness import ROOT

EXAMPLES = ROOT / "examples"
MINUTES = 60


def values(name, output):
    """Every X of `name=X`, in order."""
    return re.findall(rf"\b{name}=(\S+)", output)


def numbers(name, output):
    return [float(value) for value in values(name, output)]


def resumed_steps(output):
    return [int(step) for step in re.findall(r"resumed from step (\d+)", output)]


def agreed_weights(output, replicas):
    """The hash of the weights, which each of `replicas` must have printed alike."""
    hashes = values("weights_sha256", output)
    assert len(hashes) == replicas, output
    assert len(set(hashes)) == 1, output
    return hashes[0]
