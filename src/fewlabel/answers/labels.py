"""Reading labels with the project's task, and tying those that name a class to that class."""

import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from typing import Any

from fewlabel.answers.choices import set_fields
from fewlabel.answers.sought import mistaken_for
from fewlabel.errors import FewlabelError, counted, listing, where_classes_are_named
from fewlabel.names import check_class_count, name_key, set_text
from fewlabel.progress import log
from fewlabel.store import PERSON, Event, ProjectFile
from fewlabel.store.classes import Classes
from fewlabel.store.votes import Vote
from fewlabel.tables import Source, as_cell
from fewlabel.tables.schema.parsing import read_numbers
from fewlabel.tasks.base import Context

# R, pandas, databases and spreadsheets write these in an empty cell.
PROGRAMS_GAPS = re.compile(r"NA|<NA>|NaN|nan|NULL|null|#N/A|#[A-Z/0]+[!?]")
ANY_GAPS = re.compile(rf"{PROGRAMS_GAPS.pattern}|N/A|n/a")


class Labels:
    """The labels of one call. Use `read` first, and then `resolve` in the transaction that stores the votes."""

    def __init__(self, file: ProjectFile) -> None:
        self._file, self._task, self._classes = file, file.task, file.log.classes()
        self._ids = _ids_by_name(self._classes)
        self._new_settings: dict[str, object] = {}
        self._keys: dict[str, str] = {}

    def of(self, values: Iterable[object]) -> list[str]:
        return self._parsed(Source(["label"], [[as_cell(value)] for value in values]), "label")

    def read(
        self, source: Source, column: str, gaps: re.Pattern[str] = PROGRAMS_GAPS, drops_strays: bool = False
    ) -> list[str]:
        """Parse each cell into a label's text, which is empty if there is none. `gaps` are no labels unless classes."""
        labels = self._parsed(source, column, drops_strays)
        found = sorted(label for label in set(labels) if gaps.fullmatch(label) and name_key(label) not in self._ids)
        if not found:
            return labels
        count = counted(sum(label in found for label in labels), "row")
        advice = f"If such a value is a class, name it {where_classes_are_named()}."
        source.notes.append(f"In the column {column!r}, {count} with {listing(found)} got no label. {advice}")
        return ["" if label in found else label for label in labels]

    def _parsed(self, source: Source, column: str, drops_strays: bool = False) -> list[str]:
        with self._file.log.reading() as state:
            is_first = not state.answers and not state.outside
        settings = ChainMap(self._new_settings, self._file.settings())
        return self._task.read(source, column, Context(settings, is_first, self._ids, drops_strays))

    def key(self, label: str) -> str:
        """Return a key that two labels share if they are the same answer today."""
        if label not in self._keys:
            names = self._task.names_in(label) if self._ids and label else ()
            self._keys[label] = self._task.key(set_text(map(self._present_name, names)) if names else label)
        return self._keys[label]

    def _present_name(self, name: str) -> str:
        class_id = self._ids.get(name_key(name))
        return name if class_id is None else self._classes.label(class_id)

    def is_class(self, name: str) -> bool:
        return name_key(name) in self._ids

    def agrees(self, label: str, vote: Vote) -> bool:
        return self.key(label) == self.key(vote.label or "")

    def untouched(self, shown: Sequence[str], saved: Sequence[str]) -> list[bool]:
        return self._task.untouched(shown, saved, self.key)

    def without_strays(self, drafts: Sequence[Event]) -> Sequence[Event]:
        """If the labels were named, an outside source cannot add one, which would make all answers incomplete."""
        if self._task.vote_kind != "labels" or not self._file.setting("classes"):
            return drafts
        outside = {draft.value for draft in drafts if draft.source != PERSON and draft.value}
        strays = {text for text in outside if not self._ids.keys() >= set(map(name_key, self._task.names_in(text)))}
        kept = [draft for draft in drafts if draft.source == PERSON or draft.value not in strays]
        if strays:
            rows = counted(len(drafts) - len(kept), "answer")
            log.warning(f"Left out {rows} with a label that the project does not have: {listing(sorted(strays))}.")
        return kept

    def resolve(self, drafts: Sequence[Event], *, names_at: int | None = None) -> list[Event]:
        """Make votes of events whose values `read` gave. `names_at` is the revision whose class names they use."""
        self._file.configure(**self._new_settings)
        if self._file.task != self._task:
            raise FewlabelError("The project's task has just changed, so nothing was stored. Try again.")
        classes = self._file.log.classes()
        known, names = _ids_by_name(classes), dict(classes.names)
        labels = dict.fromkeys(draft.value or "" for draft in drafts if draft.kind == "label")
        asked = {name: name_key(name) for label in labels for name in self._task.names_in(label)}
        known |= self._ids_at(names_at, classes, set(asked.values()))
        check_class_count({*classes.in_use, *(set(asked.values()) - known.keys())})
        self._refuse_stand_ins([name for name, key in asked.items() if key not in known], classes)
        for name, key in asked.items():
            if key not in known:
                known[key] = self.unused_id(name)
                names[known[key]] = name
            elif known[key] in classes.names and name_key(label := classes.label(known[key])) != key:
                log.warning(f"The class {name!r} is now called {label!r}, so those answers have that label.")
        fields = {
            label: self._fields(label, [known[asked[name]] for name in self._task.names_in(label)], names)
            for label in labels
        }
        return [draft._replace(**fields[draft.value or ""]) if draft.kind == "label" else draft for draft in drafts]

    def _refuse_stand_ins(self, new: list[str], classes: Classes) -> None:
        if new and (sought := self._file.sought) and (name := mistaken_for(sought, new, classes.current())):
            raise FewlabelError(
                f"The goal is to find {sought!r}, and the label {name!r} would count as a rejection, so nothing was "
                f"stored. Write {sought!r}, or nothing if you are unsure. If it is a reason to reject, add it as a "
                "class first: under Classes in the page, or with `tell --classes`."
            )

    def _fields(self, label: str, class_ids: list[int], names: dict[int, str]) -> dict[str, Any]:
        by_name, kind = {names[known]: known for known in class_ids}, self._task.vote_kind
        if kind == "labels":
            return {"kind": kind, **set_fields(by_name)}
        return {"kind": kind, "value": next(iter(by_name), label), "class_id": next(iter(class_ids), None)}

    def unused_id(self, name: str) -> int:
        """Find an id for a new class. A deleted or undone class of that name is reused, so it can still be restored."""
        classes = self._file.log.classes()
        free = (known for known in classes.names if known not in classes.in_use and known not in classes.merged_into)
        return next((known for known in free if classes.names[known] == name), None) or self._file.log.new_class(name)

    def _ids_at(self, revision: int | None, today: Classes, wanted: set[str]) -> dict[str, int]:
        """The classes that the wanted names stood for at an earlier time, if they still exist."""
        if revision is None or not wanted or not self._file.log.names_changed_since(revision):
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


def read_confidences(source: Source, column: str | None) -> list[float | None]:
    """Read how sure an outside source was of each label, as shares or as percentages."""
    if not column:
        return [None] * len(source.rows)
    numbers = read_numbers(source, column)
    for row in (row for row, number in enumerate(numbers) if number is not None and not 0 <= number <= 100):
        raise FewlabelError(
            f"{source.place(row)}: {column!r} has {numbers[row]:g}, but a confidence lies between 0 and 1, "
            "or between 0 and 100. Nothing was stored."
        )
    scale = 100 if any(number and number > 1 for number in numbers) else 1
    return [None if number is None else number / scale for number in numbers]


def _ids_by_name(classes: Classes) -> dict[str, int]:
    """An old name stands for its class until another class takes it."""
    old = {name_key(name): known for name, known in classes.old_names().items()}
    return old | {name_key(classes.names[known]): known for known in classes.in_use}
