"""The tables that a project gives out: questions, and labelled rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from fewlabel.files import Place
from fewlabel.progress import log
from fewlabel.tables import fold
from fewlabel.tables.added import free_name
from fewlabel.tables.writing import write


@dataclass
class Table:
    """A table that reads like a list of dictionaries, one per row. Rows are made as they are needed."""

    columns: list[str]
    rows: Callable[[], Iterable[list[Any]]]
    guard: Callable[[Path], AbstractContextManager[object]] = nullcontext  # It refuses a file that may hold work.

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for row in self.rows())

    def __len__(self) -> int:
        return sum(1 for _ in self.rows())

    def __getitem__(self, row: int) -> dict[str, Any]:
        return list(self)[row] if row < 0 else list(islice(self, row + 1))[row]

    def write(self, path: Place | None = None) -> None:
        """Write the table in the format that the file name ends in. Without a path, CSV goes to standard output."""
        with nullcontext() if path is None else self.guard(Path(path)):
            write(None if path is None else Path(path), self.columns, self.rows())


def labelled_table(
    own: list[str],
    id_column: str | None,
    is_empty: Callable[[str], bool],
    rows: Callable[[], Iterable[tuple[list[Any], Sequence[Any]]]],
    added: Sequence[str],
) -> Table:
    """Make a table of the user's `own` columns and then the `added` ones. `rows` gives both parts of each row.

    An added column never overwrites: it takes a prefix, unless the user's column of that name is the id or is empty.
    """
    columns, places = list(own), []
    for name in added:
        theirs = next((column for column in own if fold(column) == name), None)
        if theirs and (theirs == id_column if name == "id" else is_empty(theirs)):
            places.append(own.index(theirs))
            continue
        places.append(len(columns))
        columns.append(free_name(name, columns))
        if theirs:
            log.warning(f"The source has its own column {theirs!r}, which is kept. Ours is called {columns[-1]}.")

    def merged() -> Iterator[list[Any]]:
        appended = places == list(range(len(own), len(columns)))
        for cells, values in rows():
            row = [*cells, *values]
            if not appended:
                del row[len(columns) :]
                for place, value in zip(places, values, strict=True):
                    row[place] = value
            yield row

    return Table(columns, merged)
