"""What the present model expects of the items that have no answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auditing.reading import unanswered
from fewlabel.media import medium_of
from fewlabel.store import ProjectFile
from fewlabel.tasks.predictions import Predictions
from fewlabel.training import Snapshot
from fewlabel.training.gaps import Gaps, gaps_in

MOST_ITEMS = 20_000  # A larger pool is judged by a fresh sample in each round.
NOVELTY = 0.1  # After n answers, any item may be unlike all of them with this chance over n.


@dataclass(frozen=True)
class Outlook:
    file: ProjectFile
    snapshot: Snapshot
    items: Ints
    copies: float  # Each of the items stands for this many.
    labels: int
    gaps: Gaps  # An item with an incomplete answer is open too, and that answer is its prediction.

    @classmethod
    def of(cls, file: ProjectFile, snapshot: Snapshot) -> Outlook:
        pool, labels = snapshot.pool, len(file.log.state().answers)
        items = every = np.flatnonzero(unanswered(file)[: len(pool)] & pool.present)
        if len(every) > MOST_ITEMS:
            items = np.sort(np.random.default_rng(labels).choice(every, MOST_ITEMS, replace=False))
        return cls(file, snapshot, items, len(every) / max(len(items), 1), labels, gaps_in(file, snapshot))

    @cached_property
    def outputs(self) -> Floats:
        return self.snapshot.outputs(self.items)

    @cached_property
    def predictions(self) -> Predictions:
        kind = self.snapshot.task.predictions
        return self.gaps.laid_over(kind.of(kind.records(self.outputs, 1.0), self.snapshot.classes), self.items)

    @cached_property
    def doubts(self) -> Floats:
        """The chance that each item's prediction is wrong."""
        doubts, original = self.wary(1 - self.predictions.claims()[1]), self.snapshot.pool.original
        if medium_of(self.file).copies_share_labels:
            answered = [item for item in self.file.log.state().settled() if item < len(original)]
            doubts[np.isin(original[self.items], original[answered])] = 0
        return doubts

    @property
    def settled(self) -> int:
        """The rows that need no further answer."""
        return self.labels - len(self.gaps.items)

    def doubts_about(self, labels: list[str | None]) -> Floats:
        """Give the chance that another label for each item is wrong."""
        chances, _ = self.snapshot.task.judge(self.outputs, self.snapshot.classes, labels)
        return np.where(np.isin(self.items, self.gaps.items), self.doubts, self.wary(1 - chances))

    def wary(self, doubts: Floats) -> Floats:
        return np.asarray(np.minimum(doubts + NOVELTY / (self.labels + 1), 1))

    def ranking(self, doubts: Floats) -> Ints:
        """Order the items by their doubts, but put last those that were asked before and came back unanswered."""
        return np.lexsort((-doubts, np.isin(self.items, list(self.file.handouts.returned()))))
