"""The table that `predict` gives, and the columns that it adds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fewlabel.answers.checksums import checksums_of
from fewlabel.arrays import Array, Floats, Mask
from fewlabel.export.table import Table
from fewlabel.novelty import Drift, Reference
from fewlabel.tables.added import CHECKSUM, PROBABILITY, UNFAMILIAR
from fewlabel.tables.polars import pl
from fewlabel.tasks.base import Task
from fewlabel.tasks.predictions import SHOWN_DECIMALS, Predictions


@dataclass
class Predicted(Table):
    drift: Drift | None = None  # A model of release 0.2.0 cannot tell.


@dataclass(frozen=True)
class Verdicts:
    """All that is said of some new items. The methods take values only for the items that have a prediction."""

    task: Task
    predictions: Predictions
    classes: list[str]
    trust: Floats | None = None
    extra: dict[str, Array] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*self.predictions.columns, *self.extra]

    def marked(self, reference: Reference, scores: Floats) -> Self:
        marks = {UNFAMILIAR: self._for_all(reference.is_unfamiliar(scores))}
        return replace(self, trust=self._for_all(reference.trust(scores)), extra=self.extra | marks)

    def with_chances(self, chances: Floats, names: list[str]) -> Self:
        """Add a column for each of the `names`. A class that the model has no example of gets 0."""
        chances = self._for_all(chances)
        if self.trust is not None:
            chances = self.task.hedged_probabilities(chances, self.trust)
        known, zeros = dict(zip(self.classes, chances.T, strict=True)), np.zeros(len(chances), np.float32)
        return replace(self, extra=self.extra | {PROBABILITY + name: known.get(name, zeros) for name in names})

    def with_checksums(self, digests: pl.Series) -> Self:
        """These are for all items, and not only for those with a prediction."""
        return replace(self, extra=self.extra | {CHECKSUM: checksums_of(digests).to_numpy()})

    def cells(self, span: range) -> list[Sequence[Any]]:
        """Give the cells of these items, by column."""
        rows = np.arange(span.start, span.stop)
        predictions = self.predictions.at(rows)
        cells: dict[str, Sequence[Any]] = dict(
            zip(predictions.columns, zip(*predictions.cells(), strict=True), strict=True)
        )
        if self.trust is not None:
            confidence = np.array(cells["confidence"], float)
            hedged = self.task.hedged(confidence, self.trust[rows], len(self.classes))
            cells["confidence"] = _shown(hedged, ~np.isnan(confidence))
        return [*cells.values(), *(_shown(column[rows], predictions.exists) for column in self.extra.values())]

    def _for_all(self, values: Array) -> Array:
        spread = np.zeros((len(self.predictions), *values.shape[1:]), values.dtype)
        spread[self.predictions.exists] = values
        return spread


def _shown(values: Array, exists: Mask) -> list[Any]:
    cells = (values.astype(float).round(SHOWN_DECIMALS) if values.dtype.kind == "f" else values).astype(object)
    cells[~exists] = None
    return list(cells.tolist())
