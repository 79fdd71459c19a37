"""What the working set costs on a large pool, and whether a class of 1 in 5,000 is still found.

python benchmarks/working_set.py banking77.npz [--size 100000]
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import grown, print_header, print_row

from fewlabel import Learner
from fewlabel.pool import geometry
from fewlabel.study.data import LabelledData, load_labelled
from fewlabel.study.simulation import learning_curve, saving, schedule

RARE_BUDGET = 5000  # what random labelling needs for one such class, on average


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--parts", nargs="+", default=["saving", "rare"])
    args = parser.parse_args()
    small, test = load_labelled(args.data).split(0)
    pool = LabelledData(*grown(small.features, small.labels, args.size))
    if "saving" in args.parts:
        counts = schedule(pool, 600)
        margin = learning_curve(Learner(pool.features, head="softmax", strategy="margin"), pool, test, counts)
        print_header("Working set", "Saving over margin sampling", "Accuracy at 600 labels")
        for size in (geometry.WORKING_SET, args.size):
            with patch.object(geometry, "WORKING_SET", size):
                curve = learning_curve(Learner(pool.features), pool, test, counts)
            print_row(f"{size:,}", f"{saving(counts, curve, margin):.2f}", f"{curve[-1]:.1%}")
    if "rare" in args.parts:
        rng, rare = np.random.default_rng(0), np.unique(pool.labels)[::13]
        dropped = [rng.permutation(np.flatnonzero(pool.labels == label))[args.size // 5000 :] for label in rare]
        kept = np.setdiff1d(np.arange(args.size), np.concatenate(dropped))
        features, labels = pool.features[kept], pool.labels[kept]
        print_header("Method", f"Labels until each of {len(rare)} classes of 1 in 5,000 is found")
        for name, options in {"auto": {}, "margin": {"head": "softmax", "strategy": "margin"}}.items():
            learner, found = Learner(features, **options), {}
            while len(learner.labels) < RARE_BUDGET and len(found) < len(rare):
                ids = learner.ask(25)
                learner.tell(ids, labels[ids])
                found = dict.fromkeys(set(labels[ids]) & set(rare), len(learner.labels)) | found
            print_row(name, ", ".join([*map(str, sorted(found.values())), *["not found"] * (len(rare) - len(found))]))


if __name__ == "__main__":
    main()
