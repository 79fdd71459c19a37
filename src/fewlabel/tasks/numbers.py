"""Regression: each item has a number. A model's outputs are a value and its standard deviation."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
from fewlabel.tasks.base import Calibrated, Context, Fit, Label, Report, Settings, Task
from fewlabel.tasks.predictions import Predictions
from fewlabel.trust import Audit, Checks, Interval
from fewlabel.trust.calibration import conformal_factor
from fewlabel.trust.rounding import amounts

COVERAGE = 0.9
NORMAL_FACTOR = NormalDist().inv_cdf((1 + COVERAGE) / 2)
HELD_BACK = range(60, 200)  # Half of an audit's draws set the intervals, within these limits.
MEAN = "mean"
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

    def vouch_only_for(self, items: Ints) -> None:
        self.rows["half_width"][~np.isin(np.arange(len(self)), items, kind="table")] = np.nan

    def with_labels(self, items: Ints, labels: list[str], chances: Floats) -> Self:
        rows = self.rows.copy()
        rows[items] = self.pack(np.array(labels, float), np.full(len(items), np.nan))
        return type(self)(rows, self.classes)

    def claims(self) -> tuple[Array, Floats]:
        return self.rows["value"], np.zeros(len(self), np.float32)

    def _cells(self, value: float, half: float) -> tuple[Any, ...]:
        if not half > 0:
            return self.given(float(f"{value:.9g}"), "model")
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
    evidence = "numbers"
    loss_step = 1e-4
    uncalibrated = 0.0  # This leaves the intervals out.
    least_labels = "two different labels"
    working_method = "head='gp' with strategy='variance'"
    shares_hold = "That holds with 95% confidence, unless a prediction is off by more than the range of the labels."
    score_name = "Test R²"
    simulated = ("auto", "variance", "random")

    def adapt(self, strategy: object, head: Head) -> object:
        if strategy == "auto":
            return "variance-reduction" if "variance" in head.offers else "herding"
        return Committee(spread) if strategy in ("committee", "committee-region") else strategy

    def checked(self, label: object) -> Label:
        if not (isinstance(label, int | float) and abs(label) < LARGEST_FEATURE):
            raise FewlabelError(f"A label in regression must be a finite number, not {label!r}.")
        return label

    def examples(self, ids: Ints, features: Floats, labels: list[Label], among: list[Collection[Label]]) -> Examples:
        return NumberExamples(ids, features, np.array(labels, float))

    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        return outputs[:, 0]

    def read(self, source: Source, column: str, context: Context) -> list[str]:
        numbers = read_numbers(source, column)
        units = [_unit(cell) if isinstance(cell, str) else "" for cell in source.cells(column)]
        used = [unit for unit, number in zip(units, numbers, strict=True) if number is not None]
        _settle_unit(used, context.settings, context.is_first)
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

    def largest_error(self, labels: list[str]) -> float:
        return float(np.ptp(np.array(labels, float))) / 2 or 1.0

    def loss(self, label: str, guess: Any, audit: Audit, classes: list[str | None]) -> float:
        return min(abs(float(label) - float(guess)) / audit.largest_error, 1)

    def findings(self, checks: Checks, loss: Interval) -> Report:
        largest = checks.audit.largest_error
        measure = {"measure": "mean absolute error", "largest_error": largest, "by_class": {}, "classes": {}}
        return loss.scaled(largest)._asdict() | measure

    def describe(self, findings: Report, evidence: str) -> str:
        estimate, low, high = amounts(findings).values()
        return (
            f"is off by about {estimate} on average over the {findings['items']:,} unlabelled items: between {low} "
            f"and {high}, {evidence}. No error counts as more than {_rounded(findings['largest_error'])}."
        )

    def shares(self, checks: Checks, classes: list[str]) -> dict[str, Interval]:
        """No sample can bound errors of unlimited size, so none is taken to exceed the range of the labels."""
        given = np.array([float(label) for label in checks.given.elements() if label is not None])
        guesses = checks.audit.predicted[checks.sample.rows]
        # An unusable item has no error.
        errors, first = (
            np.nan_to_num(np.array(one, float) - guesses) for one in (checks.answers, checks.first_answers)
        )
        reach = max(float(np.ptp(given)) if len(given) else 0, float(np.abs(errors).max(initial=0)), 1e-12)
        shifts = checks.total(errors / reach, np.clip(first / reach, -1, 1), -1, self.loss_step)
        correction = checks.correction(shifts, checks.risk)
        total = correction.scaled(reach, float(given.sum() + checks.audit.predicted[checks.is_open].sum()))
        covered, others = len(given) + int(checks.is_open.sum()), len(checks.uncovered)
        if not covered:
            return {}
        ends = [total.estimate / covered, *given]
        low, high = total.low + others * min(ends), total.high + others * max(ends)
        return {MEAN: Interval(total.estimate / covered, low / (covered + others), high / (covered + others))}

    def exact_shares(self, labels: list[str | None], classes: list[str]) -> dict[str, float]:
        numbers = [float(label) for label in labels if label is not None]
        return {MEAN: float(np.mean(numbers))} if numbers else {}

    def share_variances(self, outputs: Floats, labels: list[str]) -> tuple[Floats, float, int]:
        numbers = np.array(labels or ["0"], float)
        deviations = np.nan_to_num(outputs[:, 1], nan=numbers.std())
        reach = float(np.ptp(numbers)) or 1.0
        return np.minimum(deviations / reach, 1) ** 2, reach, 1

    def shown(self, interval: Mapping[str, float]) -> dict[str, str]:
        return amounts(interval)

    def calibrate(self, fit: Fit, checks: Checks, rows: Ints) -> Calibrated:
        """Fit again without some of the draws, and scale that very model's intervals by them (split conformal)."""
        rows = rows[: int(np.clip(len(rows) // 2, HELD_BACK.start, HELD_BACK.stop))]
        held, scores = fit.examples[rows[rows >= 0]], np.full(len(rows), np.inf)  # A skipped item could be far off.
        kept = fit.examples[np.setdiff1d(np.arange(len(fit.examples)), rows)]
        if kept.is_varied:
            model = fit.head.fit(fit.pool, kept)
            values, deviations = model.score_pool(fit.pool, held.ids, np.asarray).T
            scores[rows >= 0] = np.abs(values - held.targets) / np.where(deviations > 0, deviations, np.nan)
            if factor := conformal_factor(scores, COVERAGE, checks.risk):
                return Calibrated(model, factor / NORMAL_FACTOR, {})
        return Calibrated(fit.model, self.uncalibrated, {})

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
