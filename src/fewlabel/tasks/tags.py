"""Several labels an item. A set of labels is stored as one text, so a row is right when that whole text is."""

from collections.abc import Collection, Container, Iterable, Sequence
from itertools import compress
from typing import Any, Self

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask, as_list
from fewlabel.errors import FewlabelError
from fewlabel.heads import Examples, Head, Model
from fewlabel.heads.tags.base import TagExamples, chances_in, chosen_in, thresholds_in
from fewlabel.heads.tags.independent import Sigmoids, fit_sigmoids
from fewlabel.names import names_in_set, set_text
from fewlabel.pool import Pool
from fewlabel.strategies import tags as tag_strategies
from fewlabel.tables import Source
from fewlabel.tasks import tag_cells
from fewlabel.tasks.base import Context, Doubted, Fit, Imitation, Label, Report
from fewlabel.tasks.classes import IMITATION_PENALTY, Classification, ClassPredictions
from fewlabel.trust import Checks, Interval
from fewlabel.trust.calibration import tempered
from fewlabel.trust.held_out import held_out
from fewlabel.trust.rounding import percents

UNKNOWN_CHANCE = 0.01  # The chance of a label that the model has no example of.


class TagPredictions(ClassPredictions):
    """Each set that some item gets is one of the `classes`."""

    @classmethod
    def records(cls, outputs: Floats, calibration: float) -> Array:
        bits = np.packbits(np.c_[chosen_in(outputs), np.zeros(len(outputs), bool)], axis=1)
        records = np.empty(len(outputs), [("bits", np.uint8, bits.shape[1:]), ("confidence", np.float32)])
        records["bits"], records["confidence"] = bits, tempered(_odds(outputs), calibration)[:, 0]
        return records

    @classmethod
    def of(cls, records: Array, classes: list[str]) -> Self:
        bits = np.ascontiguousarray(records["bits"])
        _, first, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return cls(cls.pack(codes, records["confidence"]), _texts(np.unpackbits(bits[first], axis=1) > 0, classes))


