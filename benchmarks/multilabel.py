"""Several labels an item: the labels that fewlabel saves over one-vs-rest logistic regression, and a round's time.

python benchmarks/multilabel.py labels goemotions.csv reuters_topics.csv [--view MiniLM] [--seeds 3]
python benchmarks/multilabel.py rounds FEATURES.npz [--labels 30 125 500]

Each CSV file has the columns text, split and label, in which an empty cell means that no label applies. All sides get
the same features: fewlabel's default ones, or one view of those. The peers run live. For each measure, the best of
their strategies, settings and thresholds is chosen in hindsight. One strategy comes from small-text.
"""

import argparse
import pickle
import warnings
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from common import geometric_mean, grown, in_own_process, on_all_cores, print_header, print_row, read_rows, timed
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from fewlabel import Learner, Project
from fewlabel.arrays import unit
from fewlabel.pool import Pool
from fewlabel.pool.blocks import slices
from fewlabel.study.simulation import saving

warnings.simplefilter("ignore")
BATCH = 10
COUNTS = np.arange(BATCH, 601, BATCH)
MEASURES = ("micro", "macro")
STRATEGIES = ("random", "margin", "entropy", "least confident", "small-text")
SETTINGS = ((100, None), (10, "balanced"))  # C, and the weights of yes and no.
THRESHOLDS = (0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


def prepare(path, view, folder):
    rows = read_rows(path)
    project = Project.create(folder / path.stem, [row["text"] for row in rows])
    pool, sets = project.trainer.pool(), [set(row["label"].split(";")) - {""} for row in rows]
    features, blocks = pool.rows(np.arange(len(pool))), pool.blocks
    if view:
        part = [part for block, part in zip(blocks, slices(blocks), strict=True) if view in block.name][-1]
        features, blocks = features[:, part], ()
    marks = np.array([[name in one for name in sorted(set().union(*sets))] for one in sets])
    data = features, marks, np.array([row["split"] == "test" for row in rows]), blocks
    (prepared := folder / f"{path.stem}.pickle").write_bytes(pickle.dumps(data))
    return prepared


def split(prepared, seed):
    features, marks, is_test, blocks = pickle.loads(prepared.read_bytes())
    order = np.random.default_rng(seed).permutation(np.flatnonzero(~is_test))
    return Pool(features[order], blocks=blocks), marks[order], features[is_test], marks[is_test]


def scores(truth, predicted):
    return [f1_score(truth, predicted, average=measure, zero_division=0) for measure in MEASURES]


def as_sets(marks):
    return [np.flatnonzero(row).tolist() for row in marks]


def our_curve(prepared, seed):
    """The labels are not named in advance."""
    pool, marks, test, truth = split(prepared, seed)
    learner, curve = Learner(pool, task="multilabel", seed=seed), []
    for _ in COUNTS:
        ids = learner.ask(BATCH)
        learner.tell(ids, as_sets(marks[ids]))
        curve.append(
            scores(truth, [[label in one for label in range(marks.shape[1])] for one in learner.predict(test)])
        )
    return np.array([curve])


def peer_curves(prepared, seed, strategy, penalty, weights):
    """Give one curve for each threshold."""
    pool, marks, test, truth = split(prepared, seed)
    items, test = unit(pool.scaling(pool.features)), unit(pool.scaling(test))
    rng, curves = np.random.default_rng(seed), []
    known = rng.choice(len(items), BATCH, replace=False)
    for _ in COUNTS:
        chances = one_vs_rest(items[known], marks[known], penalty, weights)
        tested, rest = chances(test), np.setdiff1d(np.arange(len(items)), known)
        curves.append([scores(truth, tested > threshold) for threshold in THRESHOLDS])
        known = np.r_[known, pick(strategy, lambda: chances(items), rest, marks[known], rng)]  # noqa: B023
    return np.transpose(curves, (1, 0, 2))


def one_vs_rest(features, marks, penalty, weights):
    """The weights lie in the span of the examples, so a fit there is the same, and much quicker on wide features."""
    span = np.linalg.qr(features.T)[0] if len(features) < features.shape[1] else np.eye(features.shape[1], dtype="f")
    inputs, layer = features @ span, np.zeros((span.shape[1] + 1, marks.shape[1]), np.float32)
    layer[-1] = np.where(marks.any(axis=0), 30, -30)
    for label in np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)):
        model = LogisticRegression(alpha=1 / penalty, class_weight=weights, max_iter=300).fit(inputs, marks[:, label])
        layer[:, label] = np.r_[model.coef_[0], model.intercept_]
    return lambda rows: 1 / (1 + np.exp(-rows @ (span @ layer[:-1]) - layer[-1]))


def pick(strategy, chances, rest, marks, rng):
    if strategy == "random":
        return rng.choice(rest, BATCH, replace=False)
    if strategy == "small-text":
        from small_text import CategoryVectorInconsistencyAndRanking

        model = SimpleNamespace(predict_proba=np.asarray, multi_label=True)
        rule = CategoryVectorInconsistencyAndRanking(pbar=None)
        return rule.query(model, chances(), rest, None, csr_matrix(marks.astype(int)), n=BATCH)
    p = chances()[rest].clip(1e-7, 1 - 1e-7)
    doubts = {
        "margin": lambda: -np.abs(p - 0.5).min(axis=1),
        "entropy": lambda: -(p * np.log(p) + (1 - p) * np.log1p(-p)).sum(axis=1),
        "least confident": lambda: -p.max(axis=1),
    }[strategy]()
    return rest[np.argsort(-doubts)[:BATCH]]


