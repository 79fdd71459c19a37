"""Checking answers and turning them into events."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from fewlabel.errors import FewlabelError, listing
from fewlabel.learner import check_class_count
from fewlabel.pool.pool import LARGEST_FEATURE
from fewlabel.sources import Source
from fewlabel.sources.base import as_cell, as_text, fold
from fewlabel.sources.numbers import read_numbers
from fewlabel.sources.writing import unguard
from fewlabel.store.items import Items, storable
from fewlabel.store.ledger import Event
from fewlabel.terminal import CONTROL

LONGEST_NAME = 200
OURS = "fewlabel_"  # marks an added column whose plain name the user's own data has
DOUBT_COLUMNS = ("given", "probability", "suggestion")  # they mark a list of likely mistakes
WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")  # data frames write 3 as 3.0 when the column has gaps


def clean_name(value: object) -> str:
    """A class name as it is stored: trimmed, on one line. Empty for a missing value."""
    name = " ".join(storable(unicodedata.normalize("NFC", CONTROL.sub(" ", as_text(as_cell(value))))).split())
    if len(name) > LONGEST_NAME:
        raise FewlabelError(f"The name {name[:40]!r}... is longer than {LONGEST_NAME} characters, which is the limit.")
    return name


class Spelling:
    """Maps `Spam`, `spam ` and `spam.` to one class. The first spelling stays."""

    def __init__(self, classes: Iterable[str]) -> None:
        self._names = {self._key(name): name for name in classes}

    def find(self, name: str) -> str | None:
        return self._names.get(self._key(clean_name(name)))

    def of(self, values: Iterable[object]) -> list[str]:
        """The class of each value, which may be a new one. Empty values stay empty."""
        texts = [as_text(as_cell(value)) for value in values]
        names = {text: clean_name(text) for text in dict.fromkeys(texts)}
        classes = {text: name and self._names.setdefault(self._key(name), name) for text, name in names.items()}
        check_class_count(set(self._names))
        return [classes[text] for text in texts]

    @staticmethod
    def _key(name: str) -> str:
        key = fold(unicodedata.normalize("NFKC", name))
        return whole[1] if (whole := WHOLE_NUMBER.fullmatch(key)) else key.removesuffix(".") or key


def answer_events(task: str, classes: Iterable[str], positions: Iterable[int], values: Iterable[object]) -> list[Event]:
    """An event for each value that is not empty. Numbers may be written in any of the usual ways."""
    if task == "regression":
        numbers = read_numbers(Source(["label"], [[as_cell(value)] for value in values]), "label")
        if any(number is not None and not abs(number) < LARGEST_FEATURE for number in numbers):
            raise FewlabelError(f"A label must be a number smaller than {LARGEST_FEATURE:g}.")
        return [Event("number", item, as_text(n)) for item, n in zip(positions, numbers, strict=True) if n is not None]
    return [
        Event("label", item, name) for item, name in zip(positions, Spelling(classes).of(values), strict=True) if name
    ]


def find_positions(items: Items, ids: Sequence[object]) -> list[int]:
    """An id is taken as written or, failing that, as a spreadsheet or a data frame may have changed it."""
    texts = [storable(as_text(as_cell(id))) for id in ids]
    found = items.positions(texts)
    for text in set(texts) - found.keys():
        trimmed = text.strip()
        whole = WHOLE_NUMBER.fullmatch(trimmed)
        accents = (unicodedata.normalize(form, trimmed) for form in ("NFC", "NFD"))
        if len(near := items.positions([unguard(trimmed), whole[1] if whole else trimmed, *accents])) != 1:
            unknown = [text, *(other for other in dict.fromkeys(texts) if other not in found and other != text)]
            raise FewlabelError(
                f"The project has no item with the id {listing(unknown, 3)}, so nothing was stored. "
                "If a spreadsheet changed the ids, ask for an .xlsx file, which keeps them as text."
            )
        found[text] = next(iter(near.values()))
    return [found[text] for text in texts]


def read_answers(source: Source) -> tuple[list[str], list[str], int]:
    """The ids and labels in a file of answers or an export, and how many labels were left out as not a person's."""

    def column(name: str) -> str | None:
        return next(filter(None, (source.find(OURS * depth + name) for depth in (3, 2, 1, 0))), None)

    ids = list(map(as_text, source.cells(column("id") or "id")))
    given = list(map(unguard, source.texts(column("label") or "label")))
    makers = source.texts(made_by) if (made_by := column("label_source")) else [""] * len(given)
    labels = [label if fold(maker) in ("", "person") else "" for label, maker in zip(given, makers, strict=True)]
    for row, (id, label) in enumerate(zip(ids, labels, strict=True)):
        if label and not id.strip():
            raise FewlabelError(f"{source.place(row)} has the label {label!r} but no id, so nothing was stored.")
    kept = [row for row, id in enumerate(ids) if id.strip()]
    return [ids[row] for row in kept], [labels[row] for row in kept], labels.count("") - given.count("")
