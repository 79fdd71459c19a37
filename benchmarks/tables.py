"""The default learner on labelled tables, with and without its part for tables, against linear margin sampling.

python benchmarks/tables.py TABLE... --label COL
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row

from fewlabel import Learner, recipe
from fewlabel.pool import Pool
from fewlabel.study.data import load_labelled
from fewlabel.study.simulation import learning_curve, saving

COUNTS, MOST_ITEMS = np.arange(10, 301, 10), 4000


def curves(data, seed):
    pool, test = data.split(seed)
    pool = pool[np.arange(len(pool.labels))[:MOST_ITEMS]]
    margin = learning_curve(Learner(pool.features, head="softmax", strategy="margin", seed=seed), pool, test, COUNTS)
    with patch.object(recipe, "WIDEST_TABLE", 0):
        without = learning_curve(Learner(Pool(pool.features), seed=seed), pool, test, COUNTS)
    return learning_curve(Learner(pool.features, seed=seed), pool, test, COUNTS), without, margin


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--label", required=True)
    parser.add_argument("--seeds", type=int, default=4)
    args = parser.parse_args()
    sets = {path.stem: load_labelled(path, args.label) for path in args.data}
    runs, savings = on_all_cores(curves, [(data, seed) for data in sets.values() for seed in range(args.seeds)]), []
    print_header("Table", "Saving", "Without the part", f"Accuracy at {COUNTS[-1]}", "Without the part", "Margin's")
    for name in sets:
        *ours, margin = np.mean([next(runs) for _ in range(args.seeds)], axis=0)
        savings.append([saving(COUNTS, curve, margin) for curve in ours])
        print_row(name, *(f"{value:.2f}" for value in savings[-1]), *(f"{curve[-1]:.1%}" for curve in (*ours, margin)))
    print_row("Geometric mean", *(f"{geometric_mean(column):.2f}" for column in np.transpose(savings)), "", "", "")


if __name__ == "__main__":
    main()
