"""The default learner on labelled tables, with and without some of its parts, against linear margin sampling.

python benchmarks/tables.py TABLE... --label COL
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row

from fewlabel import Learner, recipe
from fewlabel.study.data import load_labelled
from fewlabel.study.simulation import learning_curve, saving

COUNTS, MOST_ITEMS = np.arange(10, 301, 10), 4000
# The whole learner, and then without its part for tables, that part's kernel, and the plain coordinates' kernel.
VARIANTS = ({}, {"WIDEST_TABLE": 0}, {"COLUMNS_CENTRES": 1}, {"LANDMARKS_UNDER": 0})


def curves(data, seed):
    pool, test = data.split(seed)
    pool = pool[np.arange(len(pool.labels))[:MOST_ITEMS]]
    margin = learning_curve(Learner(pool.features, head="softmax", strategy="margin", seed=seed), pool, test, COUNTS)
    ours = []
    for changes in VARIANTS:
        with patch.dict(vars(recipe), changes):
            ours.append(learning_curve(Learner(pool.features, seed=seed), pool, test, COUNTS))
    return *ours, margin


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--label", required=True)
    parser.add_argument("--seeds", type=int, default=4)
    args = parser.parse_args()
    sets = {path.stem: load_labelled(path, args.label) for path in args.data}
    runs, savings = on_all_cores(curves, [(data, seed) for data in sets.values() for seed in range(args.seeds)]), []
    without = ("Without the part", "Without its kernel", "Without the other kernel")
    print_header("Table", "Saving", "Without the part", "Mean accuracy", *without, "Margin's")
    accuracies = []
    for name in sets:
        *ours, margin = np.mean([next(runs) for _ in range(args.seeds)], axis=0)
        savings.append([saving(COUNTS, curve, margin) for curve in ours[:2]])
        accuracies.append([curve.mean() for curve in (*ours, margin)])
        print_row(name, *(f"{value:.2f}" for value in savings[-1]), *(f"{value:.1%}" for value in accuracies[-1]))
    means = (f"{value:.1%}" for value in np.mean(accuracies, axis=0))
    print_row("Mean", *(f"{geometric_mean(column):.2f}" for column in np.transpose(savings)), *means)


if __name__ == "__main__":
    main()
