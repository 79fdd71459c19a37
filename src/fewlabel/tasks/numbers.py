"""Regression: each item has a number. A model's outputs are a value and its standard deviation."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from statistics import NormalDist
from typing import Any, ClassVar, Self

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError, listing
from fewlabel.heads import Examples, Head
from fewlabel.strategies.committee import Committee
from fewlabel.tables import Source, as_text, could_become
from fewlabel.tables.features import LARGEST_FEATURE
from fewlabel.tables.schema.numbers import unit_of
from fewlabel.tables.schema.parsing import read_numbers
from fewlabel.tasks.base import Label, Report, Settings, Task
from fewlabel.tasks.predictions import Predictions
from fewlabel.trust import Audit, Interval, Sample
from fewlabel.trust.calibration import conformal_factor

COVERAGE = 0.9
NORMAL_FACTOR = NormalDist().inv_cdf((1 + COVERAGE) / 2)
SCALES = {"k": 10**3, "K": 10**3, "M": 10**6, "bn": 10**9}  # A small m may be millions or metres.
FEWEST_ROUNDED = 5  # It takes this many close labels to show that a spreadsheet has rounded the column.
UNIT_SETTING = "label unit"


class NumberExamples(Examples):
    class_count = 0

    def constant_output(self) -> Floats:
        return np.array([self.targets[0], np.nan])

    def renumbered(self) -> tuple[Self, Ints]:
        return self, np.arange(2)

    def essential(self, rng: np.random.Generator) -> Ints:
        return rng.choice(super().essential(rng), 2, replace=False)


class NumberPredictions(Predictions):
    fields: ClassVar = {"value": np.float64, "half_width": np.float64}
    columns = ("label", "label_source", "confidence", "label_low", "label_high")

    @classmethod
    def records(cls, outputs: Floats, calibration: float) -> Array:
        return cls.pack(outputs[:, 0], outputs[:, 1].astype(float) * (NORMAL_FACTOR * calibration))

    def cells(self) -> list[tuple[Any, ...]]:
        return [self.given() if math.isnan(value) else self._cells(value, half) for value, half in self.rows.tolist()]

    def marks(self) -> tuple[Floats, Floats]:
        return self.rows["value"] - self.rows["half_width"], self.rows["half_width"] / 1000

    def claims(self) -> tuple[Array, Floats]:
        return self.rows["value"], np.zeros(len(self), np.float32)

    def _cells(self, value: float, half: float) -> tuple[Any, ...]:
        if not half > 0:
            return self.given(value, "model")
        digits = 3 - math.floor(math.log10(half))
        return round(value, digits), "model", COVERAGE, round(value - half, digits), round(value + half, digits)


class Regression(Task):
    noun = "numbers"
    has_classes = False
    heads = "regression"
    predictions = NumberPredictions
    vote_kind = "number"
    control = "number"
    value = float
    loss_step = 1e-4
    least_labels = "two different labels"
    working_method = "head='gp' with strategy='variance'"
    score_name = "Test R²"
    simulated = ("auto", "variance", "random")

    def adapt(self, strategy: object, head: Head) -> object:
        if strategy == "auto":
            return "variance-reduction" if "variance" in head.offers else "herding"
        return Committee(spread) if strategy in ("committee", "committee-region") else strategy

    def check(self, label: object) -> None:
        if not (isinstance(label, int | float) and abs(label) < LARGEST_FEATURE):
            raise FewlabelError(f"A label in regression must be a finite number, not {label!r}.")

    def examples(self, ids: Ints, features: Floats, labels: list[Label]) -> Examples:
        return NumberExamples(ids, features, np.array(labels, float))

    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        return outputs[:, 0]

    def read(self, source: Source, column: str, settings: Settings, is_first: bool) -> list[str]:
        numbers = read_numbers(source, column)
        units = [_unit(cell) if isinstance(cell, str) else "" for cell in source.cells(column)]
        used = [unit for unit, number in zip(units, numbers, strict=True) if number is not None]
        _settle_unit(used, settings, is_first)
        scaled = [
            float(Decimal(repr(number)) * SCALES[unit]) if number and unit in SCALES else number
            for number, unit in zip(numbers, units, strict=True)
        ]
        if any(number is not None and not abs(number) < LARGEST_FEATURE for number in scaled):
            raise FewlabelError(f"A label must be a number smaller than {LARGEST_FEATURE:g}.")
        return list(map(as_text, scaled))

    def key(self, label: str) -> str:
        return label and f"{float(label):.9g}"  # A spreadsheet saves about ten digits.

    def untouched(self, shown: Sequence[str], saved: Sequence[str], key: Callable[[str], str]) -> list[bool]:
        pairs = list(zip(shown, saved, strict=True))
        same = [key(before) == key(after) for before, after in pairs]
        close = [is_same or could_become(*pair) for is_same, pair in zip(same, pairs, strict=True)]
        if sum(close) < FEWEST_ROUNDED:
            return same
        # A number format rounds the whole column, but a person changes only a few cells.
        kept = max(_decimals(after) for (_, after), is_close in zip(pairs, close, strict=True) if is_close)
        for row, (before, after) in enumerate(pairs):
            if close[row] and not same[row]:
                same[row] = abs(float(before) - float(after)) <= 0.501 * 10**-kept
        return same

    def loss(self, label: str, guess: Any, audit: Audit, classes: list[str | None]) -> float:
        return min(abs(float(label) - float(guess)) / audit.largest_error, 1)

    def findings(self, audit: Audit, classes: list[str | None], sample: Sample, loss: Interval, risk: float) -> Report:
        scaled = {name: audit.largest_error * getattr(loss, name) for name in ("estimate", "low", "high")}
        return scaled | {"measure": "mean absolute error", "largest_error": audit.largest_error, "by_class": {}}

    def describe(self, findings: Report, evidence: str) -> str:
        estimate, low, high, cap = (_rounded(findings[name]) for name in ("estimate", "low", "high", "largest_error"))
        return (
            f"is off by about {estimate} on average over the {findings['items']:,} unlabelled items: "
            f"between {low} and {high}, {evidence}. No error counts as more than {cap}."
        )

    def calibrate(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Report]:
        values, deviations = outputs.T
        factor = conformal_factor((values - targets)[deviations > 0], deviations[deviations > 0], COVERAGE)
        return (factor / NORMAL_FACTOR if factor else 1.0), {}

    def agreement(self, before: Array, after: Array) -> float:
        """Return Lin's concordance, the counterpart of Cohen's κ for numbers."""
        by_chance = before.var() + after.var() + (before.mean() - after.mean()) ** 2
        return float(1 - np.mean((before - after) ** 2) / by_chance) if by_chance else 1.0

    def score(self, predicted: Array, truth: Array) -> float:
        return float(1 - np.mean((predicted - truth) ** 2) / truth.var())


def spread(outputs: Iterable[Floats]) -> Floats:
    """Measure a committee's disagreement as the variance of its members' values."""
    return np.asarray(np.var([output[:, 0] for output in outputs], axis=0))


def _unit(cell: str) -> str:
    return "kelvin" if cell.rstrip().endswith(" K") else unit_of(cell)  # With no space, a K means thousands.


def _settle_unit(units: list[str], settings: Settings, is_first: bool) -> None:
    """A unit is not stored with each label, so all of a project's labels must have the same one."""
    counts = Counter(unit if unit in SCALES else unit.casefold() for unit in units)
    known = settings.get(UNIT_SETTING)
    if is_first and len(counts) == 1 and counts.keys().isdisjoint(SCALES):
        (known,) = counts
        if known:
            settings[UNIT_SETTING] = known
    if strange := [unit for unit in counts if unit and unit != known and (known or unit not in SCALES)]:
        others = f"are in {known!r}" if known else "are not all in it"
        raise FewlabelError(
            f"Some labels have the unit {listing(strange, 3)}, and the project's labels {others}, so nothing was "
            "stored. Write all labels as plain numbers in one unit."
        )


def _decimals(number: str) -> int:
    return max(-int(Decimal(number or "0").as_tuple().exponent), 0)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
