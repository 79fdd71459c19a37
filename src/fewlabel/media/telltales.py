"""Columns that would give an answer away to the person who labels."""

import re
from collections.abc import Sequence

from fewlabel.names import name_key
from fewlabel.store import ProjectFile
from fewlabel.tables import as_text
from fewlabel.tables.schema.numbers import is_number

SAMPLE, LONGEST_CELL = 200, 1000
LIST_SEPARATOR = re.compile(r"[;,|\n]")
COMMONPLACE = {"yes", "no", "y", "n", "true", "false", "other"}  # Like numbers, these stand in all sorts of columns.


def telltale_columns(file: ProjectFile, names: Sequence[str]) -> set[str]:
    """Whatever a column is called, it holds labels or predictions if many of its cells name most of the classes."""
    classes = {name_key(name) for name in file.log.classes().current() if not is_number(name)} - COMMONPLACE
    if not names or not classes:
        return set()
    count = len(file.items)
    sample = file.items.at(range(0, count, count // SAMPLE + 1))

    def is_telltale(name: str) -> bool:
        cells = list(filter(None, (as_text(item.cells.get(name))[:LONGEST_CELL] for item in sample)))
        named = list(filter(None, (classes & _names_in(cell) for cell in cells)))
        return 4 * len(named) > len(cells) and 2 * len(set().union(*named)) > len(classes)

    return set(filter(is_telltale, names))


def _names_in(cell: str) -> set[str]:
    """A cell may be one name, or a list of them in any notation."""
    return {name_key(part.strip(" []{}'\"")) for part in LIST_SEPARATOR.split(cell)} | {name_key(cell)}
