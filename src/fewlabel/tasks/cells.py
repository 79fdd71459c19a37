"""Cells that hold a list of labels."""

import ast
import re
from contextlib import suppress
from functools import lru_cache

from fewlabel.tables import Cell

LONGEST_LIST = 100_000  # In characters.
WITHOUT_COMMAS = re.compile(r"""\[(?:'[^']*'\s*|"[^"]*"\s*)+\]""")  # NumPy writes an array in this way.
QUOTED = re.compile(r""" '[^']*' | "[^"]*" """, re.VERBOSE)


def as_parts(cell: Cell) -> Cell:
    """In CSV, a list is written as Python, NumPy or JSON would write it. Any other cell stays as it is."""
    parts = _literal(cell) if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{") else cell
    return parts["choices"] if isinstance(parts, dict) and list(parts) == ["choices"] else parts  # From Label Studio.


def has_lists(cells: list[Cell]) -> bool:
    """Lists of one label do not count, since some tools write every label in that way."""
    return any(isinstance(parts, list) and len(parts) > 1 for parts in map(as_parts, cells))


@lru_cache(4096)
def _literal(text: str) -> Cell:
    if WITHOUT_COMMAS.fullmatch(text):
        return [quoted[1:-1] for quoted in QUOTED.findall(text)]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = ast.literal_eval(text.strip()[:LONGEST_LIST])
        if isinstance(value, dict) and list(value) == ["choices"]:
            return value
        # An interval such as [0, 5] may be a class.
        if isinstance(value, list | set) and all(isinstance(label, str) for label in value):
            return list(value)
    return text
