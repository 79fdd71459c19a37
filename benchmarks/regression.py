"""Regression: labels saved over random labelling, and over scikit-activeml's strategies with a tuned Gaussian process.

python benchmarks/regression.py concrete.csv abalone.csv california_housing.csv --label target
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row

from fewlabel import Learner
from fewlabel.study.data import load_labelled
from fewlabel.study.simulation import learning_curve, saving

COUNTS = np.r_[np.arange(10, 100, 10), np.arange(100, 301, 20)]
OURS = ["auto", "variance", "random"]
PEERS = ["GreedySamplingX", "GreedySamplingTarget", "QueryByCommittee", "RegressionTreeBasedAL"]


class Peer(Learner):
    """The peer picks, and our head predicts, so that only the choice of items differs."""

    def __init__(self, features, name, seed):
        from skactiveml import pool
        from skactiveml.regressor import SklearnRegressor
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.tree import DecisionTreeRegressor

        super().__init__(features, task="regression")
        forest = SklearnRegressor(RandomForestRegressor(20, random_state=seed))
        tree = SklearnRegressor(DecisionTreeRegressor(min_samples_leaf=2, random_state=seed))
        self.options = dict(zip(PEERS, [{}, {"reg": forest}, {"ensemble": forest}, {"reg": tree}], strict=True))[name]
        self.peer = getattr(pool, name)(random_state=seed)

    def ask(self, count):
        known = np.full(len(self.pool), np.nan)
        known[list(self.labels)] = list(self.labels.values())
        if not self.labels:
            return np.arange(count)  # the pool is shuffled
        with warnings.catch_warnings(action="ignore"):
            return np.ravel(self.peer.query(self.pool.features, known, batch_size=count, **self.options)).astype(int)


def curve(data, method, seed):
    pool, test = data.split(seed)
    pool, test = (part[:most] for part, most in ((pool, 4000), (test, 2000)))
    ours = method in OURS
    learner = (
        Learner(pool.features, task="regression", strategy=method, seed=seed)
        if ours
        else Peer(pool.features, method, seed)
    )
    return learning_curve(learner, pool, test, COUNTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--label", default="target")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--methods", nargs="+", default=OURS + PEERS)
    args = parser.parse_args()
    sets = {path.stem: load_labelled(path, args.label, "regression") for path in args.data}
    runs = on_all_cores(
        curve, [(data, m, seed) for data in sets.values() for m in args.methods for seed in range(args.seeds)]
    )
    print("Each cell: the saving over random labelling (R² at 300 labels).")
    print_header("Set", *args.methods)
    for name in sets:
        curves = {method: np.mean([next(runs) for _ in range(args.seeds)], axis=0) for method in args.methods}
        print_row(
            name, *(f"{saving(COUNTS, scores, curves['random']):.2f} ({scores[-1]:.3f})" for scores in curves.values())
        )


if __name__ == "__main__":
    main()
