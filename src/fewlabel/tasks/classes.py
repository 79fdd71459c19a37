"""Classification: each item has one of a few classes."""

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import FewlabelError
from fewlabel.heads import Examples
from fewlabel.names import clean_names, name_key
from fewlabel.tables import Source, as_text, could_become
from fewlabel.tasks.base import Label, Report, Settings, Task
from fewlabel.tasks.predictions import SHOWN_DECIMALS, Predictions
from fewlabel.trust import Audit, Interval, Sample
from fewlabel.trust.calibration import calibration_error, fit_temperature, reliability, tempered

ANSWERS_PER_CLASS = 20  # A class needs this many audit answers to get an interval of its own.


class ClassPredictions(Predictions):
    fields: ClassVar = {"code": np.float32, "confidence": np.float32}
    columns = ("label", "label_source", "confidence")

    @classmethod
    def records(cls, outputs: Floats, calibration: float) -> Array:
        return cls.pack(outputs.argmax(axis=1), tempered(outputs, calibration).max(axis=1))

    def cells(self) -> list[tuple[Any, ...]]:
        rows = zip(self.exists.tolist(), self.rows["code"].tolist(), self.marks()[0].tolist(), strict=True)
        return [(self.classes[int(code)], "model", shown) if exists else self.given() for exists, code, shown in rows]

    def to_bytes(self) -> bytes:
        return self.rows["code"].tobytes() + self.marks()[0].astype(np.float32).tobytes()

    def marks(self) -> tuple[Floats, float]:
        return self.rows["confidence"].astype(float).round(SHOWN_DECIMALS), 1e-6

    def claims(self) -> tuple[Array, Floats]:
        return self.rows["code"].astype(np.int16), self.rows["confidence"]


class Classification(Task):
    noun = "classes"
    has_classes = True
    heads = "classification"
    predictions = ClassPredictions
    vote_kind = "label"
    control = "choice"
    value = str
    least_labels = "labels of at least two classes"
    score_name = "Test accuracy"
    simulated = ("auto", "softmax:margin", "softmax:random")

    def check(self, label: object) -> None:
        if not isinstance(label, str | int) and not (isinstance(label, float) and label.is_integer()):
            raise FewlabelError(
                f"A label must be a string or a whole number, not {label!r}. For numbers, pass task='regression'."
            )

    def examples(self, ids: Ints, features: Floats, labels: list[Label]) -> Examples:
        codes = {label: code for code, label in enumerate(self.classes_in(labels))}
        return Examples(ids, features, np.array([codes[label] for label in labels], int))

    def likeliest(self, outputs: Floats, classes: Sequence[Label]) -> Array:
        is_mixed = len(set(map(type, classes))) > 1
        return np.asarray(np.array(classes, object if is_mixed else None)[outputs.argmax(axis=1)])

    def read(self, source: Source, column: str, settings: Settings, is_first: bool) -> list[str]:
        cells = [_as_list(cell) if isinstance(cell, str) and cell[:1] == "[" else cell for cell in source.cells(column)]
        for row in (row for row, cell in enumerate(cells) if isinstance(cell, list | dict)):
            parts = cells[row]
            if isinstance(parts, dict) or len(parts) > 1 or any(isinstance(part, list | dict) for part in parts):
                problem = f"{source.place(row)}: {column!r} holds several values, {as_text(parts)[:60]}"
                raise FewlabelError(f"{problem}, and an item has one label. Nothing was stored.")
            cells[row] = next(iter(parts), None)
        return clean_names(cells)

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

    def findings(self, audit: Audit, classes: list[str | None], sample: Sample, loss: Interval, risk: float) -> Report:
        answered, by_class = sample.answered, {}
        for name in filter(None, dict.fromkeys(classes)):
            codes = [code for code, known in enumerate(classes) if known == name]
            if np.isin(audit.predicted[answered], codes).sum() >= ANSWERS_PER_CLASS:
                errors = sample.mean_loss(risk, among=np.isin(audit.predicted, codes))
                by_class[name] = errors and errors.complement()._asdict()
        bins = reliability(audit.confidence[answered], sample.losses[answered] == 0, sample.answer_weights)
        calibration = {"calibration_error": calibration_error(bins), "reliability": [one._asdict() for one in bins]}
        return {"measure": "accuracy", **loss.complement()._asdict(), "by_class": by_class, **calibration}

    def describe(self, findings: Report, evidence: str) -> str:
        finding = "gets about {estimate:.1%} of the {items:,} unlabelled items right: between {low:.1%} and {high:.1%}"
        return f"{finding.format(**findings)}, {evidence}."

    def calibrate(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Report]:
        temperature = fit_temperature(outputs, targets, weights)
        report: Report = {"temperature": temperature, "answers": len(targets)}
        for name, scaled in (("raw", outputs), ("calibrated", tempered(outputs, temperature))):
            bins = reliability(scaled.max(axis=1), scaled.argmax(axis=1) == targets, weights)
            report[name] = {"error": calibration_error(bins), "bins": [one._asdict() for one in bins]}
        return temperature, report

    def agreement(self, before: Array, after: Array) -> float:
        """Return Cohen's κ."""
        _, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
        first, second = (np.bincount(half, minlength=codes.max() + 1) / len(half) for half in np.split(codes, 2))
        by_chance = float(first @ second)
        return 1.0 if by_chance == 1 else (float(np.mean(before == after)) - by_chance) / (1 - by_chance)

    def score(self, predicted: Array, truth: Array) -> float:
        return float(np.mean(predicted == truth))


def _as_list(text: str) -> str | list[str]:
    """In CSV, a list of labels is written as Python or JSON would write it."""
    with suppress(ValueError, SyntaxError, TypeError):
        labels = ast.literal_eval(text[:1000])
        if isinstance(labels, list) and all(isinstance(label, str) for label in labels):
            return labels
    return text
