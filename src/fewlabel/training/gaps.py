"""The labels that incomplete answers may lack. Such an answer predates a label, or the change to several labels."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.heads.tags.base import chances_in, thresholds_in
from fewlabel.names import names_in_set, set_text
from fewlabel.store import ProjectFile
from fewlabel.tasks.predictions import Predictions
from fewlabel.training.trainer import Snapshot
from fewlabel.trust.held_out import FEW_FOLDS, held_out

WORTH_ASKING = 0.15  # An item is asked again if a label has this chance, or if the model would give it.


class Gaps(NamedTuple):
    """The items with an incomplete answer, the likeliest to lack a label first."""

    items: Ints
    labels: list[str]  # Their answers.
    chances: Floats  # The chance that each answer lacks nothing.
    suggestions: list[str]  # Each answer, with the labels that the model would add.
    suspects: list[int]  # The items that are worth asking again.

    def laid_over(self, predictions: Predictions, items: Ints) -> Predictions:
        """Put the answers in place of the predictions for some `items`, which are in ascending order."""
        is_there = np.isin(self.items, items)
        rows, labels = np.searchsorted(items, self.items[is_there]), list(compress(self.labels, is_there))
        return predictions.with_labels(rows, labels, self.chances[is_there]) if labels else predictions


def gaps_in(file: ProjectFile, snapshot: Snapshot | None) -> Gaps:
    """Judge each incomplete answer by a fit that has not seen it."""
    with file.log.reading() as state:
        items = np.array(sorted(state.incomplete()), int)
        votes = [state.answers[item] for item in items.tolist()]
    classes = snapshot.classes[: snapshot.examples.class_count] if snapshot and len(items) else []
    chances, thresholds = np.zeros((2, len(items), len(classes)))
    if snapshot and classes:
        rows = snapshot.rows_of(items)
        outputs = held_out(snapshot.head, snapshot.pool, snapshot.examples, rows[rows >= 0], FEW_FOLDS)
        targets = snapshot.examples.targets[rows[rows >= 0]]
        is_set = np.array([vote.is_set for vote in votes])[rows >= 0]
        # An answer that chose one label has taught the model that the others do not apply, but it may be wrong in that.
        is_open = np.where(is_set[:, None], np.isnan(targets), targets != 1)
        chances[rows >= 0], thresholds[rows >= 0] = chances_in(outputs) * is_open, thresholds_in(outputs)
    order = np.argsort(-chances.max(axis=1, initial=0), kind="stable")
    chances, thresholds, labels = chances[order], thresholds[order], [votes[row].label or "" for row in order]
    added = (compress(classes, row) for row in (chances > thresholds).tolist())
    suggestions = [set_text([*names_in_set(label), *more]) for label, more in zip(labels, added, strict=True)]
    suspects = items[order][(chances > np.minimum(thresholds, WORTH_ASKING)).any(axis=1)].tolist()
    return Gaps(items[order], labels, (1 - chances).prod(axis=1), suggestions, suspects)


def to_ask_again(file: ProjectFile, gaps: Gaps, count: int) -> list[int]:
    """Choose some suspects for a batch. The other half is for new items, so the model learns the label from both."""
    passed = file.handouts.out().keys() | file.handouts.returned() if gaps.suspects else set()
    return [item for item in gaps.suspects if item not in passed][: (count + 1) // 2]
