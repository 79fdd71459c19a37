"""Audits, certificates, calibration and the list of likely mistakes, by simulation.

python benchmarks/trust.py DATA... [--parts coverage calibration mistakes]
"""

import argparse
from pathlib import Path

import numpy as np
from common import on_all_cores, print_header, print_row
from labels import numbered

from fewlabel import Learner
from fewlabel.auditing.findings import INTERVAL_SHARE
from fewlabel.trust import Total, calibration
from fewlabel.trust.audit import Audit, risk_of
from fewlabel.trust.held_out import held_out, likely_mistakes
from fewlabel.trust.sample import Sample


def train(learner, labels, count):
    while len(learner.labels) < count:
        ids = learner.ask(min(max(10, len(learner.labels) // 8), count - len(learner.labels)))
        learner.tell(ids, labels[ids])
    return learner


def frozen(learner, labels):
    """The unlabelled items' confidences, and which of their predictions are wrong."""
    rest = np.setdiff1d(np.arange(len(labels)), list(learner.labels))
    probabilities = learner.predict_proba()[rest]
    return rest, probabilities.max(axis=1), np.array(learner.classes)[probabilities.argmax(axis=1)] != labels[rest]


def draw(confidence, wrong, rng):
    audit = Audit.draw(np.arange(len(wrong)), np.zeros(len(wrong), int), confidence, rng)

    def after(count):
        return Total(Sample.of_draws(audit.weights, audit.order[:count]), 1.0 * wrong[audit.items[audit.order[:count]]])

    return audit, after


def coverage(path, audits=500):
    """A person who wants good news: they look every 100 answers, and try two more audits."""
    pool, _ = numbered(path).split(0)
    _, confidence, wrong = frozen(train(Learner(pool.features), pool.labels, 300), pool.labels)
    rng, target = np.random.default_rng(0), 1 - wrong.mean() + 0.003  # so that the whole pool just misses it
    misses, broken, covered = 0, 0, []
    for _ in range(audits):
        missed = false = False
        for attempt, counts in ((1, (100, 200, 400, 800)), (2, (400,)), (3, (400,))):
            audit, after = draw(confidence, wrong, rng)
            interval = after(counts[-1]).interval(risk_of(attempt) * INTERVAL_SHARE).scaled(1 / len(wrong))
            missed |= not interval.low <= wrong.mean() <= interval.high
            for count in counts:
                is_open = ~np.isin(np.arange(len(wrong)), audit.order[:count])
                risk = risk_of(attempt) * (1 - INTERVAL_SHARE)
                items = audit.items[audit.certify(after(count), target, risk, is_open).covered]
                false |= bool(len(items)) and 1 - wrong[items].mean() < target
                covered += [len(items) / len(wrong)] * (count == 800)
        misses, broken = misses + missed, broken + false
    return [f"{1 - wrong.mean():.1%}", f"{misses / audits:.1%}", f"{broken / audits:.1%}", f"{np.mean(covered):.0%}"]


def calibrated(path):
    errors = np.array([calibrated_once(path, seed) for seed in range(5)])
    return [f"{errors[:, 0].mean():.3f}", f"{errors[:, 1].mean():.3f}", f"{errors[:, 1].max():.3f}"]


def calibrated_once(path, seed, answers=200):
    pool, test = numbered(path).split(seed)
    learner = train(Learner(pool.features), pool.labels, 300)
    rest, confidence, wrong = frozen(learner, pool.labels)

    def error(temperature):
        p = calibration.tempered(learner.predict_proba(test.features), temperature)
        right = np.array(learner.classes)[p.argmax(axis=1)] == test.labels
        return calibration.calibration_error(calibration.reliability(p.max(axis=1), right, np.ones(len(p))))

    before, (audit, _) = error(1), draw(confidence, wrong, np.random.default_rng(seed))
    ids = rest[audit.items[audit.order[:answers]]]
    learner.tell(ids, pool.labels[ids])
    weight_of, examples = dict(zip(ids, 1 / audit.weights[audit.order[:answers]], strict=True)), learner.examples
    rows = np.flatnonzero(np.isin(examples.ids, ids))
    predictions = held_out(learner.fitted_head(), learner.pool, examples, rows, 4)
    weights = np.array([weight_of[id] for id in examples.ids[rows]])
    temperature = calibration.fit_temperature(predictions, examples.targets[rows], weights)
    return before, error(temperature)


def mistakes(path, count=800):
    """The share of true mistakes among as many top entries as there are mistakes."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_predict

    precisions = []
    for seed in range(3):
        (pool, _), rng = numbered(path).split(seed), np.random.default_rng(seed)
        classes = pool.labels.max() + 1
        given = (
            pool.labels + rng.integers(1, classes, len(pool.labels)) * (rng.random(len(pool.labels)) < 0.05)
        ) % classes
        learner = train(Learner(pool.features), given, count)
        examples, flipped = learner.examples, given != pool.labels
        top = flipped[examples.ids].sum()
        ours = [doubt.item for doubt in likely_mistakes(learner.fitted_head(), learner.pool, examples)[:top]]
        features = learner.pool.scaling(examples.features)
        folds = KFold(10, shuffle=True, random_state=0)
        probabilities = cross_val_predict(
            LogisticRegression(alpha=1 / 30), features, examples.targets, cv=folds, method="predict_proba"
        )
        theirs = examples.ids[np.argsort(get_label_quality_scores(examples.targets, probabilities))[:top]]
        precisions.append([flipped[ours].sum() / top, flipped[theirs].mean()])
    return [f"{precision:.0%}" for precision in np.mean(precisions, axis=0)]


PARTS = {
    "coverage": (coverage, ["Accuracy", "Intervals that missed", "False certificates", "Covered after 800 answers"]),
    "calibration": (calibrated, ["Error before the audit", "After it", "Worst of five audits"]),
    "mistakes": (mistakes, ["Our precision", "cleanlab's"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--parts", nargs="+", default=list(PARTS))
    args = parser.parse_args()
    for part in args.parts:
        function, columns = PARTS[part]
        print_header("Set", *columns)
        rows = list(on_all_cores(function, [(path,) for path in args.data]))
        for path, cells in zip(args.data, rows, strict=True):
            print_row(path.stem, *cells)


if __name__ == "__main__":
    main()
