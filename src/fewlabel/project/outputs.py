"""From a model's predictions to the columns that a person reads, for classes and for numbers."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.trust.calibration import tempered

COVERAGE = 0.9
SHOWN_DECIMALS = 4
NORMAL_FACTOR = NormalDist().inv_cdf((1 + COVERAGE) / 2)


@dataclass(frozen=True)
class Readout:
    """With no classes, it is for regression. `calibration` is then a factor on the width of the intervals."""

    classes: list[str] = field(default_factory=list)
    calibration: float = 1.0  # the temperature

    @property
    def columns(self) -> tuple[str, ...]:
        return ("id", "label", "label_source", "confidence") + (() if self.classes else ("label_low", "label_high"))

    def verdicts(self, predictions: Floats) -> Array:
        """Two columns: the likeliest class's number and its probability, or the value and its interval's half-width."""
        if not self.classes:
            return predictions * [1, NORMAL_FACTOR * self.calibration]
        return np.column_stack([predictions.argmax(axis=1), tempered(predictions, self.calibration).max(axis=1)])

    def none(self, count: int) -> Array:
        """Verdicts on items that the model has nothing to say about."""
        return np.full((count, 2), np.nan, np.float32 if self.classes else float)

    def cells(self, verdicts: Array) -> list[tuple[Any, ...]]:
        """The values of the columns after the id. NaN is the one value that differs from itself."""
        if self.classes:
            rows = verdicts.astype(float).round(SHOWN_DECIMALS).tolist()
            return [
                (self.classes[int(code)], "model", p) if code == code else self.given(None, None) for code, p in rows
            ]
        return [
            self._interval(value, half) if value == value else self.given(None, None)
            for value, half in verdicts.tolist()
        ]

    def given(self, label: str | None, source: str | None) -> tuple[Any, ...]:
        return (label, source, None) if self.classes else (label and float(label), source, None, None, None)

    @staticmethod
    def _interval(value: float, half: float) -> tuple[Any, ...]:
        if not half > 0:
            return value, "model", None, None, None
        digits = 3 - int(np.floor(np.log10(half)))
        return round(value, digits), "model", COVERAGE, round(value - half, digits), round(value + half, digits)
