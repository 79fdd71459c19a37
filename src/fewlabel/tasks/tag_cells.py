"""Reading an item's several labels, as people and programs write them."""

import re

from fewlabel.errors import FewlabelError, where_classes_are_named
from fewlabel.names import BETWEEN_LABELS, NO_LABELS, clean_name, name_key, set_text
from fewlabel.tables import Cell, Source, as_text
from fewlabel.tasks.base import Context
from fewlabel.tasks.cells import as_parts

SEPARATOR = re.compile(r"[;；\n\r]")
OTHER_SEPARATOR = re.compile(r"[,|，、]")  # These may also be part of a name.
CONJUNCTION = re.compile(r"[/+&]| and ")  # These mostly are.
NUMBERS = re.compile(r"\s*\[[\d\s,]+\]\s*")
DECORATED = re.compile(r'[-*•]\s+(.+)|"(.+)"')  # A name after a bullet, or in quotes.
# These mean that no label applies, unless one is a label.
NO_LABEL_WORDS = ("none", "no label", "no labels", "-", "–", "—", "set()")


class TagCells:
    """A column of cells, each of which holds an item's labels."""

    def __init__(self, source: Source, column: str, context: Context) -> None:
        self._source, self._context, self._cells = source, context, list(map(as_parts, source.cells(column)))
        texts = {cell for cell in self._cells if isinstance(cell, str)}
        self._has_separator = any(BETWEEN_LABELS in text for text in texts)
        self._named = {name_key(part.strip()) for text in texts for part in SEPARATOR.split(text)}

    def labels(self) -> list[str]:
        known: dict[str, str] = {}
        for row, key in enumerate(keys := list(map(repr, self._cells))):
            if key not in known:
                try:
                    known[key] = self._label(self._cells[row])
                except FewlabelError as error:
                    raise FewlabelError(f"{self._source.place(row)}: {error} Nothing was stored.") from error
        return [known[key] for key in keys]

    def _label(self, cell: Cell) -> str:
        if isinstance(cell, str) and NUMBERS.fullmatch(cell):
            cell = [int(number) for number in re.findall(r"\d+", cell)]
        if isinstance(cell, dict) or (isinstance(cell, list) and any(isinstance(part, list | dict) for part in cell)):
            raise FewlabelError(f"{as_text(cell)[:60]} is not a list of labels.")
        if isinstance(cell, list):
            refuse_marks(cell)
            names = list(filter(None, map(clean_name, cell)))
        elif not (names := [name for part in SEPARATOR.split(as_text(cell)) for name in self._names(part)]):
            return ""
        spellings = {name_key(name): name for name in reversed(names)}
        labels = [name for key, name in spellings.items() if not self._means_none(key)]
        if labels and len(labels) < len(spellings):
            raise FewlabelError(
                f"{as_text(cell)[:60]!r} gives labels, and also says that none applies. "
                f"If that word is a label, name it {where_classes_are_named()}."
            )
        for name in labels:
            check_name(name)
        return set_text(labels)

    def _means_none(self, key: str) -> bool:
        return key == NO_LABELS or (key in NO_LABEL_WORDS and key not in self._context.classes)

    def _names(self, part: str) -> list[str]:
        """Another separator is one only if it stands between labels that are known."""
        if len(part := part.strip()) < 1000 and name_key(part) not in self._context.classes:
            part = plain[plain.lastindex or 0] if (plain := DECORATED.fullmatch(part)) and "," not in part else part
            pieces = _split(OTHER_SEPARATOR, part.strip("[]{}"))
            if pieces != [part] and self._are_known(pieces):
                return list(map(clean_name, pieces))
            joined = _split(CONJUNCTION, part)
            is_unclear = len(pieces) > 1 or (len(joined) > 1 and self._are_known(joined))
            words = list(map(name_key, part.split()))
            is_run_on = len(words) > 1 and all(word in self._context.classes for word in words)
            if (is_run_on or (is_unclear and not self._has_separator)) and not self._context.drops_strays:
                raise FewlabelError(
                    f"{part[:60]!r} may be one label or several. Write several as a;b, "
                    f"or name the labels {where_classes_are_named()}."
                )
        return list(filter(None, [clean_name(part)]))

    def _are_known(self, names: list[str]) -> bool:
        return bool(names) and all(key in self._context.classes or key in self._named for key in map(name_key, names))


def _split(separator: re.Pattern[str], text: str) -> list[str]:
    return list(filter(None, map(str.strip, separator.split(text))))


def check_name(name: str) -> None:
    if BETWEEN_LABELS in name or name_key(name) == NO_LABELS:
        raise FewlabelError(
            f"No label can be called {name[:60]!r}, since files write several labels as a;b, and none as {NO_LABELS}."
        )


def refuse_marks(labels: list[Cell]) -> None:
    """A row of an indicator matrix would otherwise give the labels 0 and 1."""
    is_marks = all(isinstance(label, int | float) and label in (0, 1) for label in labels)
    if is_marks and (len(set(labels)) < len(labels) or any(isinstance(label, bool) for label in labels)):
        raise FewlabelError(f"{as_text(labels)[:60]} marks labels by their places. List the labels that apply instead.")
