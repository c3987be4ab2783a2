"""The command line of `wherry convert`."""

from __future__ import annotations

import argparse
import os
import signal
import sys

import numpy as np

from wherry.data import recordio
from wherry.data.convert.arrays import Arrays
from wherry.data.convert.folder import Folder
from wherry.data.convert.output import refuse_existing, write_folder
from wherry.data.example import pack_example
from wherry.data.reader import DataError

_DESCRIPTION = """\
Packs arrays, or a folder of files, as RecordIO of tf.train.Example for `wherry train`.

A SOURCE is one of:
  FILE.npz              each array in it, under its own name
  NAME=FILE.npz:ARRAY   one array in it
  NAME=FILE.npy         one array; without NAME=, the file gives the name
  FILE-idx3-ubyte[.gz]  an array in MNIST's format: `image`, or `label` if it has one dimension
  FOLDER                a record for each file; subfolders are labels"""

_EXAMPLES = """\
examples:
  wherry convert train-images-idx3-ubyte.gz train-labels-idx1-ubyte.gz -o data/train
  wherry convert image=mnist.npz:x_test label=mnist.npz:y_test -o data/test
  wherry convert photos -o data/photos"""


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="wherry convert",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sources", nargs="+", metavar="SOURCE", help="arrays of equal length, or one folder")
    add("-o", "--output", required=True, metavar="DIR", help="a new folder for the records")
    add("--shuffle", action=argparse.BooleanOptionalAction, help="on for a folder, off for arrays")
    add("--seed", type=int, default=0, metavar="N", help="decides the shuffled order (default: 0)")
    add("--gzip", action="store_true", help="make smaller files, which are slower to read")
    add("--float", action="append", default=[], metavar="NAME", help="store this array as floats")
    add("--int", action="append", default=[], metavar="NAME", help="store this array as integers")
    add("--feature", metavar="NAME", help="the name for a file's bytes (default: image)")
    add("--labels", metavar="A,B", help="subfolders in the order of their numbers, from 0")
    arguments = parser.parse_intermixed_args()
    arguments.is_folder = any(map(os.path.isdir, arguments.sources))
    if arguments.is_folder and len(arguments.sources) > 1:
        parser.error("a folder must be the only SOURCE; the output follows -o")
    for flag in ("float", "int") if arguments.is_folder else ("feature", "labels"):
        if getattr(arguments, flag):
            parser.error(f"--{flag} is only for {'arrays' if arguments.is_folder else 'a folder'}")
    if arguments.seed < 0:
        parser.error("--seed must be 0 or more")
    return arguments


def _convert(arguments: argparse.Namespace) -> None:
    refuse_existing(arguments.output)
    source: Arrays | Folder
    if arguments.is_folder:
        labels = arguments.labels.split(",") if arguments.labels else None
        source = Folder(arguments.sources[0], arguments.feature or "image", labels)
    else:
        source = Arrays(arguments.sources, arguments.float, arguments.int)
    order = np.arange(source.count)
    if arguments.is_folder if arguments.shuffle is None else arguments.shuffle:
        np.random.RandomState(arguments.seed % 2**32).shuffle(order)
    elif arguments.shuffle is None and isinstance(source, Arrays) and source.is_grouped_by_label():
        print(
            "warning: the records are grouped by label; for training, add --shuffle",
            file=sys.stderr,
        )
    records = (pack_example(source.features(number)) for number in order)
    write_folder(arguments.output, records, recordio.GZIP if arguments.gzip else recordio.PLAIN)
    print(f"wrote {source.count} records to {arguments.output}")
    for line in source.describe():
        print(f"  {line}")


def main() -> None:
    arguments = _parse_arguments()
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:
            # Leaving by an exception removes the unfinished output.
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        _convert(arguments)
    except DataError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename or arguments.output}: {error.strerror}")


if __name__ == "__main__":
    main()
