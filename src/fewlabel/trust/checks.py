"""An audit with its answers, and what follows for the whole file: people's answers, and the frozen labels beside."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Array, Ints, Mask
from fewlabel.trust.audit import Audit
from fewlabel.trust.betting import BOLD_STAKES, Interval, Total
from fewlabel.trust.sample import Sample

NO_CLASS = -1
FEWEST_TELLING = 3  # If a class should have come up less often than this, bets on it could show next to nothing.
RARE = 0.05  # A class is rare if it has under this share of the rows, or under half of the classes' mean.
WIDEST_VOUCHED = 0.3  # A rare class is too rare to vouch for if the interval of its precision or recall is wider.


class Incomplete(NamedTuple):
    """The uncovered items that have an incomplete answer."""

    size: int
    given: Counter[str]  # How many have each class.
    gaps: Counter[str]  # How many may lack it.


@dataclass(frozen=True)
class Checks:
    action: int
    audit: Audit
    classes: list[str | None]  # The audited model's labels by today's names, or None for a class that is gone.
    risk: float
    errors: Total  # How wrong the frozen labels are.
    answers: list[str | None]  # The latest answer for each of the sample's rows, if it has one.
    first_answers: list[str | None]  # The same, but a row's first blind answer if it has one.
    is_open: Mask  # For each of the audit's items, whether the file has its frozen label.
    given: Counter[str | None]  # How many of people's complete answers have each label.
    uncovered: Ints  # The items that have neither, such as those that were added since.
    incomplete: Incomplete
    names_in: Callable[[str], list[str]]  # The classes in a label.

    @property
    def sample(self) -> Sample:
        return self.errors.sample

    @cached_property
    def size(self) -> int:
        """The rows of the file, leaving out those that cannot be read."""
        return self.given.total() + int(self.is_open.sum()) + len(self.uncovered)

    @cached_property
    def most_wrong(self) -> float:
        """How many of the frozen labels in the file may be wrong."""
        return min(self.errors.most(self.risk, BOLD_STAKES) - self.errors.known, int(self.is_open.sum()))

    def allowed(self, accuracy: float) -> int:
        return int((1 - accuracy) * self.size + 1e-9)

    def proves(self, accuracy: float) -> bool:
        return not len(self.uncovered) and self.most_wrong <= self.allowed(accuracy)

    def total(self, values: Array, first_values: Array, lowest: float = 0, step: float = 1) -> Total:
        """Sum another value, which is given for both kinds of answers."""
        latest, first = (np.where(np.isnan(self.errors.values), np.nan, one) for one in (values, first_values))
        return Total(self.sample, latest, lowest, step=step, rivals=first)

    def without(self, is_late: Mask) -> Checks:
        """Pretend that some of the sample's rows were never drawn. This is for forecasts only."""
        sample, errors, kept = self.sample, self.errors, ~is_late
        sample = Sample(sample.weights, sample.rows[kept], sample.is_drawn[kept], sample.is_blind[kept])
        rivals = None if errors.rivals is None else errors.rivals[kept]
        errors = replace(errors, sample=sample, values=errors.values[kept], rivals=rivals)
        answers, first = (list(compress(one, kept)) for one in (self.answers, self.first_answers))
        return replace(self, errors=errors, answers=answers, first_answers=first)

    def correction(self, total: Total, risk: float) -> Interval:
        """Bound what the open rows add up to beyond their frozen values, if no row differs by more than 1."""
        estimate, low, high = total.rest(risk)
        # The sample's bound also spans the rows whose picture or class has gone since.
        gone = len(self.is_open) - int(self.is_open.sum()) - int((~np.isnan(total.values)).sum())
        return Interval(estimate, low - gone, high + gone)

    # The rest is for tasks with classes. A label is a class or a set of classes, and its code is its place in `labels`.

    @cached_property
    def labels(self) -> list[str]:
        every = dict.fromkeys([*self.classes, *self.given, *self.first_answers])
        return [label for label in every if label is not None]

    @cached_property
    def _codes_with(self) -> dict[str, list[int]]:
        codes = defaultdict(list)
        for code, label in enumerate(self.labels):
            for name in self.names_in(label):
                codes[name].append(code)
        return dict(codes)

    @property
    def names(self) -> list[str]:
        return list(self._codes_with)

    def has(self, name: str) -> Mask:
        """Say for each code whether its label has this class. The last entry is for NO_CLASS."""
        has_class = np.zeros(len(self.labels) + 1, bool)
        has_class[self._codes_with.get(name, [])] = True
        return has_class

    def codes(self, labels: list[str | None]) -> Ints:
        known: dict[str | None, int] = {label: code for code, label in enumerate(self.labels)}
        return np.array([known.get(label, NO_CLASS) for label in labels], int)

    @cached_property
    def frozen(self) -> Ints:
        return np.asarray(self.codes(self.classes)[self.audit.predicted])

    @cached_property
    def _classes_of_rows(self) -> tuple[Ints, Ints, Ints]:
        return self.frozen[self.sample.rows], self.codes(self.answers), self.codes(self.first_answers)

    def _count(self, value: Callable[[Array, Array], Array], lowest: float = 0, name: str | None = None) -> Total:
        """Sum a value of the frozen and the answered code or, with a `name`, of whether those have that class."""
        frozen, latest, first = (codes if name is None else self.has(name)[codes] for codes in self._classes_of_rows)
        return self.total(value(frozen, latest), value(frozen, first), lowest)

    def _missed(self, name: str) -> Total:
        return self._count(lambda frozen, answered: ~frozen & answered, name=name)

    def _unseen(self, risk: float) -> float:
        """So many open rows could be of any class, without one of them having been drawn."""
        exposure = float(self.sample.lightest_chance[self.sample.is_blind].sum())
        return min(-math.log(risk) / max(exposure, 1e-12), int(self.is_open.sum()))

    @cached_property
    def has_refuted_class(self) -> bool:
        """Whether people have given some class far more often than the draws allowed, as when a class is split."""
        frozen, answered, _ = self._classes_of_rows
        is_found = (answered != frozen) & (answered != NO_CLASS) & ~self.sample.is_blind
        found = Counter(
            name
            for before, after in zip(frozen[is_found].tolist(), answered[is_found].tolist(), strict=True)
            for name in self.names_in(self.labels[after])
            if before == NO_CLASS or name not in self.names_in(self.labels[before])
        )
        suspects = [name for name, count in found.items() if count > FEWEST_TELLING]
        return any(self._missed(name).is_refuted(self.risk / len(suspects)) for name in suspects)

    @cached_property
    def _label_counts(self) -> Ints:
        """For each code, how many rows of the file have it from people, and how many from the frozen labels."""
        given = [self.given[label] for label in self.labels]
        return np.array([given, np.bincount(self.frozen[self.is_open], minlength=len(self.labels))], int)

    def _in_file(self, name: str) -> list[int]:
        return list(self._label_counts[:, self._codes_with.get(name, [])].sum(axis=1).tolist())

    def share(self, name: str, risk: float) -> Interval:
        """A class's share is the file's count, corrected by the sample (prediction-powered inference)."""
        (given, guessed), open_count = self._in_file(name), int(self.is_open.sum())
        total = self._count(lambda frozen, answered: 1.0 * answered - frozen, -1, name)
        estimate, low, high = (min(max(guessed + one, 0), open_count) for one in self.correction(total, risk))
        estimate, low, high = (given + one for one in (estimate, low, max(high, self._unseen(risk / 2))))
        # The uncovered rows are presumed to be like the others, as far as their incomplete answers allow.
        uncovered, least = len(self.uncovered), self.incomplete.given[name]
        most = least + self.incomplete.gaps[name] + uncovered - self.incomplete.size
        presumed = min(max(estimate * uncovered / max(self.size - uncovered, 1), least), most)
        return Interval((estimate + presumed) / self.size, (low + least) / self.size, (high + most) / self.size)

    def agreement(self, items: Ints, labels: list[str | None]) -> Interval:
        """Bound how many of some other labels are right, among those for the items that the file has frozen."""
        theirs = np.full(max(self.audit.pool_size, int(items.max()) + 1), NO_CLASS - 1)
        theirs[items] = np.where((codes := self.codes(labels)) == NO_CLASS, NO_CLASS - 1, codes)
        theirs = theirs[self.audit.items]
        drawn = theirs[self.sample.rows]
        total = self._count(lambda frozen, answered: 1.0 * (drawn == answered) - (drawn == frozen), -1)
        return self.correction(total, self.risk).scaled(1, int((theirs == self.frozen)[self.is_open].sum()))

    @cached_property
    def class_qualities(self) -> dict[str, dict[str, Any]]:
        """Each class's precision and recall in the covered part of the file, and in the incomplete answers."""
        return {name: self._quality(name) for name in self.names if any(self._in_file(name))}

    @cached_property
    def _mean_count(self) -> float:
        return float(np.mean([sum(self._in_file(name)) for name in self.names]))

    def _quality(self, name: str) -> dict[str, Any]:
        given, guessed = self._in_file(name)
        count, others = given + guessed, int(self.is_open.sum()) - guessed
        is_telling = count * self.sample.answers >= FEWEST_TELLING * len(self.is_open)

        def errors(total: Total, most: int) -> list[float]:
            estimate, low, high = total.rest(self.risk / 2) if is_telling else (total.estimate() - total.known, 0, most)
            return [min(max(one, 0), most) for one in (estimate, low, max(high, self._unseen(self.risk / 4)))]

        false = errors(self._count(lambda frozen, answered: frozen & ~answered, name=name), guessed)
        missed = errors(self._missed(name), others)
        least, gaps = self.incomplete.given[name], self.incomplete.gaps[name]
        presumed = count / max(self.size - len(self.uncovered), 1) * self.incomplete.size
        missed = [missed[0] + min(max(presumed - least, 0), gaps), missed[1], missed[2] + gaps]
        count += least
        order = (0, 2, 1)  # The most errors give the lower bound.
        precision = Interval(*(1 - false[i] / count if count else 1.0 for i in order))
        recall = Interval(*(_ratio(count - false[i], missed[i]) for i in order))
        is_unsure = max(one.high - one.low for one in (precision, recall)) > WIDEST_VOUCHED
        too_rare = is_unsure and count < max(RARE * self.size, self._mean_count / 2)
        return {"precision": precision._asdict(), "recall": recall._asdict(), "too_rare": too_rare}


def _ratio(found: float, missed: float) -> float:
    return found / (found + missed) if found + missed else 1.0