class Multilabel(Classification):
    noun = "several labels an item"
    heads = "multilabel"
    predictions = TagPredictions
    vote_kind = "labels"
    control = "choices"
    list_columns = ("label", "suggestion", "given")
    evidence = "tags"
    replaces = "classification"
    least_labels = "an answer with some label, and an answer without that label"
    score_name = "Test micro F1"
    simulated = ("auto", "logistic:margin", "logistic:random")

    def adapt(self, strategy: object, head: Head) -> object:
        return tag_strategies.adapted(strategy)

    def classes_in(self, labels: Iterable[Label]) -> list[Label]:
        return list(dict.fromkeys(name for label in labels for name in label))

    def names_in(self, label: str) -> list[str]:
        return names_in_set(label)

    def public(self, label: str) -> Any:
        return names_in_set(label)

    def check_name(self, name: str) -> None:
        tag_cells.check_name(name)

    def checked(self, label: object) -> Label:
        names = list(filter(None, map(str.strip, names_in_set(label)))) if isinstance(label, str) else as_list(label)
        names = [name.item() if isinstance(name, np.generic) else name for name in names]
        if isinstance(label, dict) or not all(
            isinstance(name, str | int) or (isinstance(name, float) and name.is_integer()) for name in names
        ):
            raise FewlabelError(
                f"An item's labels must be a list of strings or whole numbers, not {label!r}. For none, give []."
            )
        tag_cells.refuse_marks(names)
        return sorted(set(names), key=_order)

    def examples(self, ids: Ints, features: Floats, labels: list[Label], among: list[Collection[Label]]) -> Examples:
        codes = {name: code for code, name in enumerate(self.classes_in(labels))}
        # Answers share their choices, so each set of choices is looked at once.
        blanks = {id(one): one for one in among}
        rows = {
            key: np.array([0 if name in one else np.nan for name in codes], np.float32) for key, one in blanks.items()
        }
        targets = np.array([rows[id(one)] for one in among], np.float32).reshape(len(labels), len(codes))
        targets[
            np.repeat(np.arange(len(labels)), list(map(len, labels))), [codes[name] for one in labels for name in one]
        ] = 1
        return TagExamples(ids, features, targets)

    def probabilities(self, outputs: Floats) -> Floats:
        return chances_in(outputs)

    def calibrated_probabilities(self, outputs: Floats, calibration: float) -> Floats:
        """The temperature is fitted to whole sets, and says nothing about one label."""
        return chances_in(outputs)

    def hedged(self, confidence: Floats, trust: Floats, class_count: int) -> Floats:
        """A blind guess is hardly ever the whole set."""
        return trust * confidence

    def hedged_probabilities(self, probabilities: Floats, trust: Floats) -> Floats:
        """A label is given if its probability is above its threshold, so those stay as they are."""
        return probabilities

    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        order = sorted(range(len(classes)), key=lambda code: _order(classes[code]))
        names = [classes[code] for code in order]
        sets = (list(compress(names, row)) for row in chosen_in(outputs)[:, order].tolist())
        return np.fromiter(sets, object, len(outputs))

    def predicted(self, labels: Array) -> Any:
        return labels.tolist()

    def judge(self, outputs: Floats, classes: list[str], labels: Sequence[str | None]) -> tuple[Floats, list[str]]:
        sets = {label: set(names_in_set(label or "")) for label in set(labels)}
        rows = {label: [name in names for name in classes] for label, names in sets.items()}
        strangers = {label: len(names.difference(classes)) for label, names in sets.items()}
        given = np.array([rows[label] for label in labels], bool).reshape(len(labels), len(classes))
        chances, rivals = chances_in(outputs), chosen_in(outputs)
        same = np.flatnonzero((rivals == given).all(axis=1))
        rivals[same, np.abs(chances[same] - given[same]).argmax(axis=1)] ^= True
        known = _chance_of(given, chances) * UNKNOWN_CHANCE ** np.array([strangers[label] for label in labels])
        return known, _texts(rivals, classes)

    def mistakes(self, fit: Fit, classes: list[str], among: Container[int]) -> list[Doubted]:
        """A label's only example cannot be judged, and nor can a label that an answer says nothing about."""
        rows = np.array([row for row, item in enumerate(fit.examples.ids.tolist()) if item in among], int)
        outputs, given = held_out(*fit[:3], rows), fit.examples.targets[rows] == 1
        is_judged = ~np.isnan(fit.examples.targets[rows]) & (
            (fit.examples.targets[fit.examples.ids >= 0] == 1).sum(axis=0) > 1
        )
        chances, chosen = (
            np.where(is_judged, chances_in(outputs), given),
            np.where(is_judged, chosen_in(outputs), given),
        )
        own = _chance_of(given, chances)
        doubted = np.flatnonzero(own < _chance_of(chosen, chances))
        found = zip(
            fit.examples.ids[rows[doubted]].tolist(),
            own[doubted].tolist(),
            _texts(chosen[doubted], classes),
            strict=True,
        )
        return list(map(Doubted._make, found))

    def imitate(self, teacher: Model, calibration: float, pool: Pool, ids: Ints) -> Imitation:
        lessons = teacher.score_pool(pool, ids, np.asarray)
        layer = fit_sigmoids(pool.scaling(pool.rows(ids)), chances_in(lessons), IMITATION_PENALTY).after(pool.scaling)
        student = teacher if isinstance(teacher, Sigmoids) else Sigmoids(thresholds_in(lessons)[0], layer)
        return Imitation(student, calibration, student.layer, "Sigmoid", {"thresholds": student.thresholds.tolist()})

    def read(self, source: Source, column: str, context: Context) -> list[str]:
        return tag_cells.TagCells(source, column, context).labels()

    def key(self, label: str) -> str:
        return label and set_text(map(super().key, names_in_set(label)))

    def describe(self, findings: Report, evidence: str) -> str:
        finding = "gets the whole set of labels right for about {estimate} of {items:,} items: between {low} and {high}"
        return f"{finding.format(items=findings['items'], **percents(findings))}, {evidence}."

    def shares(self, checks: Checks, classes: list[str]) -> dict[str, Interval]:
        return {name: checks.share(name, checks.risk / len(classes)) for name in classes}

    def share_variances(self, outputs: Floats, labels: list[str]) -> tuple[Floats, float, int]:
        doubts = np.abs(chosen_in(outputs) - chances_in(outputs))
        return doubts[:, doubts.sum(axis=0).argmax()], 1.0, doubts.shape[1]

    def odds(self, outputs: Floats, examples: Examples) -> tuple[Floats, Ints]:
        return _odds(outputs), (chosen_in(outputs) != (examples.targets == 1)).any(axis=1).astype(int)

    def claimed(self, odds: Floats) -> Ints:
        return np.zeros(len(odds), int)

    def agreement(self, before: Array, after: Array) -> float:
        return micro_f1(map(names_in_set, before), map(names_in_set, after))

    def score(self, predicted: Array, truth: Array) -> float:
        return micro_f1(predicted, map(self.checked, truth))


def micro_f1(first: Iterable[Label], second: Iterable[Label]) -> float:
    pairs = [(set(one), set(other)) for one, other in zip(first, second, strict=True)]
    total = sum(len(one) + len(other) for one, other in pairs)
    return 2 * sum(len(one & other) for one, other in pairs) / total if total else 1.0


def _order(name: Label) -> tuple[bool, Label]:
    return isinstance(name, str), name


def _texts(sets: Mask, classes: list[str]) -> list[str]:
    return [set_text(compress(classes, row)) for row in sets.tolist()]


def _chance_of(sets: Mask, chances: Floats) -> Floats:
    return np.asarray(np.where(sets, chances, 1 - chances).prod(axis=1))


def _odds(outputs: Floats) -> Floats:
    """The chances that the chosen set is right, and that it is wrong."""
    right = _chance_of(chosen_in(outputs), chances_in(outputs))
    return np.column_stack([right, 1 - right])
