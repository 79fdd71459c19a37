"""The few-shot experiment of Koçanaoğulları and others (2021), on episodes drawn as in Meta-Dataset."""

import warnings
from collections.abc import Container
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError
from fewlabel.heads import SoftmaxHead
from fewlabel.learner import Learner
from fewlabel.pool import Pool
from fewlabel.progress import progress
from fewlabel.study.data import LabelledData
from fewlabel.study.simulation import Methods

POINTS = (15, 10, 5, 1)
MEASURES = {f"share_within_{points}": f"Share of labels, within {points}" for points in POINTS}
MEASURES["highest_accuracy"] = "Highest accuracy"
RULES = ("random", "entropy", "confidence", "margin")
FIRST_SHARE = 0.05
BATCH = 10


def methods(penalised: bool) -> dict[str, dict[str, Any]]:
    """The first method's head sets the root accuracy for all."""
    head = SoftmaxHead(tolerance=1e-3) if penalised else SoftmaxHead(penalty=0, tolerance=1e-2)
    return {name: {"head": head, "strategy": name} for name in RULES} | ({"auto": {}} if penalised else {})


def draw_episode(members: list[Ints], rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Draw the support and query items, given the items of each class that may be drawn."""
    ways = rng.integers(5, min(50, len(members)) + 1)
    drawn = [rng.permutation(members[c]) for c in rng.choice(len(members), ways, replace=False)]
    sizes = np.array([len(items) for items in drawn])
    queries = min(10, int(sizes.min()) // 2)
    total = min(500, np.floor(rng.random() * np.minimum(100, sizes - queries) + 1).sum())
    shares = sizes * np.exp(rng.uniform(np.log(0.5), np.log(2), ways))
    shots = np.minimum(np.floor(shares / shares.sum() * (total - ways)).astype(int) + 1, sizes - queries)
    support = np.concatenate([items[queries : queries + k] for items, k in zip(drawn, shots, strict=True)])
    return rng.permutation(support), np.concatenate([items[:queries] for items in drawn])


def class_groups(labels: Array, names: list[str] | None) -> list[list[Ints]]:
    """The classes that an episode may draw from. With `names` like alphabet_character, each alphabet is a group."""
    groups: dict[str, list[Ints]] = {}
    for index, label in enumerate(np.unique(labels)):
        if len(items := np.flatnonzero(labels == label)) > 1:
            groups.setdefault(names[index].rpartition("_")[0] if names else "", []).append(items)
    if not (usable := [group for group in groups.values() if len(group) >= 5]):
        raise FewlabelError("An episode needs at least five classes in a group, each with at least two items.")
    return usable


def run_episodes(
    data: LabelledData, contenders: Methods, episodes: int, grouped: bool = False, cut_short: Container[str] = ()
) -> Floats:
    """Measure the share of labels needed to come within each of `POINTS` of the root accuracy, and the best accuracy.

    The root accuracy is that with all labels. The result has the shape (episodes, methods, 5). The methods in
    `cut_short` stop once they are within the last of `POINTS`, so they have no best accuracy.
    """
    groups = class_groups(data.labels, data.class_names() if grouped else None)
    results = np.full((episodes, len(contenders), len(POINTS) + 1), np.nan)
    with progress("Episodes", episodes) as advance, warnings.catch_warnings(action="ignore", category=UserWarning):
        for seed, rows in enumerate(results):
            rng = np.random.default_rng(seed)
            support, query = draw_episode(groups[rng.integers(len(groups))], rng)
            pool, labels = Pool(data.features[support], blocks=data.blocks), data.labels[support]
            test = data[query]
            _, root = _curve(Learner(pool, **next(iter(contenders.values()))), labels, test, first_share=1)
            targets = root[0] - np.array(POINTS) / 100
            for row, (name, options) in zip(rows, contenders.items(), strict=True):
                enough = targets[-1] - 1e-9 if name in cut_short else np.inf
                shares, accuracies = _curve(Learner(pool, seed=seed, **options), labels, test, enough=enough)
                row[:-1] = [shares[accuracies >= target - 1e-9].min(initial=1.0) for target in targets]
                row[-1] = np.nan if name in cut_short else accuracies.max()
            advance(1)
    return results


def _curve(
    learner: Learner, labels: Array, test: LabelledData, first_share: float = FIRST_SHARE, enough: float = np.inf
) -> tuple[Floats, Floats]:
    ids: Array = np.arange(max(1, round(first_share * len(labels))))
    shares, accuracies = [], []
    while len(ids):
        learner.tell(ids, labels[ids])
        shares.append(len(learner.labels) / len(labels))
        accuracies.append(np.mean(learner.predict(test.features) == test.labels))
        ids = learner.ask(BATCH if accuracies[-1] < enough else 0)
    return np.array(shares), np.array(accuracies)


def summary(results: Floats, names: list[str]) -> dict[str, dict[str, Any]]:
    """Give each method's mean and deviation on each measure, and its gap to the first with a paired 95% margin."""
    gaps = results[:, :, len(POINTS) - 1] - results[:, :1, len(POINTS) - 1]
    found = {}
    for method, (name, gap) in enumerate(zip(names, gaps.T, strict=True)):
        found[name] = {
            measure: {"mean": float(column.mean()), "deviation": float(column.std())}
            for measure, column in zip(MEASURES, results[:, method].T, strict=True)
            if not np.isnan(column).any()
        }
        found[name]["gap"] = {"mean": float(gap.mean()), "margin": float(1.96 * gap.std() / np.sqrt(len(gap)))}
    return found


def table(results: Floats, names: list[str]) -> list[list[str]]:
    found = list(summary(results, names).values())
    rows = [
        [title, *("{mean:.2f} ± {deviation:.2f}".format(**one[key]) if key in one else "" for one in found)]
        for key, title in MEASURES.items()
    ]
    paired = ["{mean:+.2f} ± {margin:.2f}".format(**one["gap"]) for one in found[1:]]
    return [*rows, [f"Within 1, less {names[0]}", "", *paired]]
