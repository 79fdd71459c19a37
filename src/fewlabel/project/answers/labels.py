"""Reading labels, and turning them into what a vote stores. There is one type for classes, and one for numbers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from fewlabel.errors import FewlabelError, listing
from fewlabel.learner import check_class_count
from fewlabel.pool.pool import LARGEST_FEATURE
from fewlabel.progress import log
from fewlabel.project.answers.names import clean_names, name_key
from fewlabel.sources import Source
from fewlabel.sources.base import as_cell, as_text
from fewlabel.sources.cells import could_become
from fewlabel.sources.numbers import read_numbers, unit_of
from fewlabel.store.classes import Classes
from fewlabel.store.events import Event
from fewlabel.store.project_file import ProjectFile
from fewlabel.store.votes import Vote

SCALES = {"k": 10**3, "K": 10**3, "M": 10**6, "bn": 10**9}  # A small m may be millions or metres.
FEWEST_ROUNDED = 5
UNIT_SETTING = "label unit"


class Labels(ABC):
    """One object serves one call: first `read`, and then `resolve` in the transaction that stores the votes."""

    def __init__(self, file: ProjectFile) -> None:
        self._file = file

    def of(self, values: Iterable[object]) -> list[str]:
        return self.read(Source(["label"], [[as_cell(value)] for value in values]), "label")

    def agrees(self, label: str, vote: Vote) -> bool:
        return self.key(label) == self.key(vote.label or "")

    @abstractmethod
    def read(self, source: Source, column: str) -> list[str]:
        """Each cell's label as a text, which is empty if there is none."""

    @abstractmethod
    def resolve(self, drafts: Sequence[Event], *, names_at: int | None = None) -> list[Event]:
        """Make votes of events whose values `read` gave. `names_at` is the revision whose class names they use."""

    @abstractmethod
    def key(self, label: str) -> str:
        """A key that two labels share if they are the same answer today."""

    @abstractmethod
    def untouched(self, shown: Sequence[str], saved: Sequence[str]) -> list[bool]:
        """For each label that an export showed, whether the one that came back is the same."""


def labels_for(file: ProjectFile) -> Labels:
    return NumberLabels(file) if file.setting("task") == "regression" else ClassLabels(file)


class ClassLabels(Labels):
    def __init__(self, file: ProjectFile) -> None:
        super().__init__(file)
        self._classes = file.log.state().classes
        self._ids = _ids_by_name(self._classes)

    def read(self, source: Source, column: str) -> list[str]:
        return clean_names(source.cells(column))

    def key(self, label: str) -> str:
        class_id = self._ids.get(name_key(label))
        return name_key(label if class_id is None else self._classes.label(class_id))

    def untouched(self, shown: Sequence[str], saved: Sequence[str]) -> list[bool]:
        # A spreadsheet that respells a class, such as 01 as 1, leaves none of the old spelling in the column.
        spellings = set(saved)
        same = {
            (before, after): self.key(before) == self.key(after)
            or (before not in spellings and could_become(before, after, rounded=False))
            for before, after in set(zip(shown, saved, strict=True))
        }
        return [same[pair] for pair in zip(shown, saved, strict=True)]

    def resolve(self, drafts: Sequence[Event], *, names_at: int | None = None) -> list[Event]:
        classes = self._file.log.state().classes
        known, names = _ids_by_name(classes), dict(classes.names)
        asked = {draft.value: name_key(draft.value) for draft in drafts if draft.kind == "label" and draft.value}
        known |= self._ids_at(names_at, classes, set(asked.values()))
        check_class_count({*classes.in_use, *(set(asked.values()) - known.keys())})
        for name, key in asked.items():
            if key not in known:
                known[key] = self.unused_id(name)
                names[known[key]] = name
            elif known[key] in classes.names and name_key(label := classes.label(known[key])) != key:
                log.warning(f"The class {name!r} is now called {label!r}, so those answers have that label.")

        def vote(draft: Event) -> Event:
            class_id = known[asked[draft.value or ""]]
            return draft._replace(value=names[class_id], class_id=class_id)

        return [vote(draft) if draft.kind == "label" else draft for draft in drafts]

    def unused_id(self, name: str) -> int:
        """An id for a new class. One that was deleted or undone is taken up again, so that it can still be restored."""
        classes = self._file.log.state().classes
        free = (known for known in classes.names if known not in classes.in_use and known not in classes.merged_into)
        return next((known for known in free if classes.names[known] == name), None) or self._file.log.new_class(name)

    def _ids_at(self, revision: int | None, today: Classes, wanted: set[str]) -> dict[str, int]:
        """The classes that the wanted names stood for at an earlier time, if they still exist."""
        if revision is None or not self._file.log.names_changed_since(revision):
            return {}
        then, taken = self._file.log.state_at(revision).classes, _ids_by_name(today)
        ids = {key: known for known in then.in_use if (key := name_key(then.names[known])) in wanted}
        for key, known in ids.items():
            if today.heir(known) not in today.in_use and key in taken:
                raise FewlabelError(
                    f"The class that was called {then.names[known]!r} when these answers were asked is gone, and "
                    "another has had that name since. Nothing was stored. Give those items a class that exists."
                )
        return {key: known for key, known in ids.items() if today.heir(known) in today.in_use}