def curves(prepared, seed, peer):
    return peer_curves(prepared, seed, peer[0], *peer[1]) if peer else our_curve(prepared, seed)


def labels(args):
    peers, savings = list(product(STRATEGIES, SETTINGS)), []
    print_header("Set", "F1", "Best peer", "Saving", "Over the best at 0.5", "At 150 labels", "At 600")
    for path in args.data:
        with TemporaryDirectory() as folder:
            prepared, seeds = prepare(path, args.view, Path(folder)), range(args.seeds)
            runs = on_all_cores(curves, [(prepared, seed, peer) for peer in (None, *peers) for seed in seeds])
            (ours,), *theirs = (np.mean([next(runs) for _ in seeds], axis=0) for _ in (None, *peers))
        named = {
            (strategy, *setting, threshold): curve
            for (strategy, setting), each in zip(peers, theirs, strict=True)
            for threshold, curve in zip(THRESHOLDS, each, strict=True)
        }
        for column, measure in enumerate(MEASURES):
            # The best peer is the one with the highest mean score at the four budgets that a saving is measured at.
            ranked = sorted(
                named, key=lambda name: -np.interp([75, 150, 300, 600], COUNTS, named[name][:, column]).mean()
            )
            best, plain = (
                named[name][:, column] for name in (ranked[0], next(one for one in ranked if one[-1] == 0.5))
            )
            savings.append([saving(COUNTS, ours[:, column], peer) for peer in (best, plain)])
            about = "{}, C={}, weights {}, threshold {}".format(*ranked[0])
            at = (f"{ours[step, column]:.1%} v {best[step]:.1%}" for step in (14, -1))
            print_row(path.stem, measure, about, *(f"{one:.2f}" for one in savings[-1]), *at)
    print_row("Geometric mean", "", "", *(f"{geometric_mean(column):.2f}" for column in np.transpose(savings)), "", "")


def mixed_pool(path, label_count, size=10_000):
    """Each item is the sum of one to three rows, and has their labels. A label is a class, or a part of one."""
    with np.load(path) as data:
        features, classes = unit(data["X"].astype(np.float32)), data["y"]
    rng = np.random.default_rng(0)
    parts = -(-label_count // (classes.max() + 1))
    directions = features @ rng.standard_normal((features.shape[1], parts), np.float32)
    rows, codes = grown(features, (classes * parts + directions.argmax(axis=1)) % label_count, size)
    marks, sums = np.zeros((size, label_count), bool), np.zeros_like(rows)
    for share in (1, 0.5, 0.2):
        chosen, items = rng.permutation(size), np.flatnonzero(rng.random(size) < share)
        sums[items] += rows[chosen[items]]
        marks[items, codes[chosen[items]]] = True
    return unit(sums - sums.mean(axis=0)), marks


def round_times(path, label_count, is_ours):
    """Time the 20 rounds around the 1,000th answer. Each is a refit and a batch of 10."""
    features, marks = mixed_pool(path, label_count)
    known = list(range(900))
    learner = Learner(features, task="multilabel")

    def ours():
        ids = learner.ask(BATCH)
        learner.tell(ids, as_sets(marks[ids]))

    def peer():
        penalty, weights = SETTINGS[-1]
        model = OneVsRestClassifier(LogisticRegression(alpha=1 / penalty, class_weight=weights, max_iter=300))
        closeness = np.abs(model.fit(features[known], marks[known]).predict_proba(features) - 0.5).min(axis=1)
        closeness[known] = 1
        known.extend(np.argsort(closeness)[:BATCH])

    learner.tell(known, as_sets(marks[known]))
    return [timed(ours if is_ours else peer) for _ in range(21 if is_ours or label_count < 100 else 4)][1:]


def rounds(args):
    print_header("Labels", "Median round", "Mean", "Slowest", "One-vs-rest, median", "Ratio of medians", "Of means")
    for count in args.labels:
        # The sides take turns, since a shared machine's speed drifts.
        runs = [in_own_process(round_times, args.data[0], count, is_ours) for is_ours in (True, False) * args.seeds]
        ours, theirs = np.concatenate(runs[::2]), np.concatenate(runs[1::2])
        times = (f"{1000 * one:,.0f} ms" for one in (np.median(ours), np.mean(ours), max(ours), np.median(theirs)))
        print_row(count, *times, *(f"{middle(theirs) / middle(ours):.1f}" for middle in (np.median, np.mean)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["labels", "rounds"])
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--view", help="a part of one view's name")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--labels", type=int, nargs="+", default=[30, 125, 500])
    args = parser.parse_args()
    {"labels": labels, "rounds": rounds}[args.what](args)


if __name__ == "__main__":
    main()
