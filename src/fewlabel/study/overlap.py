"""How overlap, and with it the disagreement between the three rules, grows with the number of labels."""

from itertools import combinations
from pathlib import Path

import numpy as np

from fewlabel.arrays import Floats, Ints, largest
from fewlabel.heads.softmax import fit_dense, regime_of
from fewlabel.pool import Scaling
from fewlabel.study.data import LabelledData
from fewlabel.study.figures import figure
from fewlabel.study.simplex import RULES

BATCH = 10


def prepared(data: LabelledData, dimensions: int | None) -> tuple[Floats, Ints]:
    """Return the scaled features, cut to their main directions if asked, and the class numbers."""
    features = Scaling.fit(data.features)(data.features)
    if dimensions:
        features = features @ np.linalg.eigh(features.T @ features)[1][:, -dimensions:]
    return features, np.unique(data.labels, return_inverse=True)[1]


def growth(features: Floats, labels: Ints, counts: list[int], runs: int) -> Floats:
    """For each count of random labels, find the chance of overlap and the share of picks in which two rules differ."""
    rng, results = np.random.default_rng(0), np.zeros((len(counts), runs, 2))
    for run in range(runs):
        order = rng.permutation(len(labels))  # The samples are nested, as they are when labelling goes on.
        for step, count in enumerate(counts):
            known, codes = features[order[:count]], np.unique(labels[order[:count]], return_inverse=True)[1]
            if codes.max():
                layer = fit_dense(known, codes, penalty=0, tolerance=1e-7)
                probabilities = layer.predict(features[order[count:][:2000]])
                picks = [set(largest(score(probabilities), BATCH).tolist()) for score in RULES.values()]
                differing = np.mean([len(one - other) / len(one) for one, other in combinations(picks, 2)])
                results[step, run] = regime_of(known, codes) == "overlapping", differing
    return np.asarray(results.mean(axis=1))


def draw_growth(path: Path, counts: list[int], results: Floats) -> None:
    with figure(path) as (axes,):
        axes.semilogx(counts, results[:, 0], "o-", label="Chance that the labels overlap")
        axes.semilogx(counts, results[:, 1], "o-", label="Share of picks in which two rules differ")
        axes.set(xlabel="Labels", ylim=(-0.02, 1.02), xticks=counts, xticklabels=counts)
        axes.minorticks_off()
        axes.legend()
