"""Classification: each item has one of a few classes."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError, where_classes_are_named, worded
from fewlabel.heads import Dense, Examples, Model
from fewlabel.heads.softmax import fit_dense
from fewlabel.names import BETWEEN_LABELS, clean_names, name_key
from fewlabel.pool import Pool
from fewlabel.tables import Source, as_text, could_become
from fewlabel.tables.polars import pl
from fewlabel.tables.values import column_of
from fewlabel.tasks.base import Calibrated, Context, Control, Doubted, Fit, Imitation, Label, Report, Task, VoteKind
from fewlabel.tasks.cells import as_parts
from fewlabel.tasks.predictions import SHOWN_DECIMALS, Answers, Predictions
from fewlabel.trust import Audit, Checks, Interval
from fewlabel.trust.calibration import calibration_error, fit_temperature, reliability, tempered
from fewlabel.trust.held_out import FEW_FOLDS, held_out, likely_mistakes
from fewlabel.trust.rounding import percents

ANSWERS_PER_CLASS = 20  # A class needs this many audit answers to get an interval of its own.
IMITATION_PENALTY = 1 / 300
ALLOW_SEVERAL = (
    "To allow several, pass --task multilabel. In Python, use task='multilabel' or project.set_task, and in the page, "
    "see Classes."
)
ALLOW_SEVERAL_IN_FORM = "Choose “Any number of labels” under “Each item gets”."


class ClassPredictions(Predictions):
    fields: ClassVar = {"code": np.float32, "confidence": np.float32}
    columns = ("label", "label_source", "confidence")

    @classmethod
    def records(cls, outputs: Floats, calibration: float) -> Array:
        return cls.pack(outputs.argmax(axis=1), tempered(outputs, calibration).max(axis=1))

    def cells(self) -> list[tuple[Any, ...]]:
        rows = zip(self.exists.tolist(), self.rows["code"].tolist(), self.marks()[0].tolist(), strict=True)
        return [(self.classes[int(code)], "model", shown) if exists else self.given() for exists, code, shown in rows]

    def series(self, answers: Answers) -> list[pl.Series]:
        """Each row points into short lists of names, so that a million rows need no Python objects."""
        labels, sources = zip(*((name, "model") for name in self.classes), (None, None), *answers.values(), strict=True)
        codes = np.nan_to_num(self.rows["code"], nan=len(self.classes)).astype(int)
        codes[list(answers)] = range(len(self.classes) + 1, len(labels))
        confidence = pl.Series(values=np.where(codes < len(self.classes), self.marks()[0], np.nan), nan_to_null=True)
        return [column_of(labels).gather(codes), column_of(sources).gather(codes), confidence]

    def to_bytes(self) -> bytes:
        return self.rows["code"].tobytes() + self.marks()[0].astype(np.float32).tobytes()

    def marks(self) -> tuple[Floats, float]:
        return self.rows["confidence"].astype(float).round(SHOWN_DECIMALS), 1e-6

    def with_labels(self, items: Ints, labels: list[str], chances: Floats) -> Self:
        classes = list(dict.fromkeys([*self.classes, *labels]))
        codes, rows = {name: code for code, name in enumerate(classes)}, self.rows.copy()
        rows[items] = self.pack(np.array([codes[label] for label in labels]), chances)
        return type(self)(rows, classes)

    def claims(self) -> tuple[Array, Floats]:
        return self.rows["code"].astype(np.int16 if len(self.classes) < 2**15 else np.int32), self.rows["confidence"]


class Classification(Task):
    noun = "classes"
    has_classes = True
    heads = "classification"
    predictions = ClassPredictions
    vote_kind: ClassVar[VoteKind] = "label"
    control: ClassVar[Control] = "choice"
    value = str
    evidence = "classes"
    least_labels = "labels of at least two classes"
    shares_hold = "With 95% confidence, all the shares lie in these intervals."
    score_name = "Test accuracy"
    simulated = ("auto", "softmax:margin", "softmax:random")

    def checked(self, label: object) -> Label:
        if not isinstance(label, str | int) and not (isinstance(label, float) and label.is_integer()):
            other = (
                "several labels, pass task='multilabel'"
                if isinstance(label, Collection)
                else "numbers, pass task='regression'"
            )
            raise FewlabelError(f"A label must be a string or a whole number, not {label!r}. For {other}.")
        return label

    def examples(self, ids: Ints, features: Floats, labels: list[Label], among: list[Collection[Label]]) -> Examples:
        codes = {label: code for code, label in enumerate(self.classes_in(labels))}
        return Examples(ids, features, np.array([codes[label] for label in labels], int))

    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        is_mixed = len(set(map(type, classes))) > 1
        return np.asarray(np.array(classes, object if is_mixed else None)[outputs.argmax(axis=1)])

    def calibrated_probabilities(self, outputs: Floats, calibration: float) -> Floats:
        return tempered(outputs, calibration)

    def hedged(self, confidence: Floats, trust: Floats, class_count: int) -> Floats:
        return trust * confidence + (1 - trust) / class_count

    def hedged_probabilities(self, probabilities: Floats, trust: Floats) -> Floats:
        return self.hedged(probabilities, trust[:, None], probabilities.shape[1])

    def judge(self, outputs: Floats, classes: list[str], labels: Sequence[str | None]) -> tuple[Floats, list[str]]:
        known: dict[str | None, int] = {name: code for code, name in enumerate(classes)}
        is_given = np.array([known.get(label, -1) for label in labels], int)[:, None] == np.arange(len(classes))
        return (outputs * is_given).sum(axis=1), [
            classes[code] for code in (outputs - is_given).argmax(axis=1).tolist()
        ]

    def mistakes(self, fit: Fit, classes: list[str], among: Container[int]) -> list[Doubted]:
        return [Doubted(one.item, one.probability, classes[one.suggested]) for one in likely_mistakes(*fit[:3], among)]

    def imitate(self, teacher: Model, calibration: float, pool: Pool, ids: Ints) -> Imitation:
        if isinstance(teacher, Dense):
            layer = teacher.scaled(1 / calibration)
        else:
            lessons = teacher.score_pool(pool, ids, lambda p: tempered(p, calibration))
            layer = fit_dense(pool.scaling(pool.rows(ids)), lessons, IMITATION_PENALTY).after(pool.scaling)
        return Imitation(layer, 1.0, layer, "Softmax", {})

    def read(self, source: Source, column: str, context: Context) -> list[str]:
        cells = list(map(as_parts, source.cells(column)))
        for row in (row for row, cell in enumerate(cells) if isinstance(cell, list | dict)):
            parts = cells[row]
            if isinstance(parts, dict) or len(parts) > 1 or any(isinstance(part, list | dict) for part in parts):
                problem = f"{source.place(row)}: {column!r} holds several values, {as_text(parts)[:60]}"
                advice = worded(ALLOW_SEVERAL, in_form=ALLOW_SEVERAL_IN_FORM)
                raise FewlabelError(f"{problem}, and an item has one label, so nothing was stored. {advice}")
            cells[row] = next(iter(parts), None)
        names = clean_names(cells)
        for name in () if context.drops_strays else dict.fromkeys(names):
            if BETWEEN_LABELS in name and name_key(name) not in context.classes:
                problem = f"{source.place(names.index(name))}: {name[:60]!r} looks like several labels"
                advice = worded(ALLOW_SEVERAL, in_form=ALLOW_SEVERAL_IN_FORM)
                raise FewlabelError(
                    f"{problem}, so nothing was stored. {advice} "
                    f"If it is one class, name it {where_classes_are_named()}."
                )
        return names

    def key(self, label: str) -> str:
        return name_key(label)

    def untouched(self, shown: Sequence[str], saved: Sequence[str], key: Callable[[str], str]) -> list[bool]:
        # A spreadsheet that respells a class, such as 01 as 1, leaves none of the old spelling in the column.
        spellings, same = set(saved), {}
        for before, after in set(zip(shown, saved, strict=True)):
            is_gone = before not in spellings
            same[before, after] = key(before) == key(after) or (is_gone and could_become(before, after, rounded=False))
        return [same[pair] for pair in zip(shown, saved, strict=True)]

    def loss(self, label: str, guess: Any, audit: Audit, classes: list[str | None]) -> float:
        return float(label != classes[guess])

    def findings(self, checks: Checks, loss: Interval) -> Report:
        sample, errors, by_class = checks.sample, checks.errors, {}
        answered = sample.rows[sample.is_blind]
        for name in checks.names:
            has_class = checks.has(name)
            if (count := int(has_class[checks.frozen[answered]].sum())) >= ANSWERS_PER_CLASS:
                is_inside = has_class[checks.frozen]
                right = errors.among(is_inside).interval(checks.risk).scaled(-1 / int(is_inside.sum()), 1)
                by_class[name] = right._asdict() | {"answers": count}
        is_right, stands_for = errors.values[sample.is_blind] == 0, sample.lightness[sample.is_blind]
        bins = reliability(checks.audit.confidence[answered], is_right, stands_for)
        calibration = {"calibration_error": calibration_error(bins), "reliability": [one._asdict() for one in bins]}
        classes = {"by_class": by_class, "classes": checks.class_qualities}
        return {"measure": "accuracy", **loss.scaled(-1, 1)._asdict(), **classes, **calibration}

    def describe(self, findings: Report, evidence: str) -> str:
        finding = "gets about {estimate} of the {items:,} unlabelled items right: between {low} and {high}"
        return f"{finding.format(items=findings['items'], **percents(findings))}, {evidence}."

    def shares(self, checks: Checks, classes: list[str]) -> dict[str, Interval]:
        # With two classes and nothing else, one interval is the other's mirror image, so they fail together.
        is_mirrored = len(classes) == 2 and None not in checks.given
        shares = {name: checks.share(name, checks.risk / (1 if is_mirrored else len(classes))) for name in classes}
        # No estimate may go under what people have counted, which can push their sum over the whole.
        excess = max(sum(one.estimate for one in shares.values()), 1)
        return {name: one._replace(estimate=max(one.estimate / excess, one.low)) for name, one in shares.items()}

    def exact_shares(self, labels: list[str | None], classes: list[str]) -> dict[str, float]:
        counts = self.counts(labels)
        return {name: counts[name] / len(labels) for name in classes}

    def share_variances(self, outputs: Floats, labels: list[str]) -> tuple[Floats, float, int]:
        codes, doubts, count = outputs.argmax(axis=1), 1 - outputs.max(axis=1), outputs.shape[1]
        is_worst = codes == np.bincount(codes, doubts).argmax()
        # A class is presumed to gain from the others' errors as much as it loses by its own.
        gain = min(doubts[is_worst].sum() / max(doubts[~is_worst].sum(), 1e-9), 1) if count > 2 else 1
        return np.where(is_worst, 1, gain) * doubts, 1.0, count if count > 2 else 1

    def shown(self, interval: Mapping[str, float]) -> dict[str, str]:
        return percents(interval)

    def calibrate(self, fit: Fit, checks: Checks, rows: Ints) -> Calibrated:
        """Judge each audit answer by a fit that has not seen it."""
        weights, rows = checks.sample.lightness[checks.sample.is_drawn][rows >= 0], rows[rows >= 0]
        outputs, targets = self.odds(held_out(*fit[:3], rows, FEW_FOLDS), fit.examples[rows])
        temperature = fit_temperature(outputs, targets, weights)
        report: Report = {"temperature": temperature, "answers": len(targets)}
        for name, scaled in (("raw", outputs), ("calibrated", tempered(outputs, temperature))):
            claims = self.claimed(scaled)
            bins = reliability(scaled[np.arange(len(claims)), claims], claims == targets, weights)
            report[name] = {"error": calibration_error(bins), "bins": [one._asdict() for one in bins]}
        return Calibrated(fit.model, temperature, report)

    def odds(self, outputs: Floats, examples: Examples) -> tuple[Floats, Ints]:
        """Give the probabilities that a temperature acts on, and which of them came true."""
        return outputs, examples.targets

    def claimed(self, odds: Floats) -> Ints:
        return np.asarray(odds.argmax(axis=1))

    def agreement(self, before: Array, after: Array) -> float:
        """Return Cohen's κ."""
        _, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
        first, second = (np.bincount(half, minlength=codes.max() + 1) / len(half) for half in np.split(codes, 2))
        by_chance = float(first @ second)
        return 1.0 if by_chance == 1 else (float(np.mean(before == after)) - by_chance) / (1 - by_chance)

    def score(self, predicted: Array, truth: Array) -> float:
        return float(np.mean(predicted == truth))
