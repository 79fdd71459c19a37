"""The columns that references have in every format, and how the values of a tag become a cell and come back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

Tags = dict[str, list[str]]  # The values that each tag has in one record.


def one_line(text: str) -> str:
    return " ".join(text.splitlines()).strip()


@dataclass(frozen=True)
class Field:
    """A column that has one line for each value. Of its `tags`, the first that a record has is read."""

    tags: Sequence[str]

    def cell(self, values: Sequence[str]) -> str:
        return "\n".join(values)

    def values(self, cell: str) -> list[str]:
        """Return values that give this cell, as far as any do. None of them is empty or has a line break."""
        return [value for line in cell.splitlines() if (value := line.strip())]

    def uses_up(self, values: Sequence[str]) -> bool:
        """Whether the cell has all that the values say, so that their tag needs no column of its own."""
        return True


class Prose(Field):
    """A text, which becomes one value, since many programs read only the first of a repeated tag."""

    def cell(self, values: Sequence[str]) -> str:
        return " ".join(values)

    def values(self, cell: str) -> list[str]:
        return super().values(one_line(cell))


class Names(Field):
    """A list with semicolons. It has a line for each value instead if a value has a semicolon itself."""

    def cell(self, values: Sequence[str]) -> str:
        return ("\n" if any("; " in value for value in values) else "; ").join(values)

    def values(self, cell: str) -> list[str]:
        lines = super().values(cell)
        return lines if len(lines) > 1 else super().values(cell.replace("; ", "\n"))


@dataclass(frozen=True)
class Excerpt(Field):
    """A part of a value, such as the year of a date."""

    pattern: str

    def cell(self, values: Sequence[str]) -> str:
        found = re.search(self.pattern, "\n".join(values))
        return found[0] if found else ""

    def values(self, cell: str) -> list[str]:
        return super().values(self.cell([cell]))

    def uses_up(self, values: Sequence[str]) -> bool:
        return values == [self.cell(values)]
