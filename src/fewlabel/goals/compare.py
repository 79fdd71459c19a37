"""The goal of finding the most accurate of some columns of predicted labels."""

from typing import ClassVar

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.errors import FewlabelError
from fewlabel.goals.base import Goal, Wanted
from fewlabel.names import clean_names, first_spellings, name_key
from fewlabel.store import ProjectFile
from fewlabel.tables import Source
from fewlabel.tables.batches import rows_of
from fewlabel.tasks.base import Report, Task
from fewlabel.training import Trainer
from fewlabel.trust.contest import NO_LABEL, UNANSWERED, Verdict, judge, worth_asking

MOST_CANDIDATES = 50


class Comparison(Goal):
    """A goal whose terms are the `candidates`, the `confidence` and the `tolerance`."""

    how = "compare"
    is_blind = True
    refusals: ClassVar = {
        "model": "This project compares columns of labels, and has no model of its own.",
        "add": "A comparison's items are fixed, since its sample is drawn from them. Start a new one.",
        "change goal": "This project compares columns of labels, and cannot have another goal. Start a new one.",
        "change classes": "A comparison's classes are those in its candidates' columns, and cannot change.",
    }
    when_done = "The comparison is decided"
    _entries: _Entries | None = None

    @property
    def columns(self) -> list[str]:
        return list(self.terms["candidates"])

    def check(self, task: Task) -> None:
        if task.control != "choice":
            raise FewlabelError("A comparison takes one class an item.")

    def prepare(self, source: Source) -> list[str]:
        self.terms = self.terms | {"candidates": list(dict.fromkeys(map(source.require, self.columns)))}
        if not 2 <= len(self.columns) <= MOST_CANDIDATES:
            raise FewlabelError(f"Pass --candidates with 2 to {MOST_CANDIDATES} columns of predicted labels, as A,B.")
        if not (0 < self.terms["confidence"] < 1 and 0 <= self.terms["tolerance"] < 1):
            raise FewlabelError("The confidence and the tolerance must lie between 0 and 1, such as 0.95 and 0.01.")
        return sorted(set(first_spellings(cell for name in self.columns for cell in source.cells(name))) - {""})

    def next_items(self, trainer: Trainer, count: int) -> Wanted:
        entries, answers, verdict = self._judge(trainer.file)
        return Wanted(entries.order[worth_asking(entries.predictions, answers, verdict)].tolist())

    def report(self, file: ProjectFile) -> Report:
        entries, answers, verdict = self._judge(file)
        remaining = [self.columns[candidate] for candidate in verdict.remaining]
        first, *others = remaining
        sure, tolerance = f"with {100 * self.terms['confidence']:g}% confidence", 100 * self.terms["tolerance"]
        if not verdict.done:
            sentence = f"Keep labelling: {', '.join(remaining)} are still in the running."
        elif others:
            sentence = f"{first} is the most accurate, or tied with it to within {tolerance:g}%, {sure}. "
            sentence += f"Not shown to be worse: {', '.join(others)}."
        else:
            sentence = f"{first} is the most accurate, {sure}."
        dropped = [name for name in self.columns if name not in remaining]
        result = {"done": verdict.done, "best": first if verdict.done else None, "tie": verdict.done and bool(others)}
        left = len(worth_asking(entries.predictions, answers, verdict))  # It takes at most these.
        return result | {"answers_left": left, "remaining": remaining, "dropped": dropped, "sentence": sentence}

    def _judge(self, file: ProjectFile) -> tuple[_Entries, Ints, Verdict]:
        entries = self._entries = self._entries or _Entries(file, self.columns)
        answers = np.full(len(entries.order), UNANSWERED)
        for item, vote in file.log.state().answers.items():
            answers[item] = entries.codes.get(name_key(vote.label), NO_LABEL) if vote.label else NO_LABEL
        answers, risk = answers[entries.order], 1 - self.terms["confidence"]
        return entries, answers, judge(entries.predictions, answers, risk, self.terms["tolerance"])


class _Entries:
    """The candidates' labels as class numbers, with the items in the random order in which they are asked."""

    def __init__(self, file: ProjectFile, candidates: list[str]) -> None:
        self.codes = {name_key(name): code for code, name in enumerate([*file.setting("classes"), ""])}
        self.order = np.random.default_rng(file.setting("salt")).permutation(len(file.items))
        cells = [cell for _, frame in file.items.frames(candidates) for row in rows_of(frame) for cell in row]
        codes = np.array([self.codes.get(name_key(name), self.codes[""]) for name in clean_names(cells)])
        self.predictions = codes.reshape(len(self.order), -1)[self.order].T
