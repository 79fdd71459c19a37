"""A project whose purpose is to find the most accurate of some columns of predicted labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.project.answers.names import clean_names, first_spellings, name_key
from fewlabel.sources import Source
from fewlabel.store.project_file import ProjectFile
from fewlabel.trust import contest

MOST_CANDIDATES = 50


@dataclass(frozen=True)
class Terms:
    candidates: Sequence[str]
    confidence: float = 0.95
    tolerance: float = 0.01

    def checked(self, source: Source) -> "Terms":
        columns = list(dict.fromkeys(map(source.require, self.candidates)))
        if not 2 <= len(columns) <= MOST_CANDIDATES:
            raise FewlabelError(f"Pass --candidates with 2 to {MOST_CANDIDATES} columns of predicted labels, as A,B.")
        if not (0 < self.confidence < 1 and 0 <= self.tolerance < 1):
            raise FewlabelError("The confidence and the tolerance must lie between 0 and 1, such as 0.95 and 0.01.")
        return Terms(columns, self.confidence, self.tolerance)

    def classes(self, source: Source) -> list[str]:
        return sorted(set(first_spellings(cell for name in self.candidates for cell in source.cells(name))) - {""})


class Comparison:
    def __init__(self, file: ProjectFile) -> None:
        settings = file.settings()
        self._log, self._terms = file.log, Terms(**settings["comparison"])
        self._codes = {name_key(name): code for code, name in enumerate([*settings["classes"], ""])}
        self._order = np.random.default_rng(settings["salt"]).permutation(len(file.items))
        cells = [item.cells[name] for page in file.items.pages() for item in page for name in self._terms.candidates]
        codes = np.array([self._codes.get(name_key(name), self._codes[""]) for name in clean_names(cells)])
        self._predictions = codes.reshape(len(self._order), -1)[self._order].T

    def next_items(self) -> list[int]:
        answers, verdict = self._judge()
        return list(self._order[contest.worth_asking(self._predictions, answers, verdict)].tolist())

    def report(self) -> dict[str, Any]:
        verdict, terms = self._judge()[1], self._terms
        first, *others = remaining = [terms.candidates[c] for c in verdict.remaining]
        sure = f"with {100 * terms.confidence:g}% confidence"
        if not verdict.done:
            sentence = f"Keep labelling: {', '.join(remaining)} are still in the running."
        elif others:
            sentence = f"{first} is the most accurate, or tied with it to within {100 * terms.tolerance:g}%, {sure}. "
            sentence += f"Not shown to be worse: {', '.join(others)}."
        else:
            sentence = f"{first} is the most accurate, {sure}."
        dropped = [name for name in terms.candidates if name not in remaining]
        result = {"done": verdict.done, "best": first if verdict.done else None, "tie": verdict.done and bool(others)}
        return result | {"remaining": remaining, "dropped": dropped, "sentence": sentence}

    def _judge(self) -> tuple[Any, contest.Verdict]:
        answers = np.full(len(self._order), contest.UNANSWERED)
        for item, answer in self._log.state().answers.items():
            answers[item] = (
                self._codes.get(name_key(answer.label), contest.NO_LABEL) if answer.label else contest.NO_LABEL
            )
        answers = answers[self._order]
        return answers, contest.judge(self._predictions, answers, 1 - self._terms.confidence, self._terms.tolerance)
