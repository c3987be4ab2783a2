"""The text, as numbers: nine tenths to train on and one tenth held out."""

import hashlib
import sys
import urllib.request
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

CONTEXT = 8  # characters that the model sees before the one it predicts
WINDOW = CONTEXT + 1
MIN_CHARACTERS = 1000


def read_text(source: str | None) -> str:
    """Reads a file or a URL; with neither, the language reference that comes with Python."""
    if source is None:
        return "\n".join(topics[name] for name in sorted(topics))
    try:
        if "://" in source:
            with urllib.request.urlopen(source, timeout=60) as response:
                content = response.read()
        else:
            content = Path(source).read_bytes()
        text: str = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        sys.exit(f"error: {source} is not UTF-8 text; unpack it, or convert it with iconv")
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        sys.exit(f"error: cannot read {source} ({reason}); give --text a text file or its URL")
    if len(text) < MIN_CHARACTERS:
        sys.exit(
            f"error: {source} has only {len(text)} characters; "
            f"give --text at least {MIN_CHARACTERS}"
        )
    return text


class Corpus:
    def __init__(self, text: str) -> None:
        self.fingerprint = hashlib.sha256(text.encode()).hexdigest()
        code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        alphabet, codes = np.unique(code_points, return_inverse=True)
        self.alphabet = [chr(code_point) for code_point in alphabet]
        self.training, self.held_out = np.split(codes.astype(np.int32), [len(text) * 9 // 10])

    def part(self, index: int, count: int) -> range:
        """The positions in one of `count` equal parts of the training text."""
        size = len(self.training)
        return range(size * index // count, size * (index + 1) // count)

    def batch(self, part: range, step: int, size: int) -> np.ndarray:
        """Windows that depend on the step alone, so a checkpoint's step is its data position."""
        random = np.random.default_rng([part.start, step])
        starts = random.integers(part.start, part.stop - CONTEXT, size)
        return self.training[starts[:, None] + np.arange(WINDOW)]

    def held_out_windows(self) -> np.ndarray:
        return np.lib.stride_tricks.sliding_window_view(self.held_out, WINDOW)
