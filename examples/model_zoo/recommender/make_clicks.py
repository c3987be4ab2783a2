"""Writes train.csv and test.csv for the recommender. The data is synthetic: nobody clicked.

Each user, item, category and site has a hidden pull, and users have a taste for some categories.
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

import numpy as np

SIZES = {"user": 20_000, "item": 5_000, "category": 50, "site": 200}
TASTES = 4


def make_columns(rows: int, seed: int) -> dict[str, np.ndarray]:
    random = np.random.RandomState(seed)
    # A few ids are common and most are rare, as in real logs.
    drawn = {name: (size * random.rand(rows) ** 3).astype(int) for name, size in SIZES.items()}
    drawn["category"] = random.randint(SIZES["category"], size=SIZES["item"])[drawn["item"]]
    price = random.lognormal(3, 0.7, SIZES["item"]).round(2)[drawn["item"]]
    position = random.randint(1, 11, rows)

    odds = 1.5 - 0.4 * np.log(price) - 0.7 * np.log(position)
    for name, size in SIZES.items():
        odds += random.normal(0, 0.8, size)[drawn[name]]
    taste, appeal = (random.normal(0, 0.6, (SIZES[name], TASTES)) for name in ("user", "category"))
    odds += (taste[drawn["user"]] * appeal[drawn["category"]]).sum(axis=1)
    clicked = random.rand(rows) < 1 / (1 + np.exp(-odds))

    ids = {name: random.randint(1 << 62, size=size)[drawn[name]] for name, size in SIZES.items()}
    return {**ids, "price": price, "position": position, "clicked": clicked.astype(int)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the two files go")
    parser.add_argument("--rows", type=int, default=200_000, help="to train on (%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="decides all data (%(default)s)")
    flags = parser.parse_args()
    if flags.rows < 10 or not 0 <= flags.seed < 2**32:
        parser.error("--rows must be 10 or more, and --seed from 0 to 4294967295")
    parts = {"train.csv": slice(flags.rows), "test.csv": slice(flags.rows, None)}
    for name in parts:
        if (flags.folder / name).exists():
            parser.error(f"{flags.folder / name} already exists; remove it, or name a new folder")

    columns = make_columns(flags.rows + flags.rows // 10, flags.seed)
    flags.folder.mkdir(parents=True, exist_ok=True)
    for name, part in parts.items():
        table = np.rec.fromarrays([values[part] for values in columns.values()]).tolist()
        with open(flags.folder / name, "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([list(columns), *table])
        print(f"wrote {len(table)} synthetic rows to {flags.folder / name}")


if __name__ == "__main__":
    main()