def _ids_by_name(classes: Classes) -> dict[str, int]:
    """An old name stands for its class until another class takes it."""
    old = {name_key(name): known for name, known in classes.old_names().items()}
    return old | {name_key(classes.names[known]): known for known in classes.in_use}


class NumberLabels(Labels):
    _unit = ""

    def read(self, source: Source, column: str) -> list[str]:
        numbers = read_numbers(source, column)
        units = [unit_of(cell) if isinstance(cell, str) else "" for cell in source.cells(column)]
        self._check_units([unit for unit, number in zip(units, numbers, strict=True) if number is not None])
        scaled = [
            float(Decimal(repr(number)) * SCALES[unit]) if number and unit in SCALES else number
            for number, unit in zip(numbers, units, strict=True)
        ]
        if any(number is not None and not abs(number) < LARGEST_FEATURE for number in scaled):
            raise FewlabelError(f"A label must be a number smaller than {LARGEST_FEATURE:g}.")
        return list(map(as_text, scaled))

    def key(self, label: str) -> str:
        return label and f"{float(label):.9g}"  # A spreadsheet saves about ten digits.

    def untouched(self, shown: Sequence[str], saved: Sequence[str]) -> list[bool]:
        pairs = list(zip(shown, saved, strict=True))
        same = [self.key(before) == self.key(after) for before, after in pairs]
        close = [is_same or could_become(*pair) for is_same, pair in zip(same, pairs, strict=True)]
        if sum(close) < FEWEST_ROUNDED:
            return same
        # A number format rounds the whole column, and a person only a few cells.
        kept = max(_decimals(after) for (_, after), is_close in zip(pairs, close, strict=True) if is_close)
        return [
            is_same or (is_close and abs(float(before) - float(after)) <= 0.501 * 10**-kept)
            for (before, after), is_same, is_close in zip(pairs, same, close, strict=True)
        ]

    def resolve(self, drafts: Sequence[Event], *, names_at: int | None = None) -> list[Event]:
        if self._unit:
            self._file.configure(**{UNIT_SETTING: self._unit})
        return [draft._replace(kind="number") if draft.kind == "label" else draft for draft in drafts]

    def _check_units(self, units: list[str]) -> None:
        """A unit is not stored with each label, so all of a project's labels must have the same one."""
        counts = Counter(unit if unit in SCALES else unit.casefold() for unit in units)
        known = self._file.setting(UNIT_SETTING)
        if len(counts) == 1 and counts.keys().isdisjoint(SCALES) and not self._file.log.state().effective():
            self._unit = known = next(iter(counts))
        if strange := [unit for unit in counts if unit and unit != known and (known or unit not in SCALES)]:
            others = f"are in {known!r}" if known else "are not all in it"
            raise FewlabelError(
                f"Some labels have the unit {listing(strange, 3)}, and the project's labels {others}, so nothing was "
                "stored. Write all labels as plain numbers in one unit."
            )


def _decimals(number: str) -> int:
    return max(-int(Decimal(number or "0").as_tuple().exponent), 0)
