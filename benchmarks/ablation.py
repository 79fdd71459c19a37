"""What each part of the default learner adds: the saving over the best peer with that part taken out.

python benchmarks/ablation.py DATA... --stored peers.json
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import geometric_mean, on_all_cores, print_header, print_row
from labels import numbered

from fewlabel import Learner
from fewlabel.pool import Cache, Pool
from fewlabel.study.simulation import learning_curve, saving

# For each variant: the names to replace, and options for the learner.
VARIANTS = {
    "Nothing": ({}, {}),
    "Coverage (margin sampling instead)": ({}, {"strategy": "margin"}),
    "The whole head (softmax instead)": ({}, {"head": "softmax"}),
    "The mixture": ({"recipe.MIXTURE_SCALE": 0}, {}),
    "Fitted stack weights": ({"heads.stacking.NEWTON_STEPS": 0}, {}),
    "Graph features": ({"recipe.GRAPH_WEIGHT": 0}, {}),
    "Neighbour whitening": ({"pool.geometry._whitening": lambda rows: np.eye(rows.shape[1], dtype=np.float32)}, {}),
    "The part for tables": ({"recipe.WIDEST_TABLE": 0}, {}),
    "Kernel features for narrow tables": ({"recipe.LANDMARKS_UNDER": 0}, {}),
}
GEOMETRY = {"recipe.GRAPH_WEIGHT", "recipe.LANDMARKS_UNDER", "pool.geometry._whitening"}


def run(path, peer, seed):
    pool, test = numbered(path).split(seed)
    counts, best, shared, curves = np.array(peer["labels"]), np.array(peer["best"]) / 100, Cache(), []
    for changes, options in VARIANTS.values():
        with ExitStack() as patches:
            for name, value in changes.items():
                patches.enter_context(patch(f"fewlabel.{name}", value))
            cache = Cache()
            if GEOMETRY.isdisjoint(changes) and shared._slots:
                cache._slots["geometry"] = shared._slots["geometry"]
            learner, scores = Learner(Pool(pool.features, cache), seed=seed, **options), []
            # Once the peer's final accuracy is safely passed, the rest of the curve cannot change the saving.
            while len(scores) < len(counts) and (len(scores) < 4 or min(scores[-3:]) < best[-2:].max() + 0.002):
                batch = np.diff(counts, prepend=0)[len(scores) : len(scores) + 1]
                scores += learning_curve(learner, pool, test, batch).tolist()
            shared = shared if shared._slots else cache
        curves.append(np.pad(scores, (0, len(counts) - len(scores)), "edge"))
    return curves


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--stored", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    stored = json.loads(args.stored.read_text())
    peers = {path: stored[path.stem] for path in args.data if path.stem in stored}
    runs = on_all_cores(run, [(path, peer, seed) for path, peer in peers.items() for seed in range(args.seeds)])
    savings = []
    for peer in peers.values():
        curves = np.mean([next(runs) for _ in range(args.seeds)], axis=0)
        savings.append([saving(np.array(peer["labels"]), curve, np.array(peer["best"]) / 100) for curve in curves])
    print_header("Taken out", "Saving", "Sets that lose over 5%", "Sets that gain over 5%", "Largest loss")
    for name, column in zip(VARIANTS, np.transpose(savings), strict=True):
        ratios = column / np.array(savings)[:, 0]
        worst = f"{list(peers)[ratios.argmin()].stem}, to {column[ratios.argmin()]:.2f}" if ratios.min() < 1 else ""
        print_row(name, f"{geometric_mean(column):.2f}", (ratios < 0.95).sum(), (ratios > 1.05).sum(), worst)


if __name__ == "__main__":
    main()
