"""What the model would say of a labelled item if it had not been told its label."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.heads import Examples, Head
from fewlabel.pool import Pool

FOLDS = 10
FEW_FOLDS = 4  # These are enough where the predictions only set a few weights.


class Doubt(NamedTuple):
    item: int
    given: int
    probability: float  # The model's probability for the class that was given.
    suggested: int  # The class that the model prefers.


def held_out(head: Head, pool: Pool, examples: Examples, rows: Ints, folds: int = FOLDS) -> Floats:
    """Predict some rows of the examples, each with a fit that leaves out the row and its copies."""
    if (unseen := head.unseen(pool, examples)) is not None:
        return unseen[rows]
    predictions = np.zeros((len(rows), len(examples.constant_output())))
    groups = np.where(examples.ids < 0, -1, pool.original[examples.ids])
    by_class = np.argsort(examples.kinds[rows], kind="stable")  # Dealing in this order spreads each class evenly.
    dealt = {group: turn % folds for turn, group in enumerate(dict.fromkeys(groups[rows[by_class]].tolist()))}
    fold_of = np.array([dealt.get(group, -1) for group in groups.tolist()])
    for fold in set(dealt.values()):
        kept, columns = examples[fold_of != fold].renumbered()
        tested = np.flatnonzero(fold_of[rows] == fold)
        if kept.is_varied:
            model = head.refit(pool, kept)
            predictions[np.ix_(tested, columns)] = model.score_pool(pool, examples.ids[rows[tested]], lambda p: p)
    return predictions


def likely_mistakes(head: Head, pool: Pool, examples: Examples, among: Container[int] | None = None) -> list[Doubt]:
    """The labels that the model disagrees with, least believable first. A class's only label cannot be judged."""
    answered = examples.ids >= 0
    counts = np.bincount(examples.targets[answered], minlength=examples.class_count)
    rows = np.flatnonzero(answered & (counts[examples.targets] > 1))
    probabilities = held_out(head, pool, examples, rows)
    items, targets = examples.ids[rows], examples.targets[rows]
    given = probabilities[np.arange(len(rows)), targets]
    return [
        Doubt(int(items[i]), int(targets[i]), float(given[i]), int(probabilities[i].argmax()))
        for i in np.argsort(given, kind="stable")
        if given[i] < probabilities[i].max() and (among is None or items[i] in among)
    ]
