"""`fewlabel compare` on real classifiers: its labels beside those of random sampling with the same stopping rule.

python benchmarks/compare.py DATA... [--runs 250]
"""

import argparse
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row
from labels import numbered
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fewlabel.trust import contest

TRAINING, BATCH, RISK, TOLERANCE = 1500, 20, 0.05, 0.01


def race(path, runs):
    pool, _ = numbered(path).split(0)
    features, truth = pool.features / pool.features.std() / pool.features.shape[1] ** 0.5, pool.labels[TRAINING:]
    models = [
        LogisticRegression(alpha=1 / 30, max_iter=300),
        SVC(),
        KNeighborsClassifier(),
        ExtraTreesClassifier(50, random_state=0),
    ]
    everything = np.array(
        [m.fit(features[:TRAINING], pool.labels[:TRAINING]).predict(features[TRAINING:]) for m in models]
    )
    accuracy, rng, results = (everything == truth).mean(axis=1), np.random.default_rng(0), []
    for _ in range(runs):
        order, answers = rng.permutation(len(truth)), np.full(len(truth), contest.UNANSWERED)
        predictions = everything[:, order]
        while not (verdict := contest.judge(predictions, answers, RISK, TOLERANCE)).done:
            asked = contest.worth_asking(predictions, answers, verdict)[:BATCH]
            answers[asked] = truth[order[asked]]
        # Random sampling has the same evidence once it has labelled every item up to our last.
        answered = np.flatnonzero(answers != contest.UNANSWERED)
        results.append(
            [len(answered), answered.max(initial=-1) + 1, accuracy[verdict.remaining[0]] < accuracy.max() - TOLERANCE]
        )
    ours, theirs, wrong = np.mean(results, axis=0)
    return [
        ", ".join(f"{a:.1%}" for a in accuracy),
        f"{ours:.0f}",
        f"{theirs:.0f}",
        f"{ours / theirs:.2f}",
        f"{wrong:.1%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=250)
    args = parser.parse_args()
    print_header("Set", "Candidates' accuracies", "Our labels", "Random sampling's", "Ratio", "Wrong verdicts")
    for path, cells in zip(args.data, on_all_cores(race, [(path, args.runs) for path in args.data]), strict=True):
        print_row(path.stem, *cells)


if __name__ == "__main__":
    main()
