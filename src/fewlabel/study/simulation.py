"""Replay labelled data as if a person answered, and compare how quickly methods learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.learner import Learner
from fewlabel.pool import Pool
from fewlabel.progress import progress
from fewlabel.study.data import LabelledData
from fewlabel.study.figures import figure
from fewlabel.tasks import task_named

Methods = Mapping[str, Mapping[str, Any]]  # The options for `Learner`, by the name of each method.
BUDGET_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
UNREACHED = 1.25  # A method that never reaches a target is charged this many budgets.


@dataclass(frozen=True)
class Curves:
    counts: Ints
    runs: dict[str, Floats]  # For each method, one row of test scores per seed.
    measure: str

    def mean(self, method: str) -> Floats:
        return np.asarray(self.runs[method].mean(axis=0))

    def saving(self, method: str, reference: str) -> float:
        return saving(self.counts, self.mean(method), self.mean(reference))

    def plot(self, path: Path, title: str = "") -> None:
        with figure(path) as (axes,):
            for method, runs in self.runs.items():
                (line,) = axes.plot(self.counts, 100 * self.mean(method), label=method)
                axes.fill_between(self.counts, 100 * runs.min(0), 100 * runs.max(0), color=line.get_color(), alpha=0.15)
            axes.set(xlabel="Labels", ylabel=f"{self.measure} (%)", title=title, xlim=(0, None))
            axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))
            axes.legend()


def parse_methods(names: list[str] | None, default_head: str, task: str) -> dict[str, dict[str, Any]]:
    """Make options for `Learner` from names like "margin" or "softmax:margin". A bad pair is refused at once."""
    methods = {}
    for name in task_named(task).simulated if names is None else names or [""]:
        head, _, strategy = name.rpartition(":")
        methods[name] = {"head": head or default_head, "strategy": strategy, "task": task}
        task_named(task).method(head or default_head, strategy)
    return methods


def schedule(pool: LabelledData, budget: int | None = None, batch: int | None = None) -> Ints:
    """The label counts at which to measure. By default, both the budget and the batch grow with the classes."""
    class_count = len(pool.task.classes_in(map(pool.task.checked, pool.labels.tolist())))
    budget, batch = min(budget or max(600, 16 * class_count), len(pool.labels)), batch or max(10, class_count // 3)
    return np.append(np.arange(batch, budget, batch), budget)


def simulate(
    data: LabelledData, methods: Methods, seeds: int = 3, budget: int | None = None, batch: int | None = None
) -> Curves:
    counts = schedule(data.split(0)[0], budget, batch)
    runs: dict[str, Floats] = {name: np.empty((seeds, len(counts))) for name in methods}
    with progress("Simulating", seeds * len(methods)) as advance:
        for seed in range(seeds):
            pool, test = data.split(seed)
            shared = Pool(pool.features, blocks=pool.blocks)  # The methods share it, so that it is prepared only once.
            for name, options in methods.items():
                runs[name][seed] = learning_curve(Learner(shared, seed=seed, **options), pool, test, counts)
                advance(1)
    return Curves(counts, runs, data.task.score_name)


def learning_curve(learner: Learner, pool: LabelledData, test: LabelledData, counts: Ints) -> Floats:
    scores = []
    for batch in np.diff(counts, prepend=0):
        ids = learner.ask(int(batch))
        learner.tell(ids, pool.labels[ids])
        scores.append(pool.task.score(learner.predict(test.features), test.labels))
    return np.array(scores)


def saving(counts: Ints, ours: Floats, reference: Floats) -> float:
    """Say how many times fewer labels `ours` needs to match `reference` at 1/8, 1/4, 1/2 and all of the budget."""
    targets = np.interp(counts[-1] * np.array(BUDGET_SHARES), counts, _smooth(reference))
    ratios = [labels_needed(counts, reference, target) / labels_needed(counts, ours, target) for target in targets]
    return float(np.exp(np.mean(np.log(ratios))))


def labels_needed(counts: Ints, scores: Floats, target: float) -> float:
    record = np.maximum.accumulate(np.r_[scores[0], _smooth(scores)[1:]])
    reached = int(np.searchsorted(record, target - 1e-9))
    if reached == len(counts):
        return UNREACHED * float(counts[-1])
    step = slice(max(reached - 1, 0), reached + 1)
    return float(np.interp(target, record[step], counts[step]))


def _smooth(scores: Floats) -> Floats:
    padded = np.pad(scores, 1, "edge")
    return np.asarray((padded[:-2] + padded[1:-1] + padded[2:]) / 3)
