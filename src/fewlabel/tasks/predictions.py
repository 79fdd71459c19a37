"""A model's predictions for some items, in the form that exports and audits use."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.tables.polars import pl
from fewlabel.tables.values import column_of

SHOWN_DECIMALS = 4
Answers = dict[int, tuple[Any, str]]  # A label and its source, by row.


@dataclass(frozen=True)
class Predictions(ABC):
    """`rows` has one record of named `fields` per item. All fields are NaN for an item that has no prediction."""

    rows: Array
    classes: list[str]

    fields: ClassVar[dict[str, type]]
    columns: ClassVar[tuple[str, ...]]  # What an export adds after the id. All must be in `tables.added.EXPORTED`.

    @classmethod
    def blank(cls, count: int, classes: list[str]) -> Self:
        return cls(np.full(count, np.nan, list(cls.fields.items())), classes)

    @classmethod
    def of(cls, records: Array, classes: list[str]) -> Self:
        """Make predictions from what `records` gave for a model with these classes."""
        return cls(records, classes)

    @classmethod
    def gathered(cls, count: int, classes: list[str], parts: Iterable[tuple[Ints, Array]]) -> Self:
        """Do what `of` does for some of `count` items, which come in parts with their positions."""
        if not (kept := list(parts)):
            return cls.blank(count, classes)
        positions, records = map(np.concatenate, zip(*kept, strict=True))
        known = cls.of(records, classes)
        whole = cls.blank(count, known.classes)
        whole.rows[positions] = known.rows
        return whole

    @classmethod
    def from_bytes(cls, data: bytes, classes: list[str]) -> Self:
        count = len(data) // cls.blank(0, classes).rows.itemsize
        columns = np.frombuffer(data, [(name, kind, count) for name, kind in cls.fields.items()], 1)[0]
        return cls(cls.pack(*columns), classes)

    def to_bytes(self) -> bytes:
        """Write one field after the other, which compresses better than records do."""
        return b"".join(self.rows[name].tobytes() for name in self.fields)

    @classmethod
    def pack(cls, *columns: Array) -> Array:
        return np.asarray(np.rec.fromarrays(list(columns), list(cls.fields.items())))

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, positions: Ints) -> Self:
        """Select some items. Those that came into the pool after these predictions have none."""
        chosen, is_known = self.blank(len(positions), self.classes), positions < len(self)
        chosen.rows[is_known] = self.rows[positions[is_known]]
        return chosen

    @property
    def guesses(self) -> Floats:
        return self.rows[next(iter(self.fields))]

    @property
    def exists(self) -> Mask:
        return ~np.isnan(self.guesses)

    def labels(self) -> list[Any]:
        return [cells[0] for cells in self.cells()]

    def series(self, answers: Answers) -> list[pl.Series]:
        """Return what `cells` does by column, with some rows' `answers` in place of their predictions."""
        rows = self.cells()
        for row, answer in answers.items():
            rows[row] = self.given(*answer)
        return list(map(column_of, zip(*rows, strict=True)))

    def given(self, label: Any = None, source: str | None = None) -> tuple[Any, ...]:
        """Return the cells for an item whose label is not the model's."""
        return (label, source) + (None,) * (len(self.columns) - 2)

    @classmethod
    @abstractmethod
    def records(cls, outputs: Floats, calibration: float) -> Array:
        """Keep what predictions need of a model's outputs, as one record per item."""

    @abstractmethod
    def cells(self) -> list[tuple[Any, ...]]:
        """Return the values of `columns` for each item."""

    @abstractmethod
    def marks(self) -> tuple[Floats, Floats | float]:
        """Return the number that an export shows beside each label, and how far rounding may have moved it."""

    def vouch_only_for(self, items: Ints) -> None:
        """Take back any promise that comes with the predictions for other items."""
        return

    @abstractmethod
    def with_labels(self, items: Ints, labels: list[str], chances: Floats) -> Self:
        """Put an outside source's labels in place of some predictions, each with its chance of being right."""

    @abstractmethod
    def claims(self) -> tuple[Array, Floats]:
        """Return the guess that an audit checks for each item, and the chance that it is right."""
